package watcher

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/noderepair/noderepair/api/v1beta1"
)

func TestWhatCountsAsAChangeOfANode(t *testing.T) {
	annotate := func(key string) func(*corev1.Node) {
		return func(n *corev1.Node) { n.Annotations = map[string]string{key: "true"} }
	}
	for _, test := range []struct {
		name   string
		change func(*corev1.Node)
		counts bool
	}{
		{"a heartbeat", func(n *corev1.Node) { n.Status.Conditions[0].LastHeartbeatTime = metav1.Now() }, false},
		{"a stranger's annotation", annotate("example.com/note"), false},
		{"a cordon", func(n *corev1.Node) { n.Spec.Unschedulable = true }, true},
		{"another node under its name", func(n *corev1.Node) { n.UID = "another" }, true},
		{"a deletion", func(n *corev1.Node) { n.DeletionTimestamp = new(metav1.Now()) }, true},
		{"our annotation", annotate(v1beta1.AnnotationTakenBy), true},
		{"kured's", annotate("weave.works/kured-reboot-in-progress"), true},
		{"the autoscaler's", annotate("cluster-autoscaler.kubernetes.io/scale-down-disabled"), true},
	} {
		before := &corev1.Node{Status: corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady}}}}
		after := before.DeepCopy()
		test.change(after)
		cached, err := trim(after)
		if err != nil {
			t.Fatal(err)
		}
		if counts := !isHeartbeat(before, cached); counts != test.counts {
			t.Errorf("%s counts: %t, want %t", test.name, counts, test.counts)
		}
	}
}

func TestADeletionThatWasMissedNamesItsNode(t *testing.T) {
	for _, obj := range []any{
		&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "node-1"}},
		&v1beta1.NodeJob{Spec: v1beta1.NodeJobSpec{NodeName: "node-1"}},
	} {
		var told string
		onChange(func(obj any) { told = nodeOf(obj) }).OnDelete(cache.DeletedFinalStateUnknown{Obj: obj})
		if told != "node-1" {
			t.Errorf("the tombstone of a %T names %q", obj, told)
		}
	}
}
