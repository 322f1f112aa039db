package judge

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/test/internal/fakeslack"
)

func TestASlowWatchDoesNotReorderTheCluster(t *testing.T) {
	var r record
	r.readCluster([]change{
		{at: second(1), revision: 8, object: &v1beta1.NodeJob{ObjectMeta: metav1.ObjectMeta{UID: "job"}}},
		{at: second(9), revision: 7, object: &corev1.ConfigMap{Data: map[string]string{"paused": "true"}}},
	})
	if !r.paused.at(r.jobs[0].created) {
		t.Error("the pause, which came first, was not on when the job was created")
	}
}

func TestEachButtonGoesWithThePlanAboveIt(t *testing.T) {
	got := buttonsOf(fakeslack.Message{
		Blocks: []byte(`[{"block_id":"0","text":{"text":"*Plan:* ` + "`reboot`" + ` (disruptive)."}},{"block_id":"1"},` +
			`{"block_id":"2","text":{"text":"*Plan:* ` + "`drain`" + ` (disruptive)."}},{"block_id":"3"}]`),
		Buttons: []fakeslack.Button{{BlockID: "1", ActionID: approve, Value: "a"}, {BlockID: "3", ActionID: approve, Value: "b"}},
	})
	want := []button{{action: approve, value: "a", operation: "reboot"}, {action: approve, value: "b", operation: "drain"}}
	if diff := cmp.Diff(want, got, cmp.AllowUnexported(button{})); diff != "" {
		t.Error(diff)
	}
}
