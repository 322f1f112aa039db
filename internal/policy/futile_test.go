package policy

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestStepThatTheEvidenceRulesOutNeverRunsUnasked(t *testing.T) {
	oversized := []corev1.Event{{
		Type: corev1.EventTypeWarning, Reason: "ContainerGCFailed", LastTimestamp: metav1.NewTime(now),
		Message: "rpc error: code = ResourceExhausted desc = grpc: trying to send message larger than max (17000111 vs. 16777216)",
	}}
	for detector, want := range map[string]string{
		"{type: cause, cause: runtime-message-too-large}": "runtime-message-too-large r/a",
		"{type: event, reason: ContainerGCFailed}":        "runtime-message-too-large r/a restart-runtime:1",
	} {
		rules := compile(t, "{name: a, detector: "+detector+", healers: [{nodeOperation: restart-runtime, approval: none}]}")
		if got := sketch(rules.Faults(nodeWith(corev1.NodeReady), oversized, now)); got != want {
			t.Errorf("%s gives %q, want %q", detector, got, want)
		}
	}
}
