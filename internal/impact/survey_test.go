package impact_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/internal/impact"
)

func TestSurvey(t *testing.T) {
	type all = []corev1.Pod
	ours := annotated(v1beta1.AnnotationProtected, "true")
	protected, devices := impact.Pods{Protected: []string{"shop/a"}}, impact.Pods{HoldDevices: true}
	for _, test := range []struct {
		name string
		pods all
		want impact.Pods
	}{
		{"the selector, sorted", all{pod("train-2"), pod("web-1"), pod("train-1")}, impact.Pods{Protected: []string{"shop/train-1", "shop/train-2"}}},
		{"our annotation", all{pod("a", ours)}, protected},
		{"do-not-disrupt", all{pod("a", annotated("karpenter.sh/do-not-disrupt", "true"))}, protected},
		{"do-not-disrupt for a time", all{pod("a", annotated("karpenter.sh/do-not-disrupt", "30m"))}, protected},
		{"do-not-evict", all{pod("a", annotated("karpenter.sh/do-not-evict", "true"))}, protected},
		{"not safe to evict", all{pod("a", annotated("cluster-autoscaler.kubernetes.io/safe-to-evict", "false"))}, protected},
		{"annotations that allow it", all{
			pod("a", annotated("cluster-autoscaler.kubernetes.io/safe-to-evict", "true")),
			pod("b", annotated("karpenter.sh/do-not-disrupt", "false")),
		}, impact.Pods{}},
		{"pointless to wait for", all{
			pod("a", ours, finished), pod("b", ours, terminating), pod("c", ours, ofDaemonSet), pod("d", ours, mirror),
		}, impact.Pods{}},
		{"a GPU", all{pod("a", withGPU)}, devices},
		{"a GPU in an init container", all{pod("a", func(p *corev1.Pod) {
			p.Spec.InitContainers = pod("b", withGPU).Spec.Containers
		})}, devices},
		{"a resource claim", all{pod("a", func(p *corev1.Pod) { p.Spec.ResourceClaims = []corev1.PodResourceClaim{{}} })}, devices},
		{"no devices", all{
			pod("a", withGPU, finished), pod("b", asking("cpu=1 hugepages-2Mi=2Mi kubernetes.io/batch-cpu=1 nvidia.com/gpu=0")),
		}, impact.Pods{}},
	} {
		t.Run(test.name, func(t *testing.T) {
			got := impact.Survey(test.pods, labels.SelectorFromSet(labels.Set{"app": "train"}))
			if diff := cmp.Diff(test.want, got); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}
