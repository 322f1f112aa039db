package diagnosis

import (
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

var now = time.Date(2026, 1, 5, 3, 0, 0, 0, time.UTC)

const (
	stalled  = "PLEG is not healthy: pleg was last seen active 4h2m9.5s ago; threshold is 3m0s"
	tooLarge = "rpc error: code = ResourceExhausted desc = grpc: trying to send message larger than max (17000111 vs. 16777216)"
)

func condition(kind corev1.NodeConditionType, status corev1.ConditionStatus, message string, age time.Duration) corev1.NodeCondition {
	return corev1.NodeCondition{Type: kind, Status: status, Message: message, LastTransitionTime: metav1.NewTime(now.Add(-age))}
}

func notReady(message string) corev1.NodeCondition {
	return condition(corev1.NodeReady, corev1.ConditionFalse, message, time.Minute)
}

func readyFor(age time.Duration) corev1.NodeCondition {
	return condition(corev1.NodeReady, corev1.ConditionTrue, "", age)
}

func event(reason, message string, age time.Duration) corev1.Event {
	return corev1.Event{Type: corev1.EventTypeWarning, Reason: reason, Message: message, LastTimestamp: metav1.NewTime(now.Add(-age))}
}

func gcFailed(age time.Duration) corev1.Event { return event("ContainerGCFailed", tooLarge, age) }

func nodeWith(conditions ...corev1.NodeCondition) *corev1.Node {
	return &corev1.Node{Status: corev1.NodeStatus{Conditions: conditions}}
}

func TestDiagnose(t *testing.T) {
	type events = []corev1.Event
	for _, tc := range []struct {
		name   string
		node   *corev1.Node
		events events
		want   []Cause
	}{
		{"healthy", nodeWith(readyFor(time.Hour)), nil, nil},
		{"an alarming message with a good status", nodeWith(condition("ReadonlyFilesystem", corev1.ConditionFalse, "Filesystem is read-only", 0)), nil, nil},
		{"a check that could not run", nodeWith(condition("NTPProblem", corev1.ConditionUnknown, "Timeout when running plugin", 0)), nil, nil},
		{"two faults, the graver first", nodeWith(condition("NTPProblem", corev1.ConditionTrue, "", 0), notReady(stalled)), nil, []Cause{PLEGUnhealthy, ClockUnsynced}},
		{"a silent kubelet", nodeWith(condition(corev1.NodeReady, corev1.ConditionUnknown, "", 0)), nil, []Cause{KubeletUnreachable}},
		{"a dead runtime explains the stall", nodeWith(notReady("[container runtime is down, " + stalled + "]")), nil, []Cause{RuntimeDown}},
		{"NotReady for a reason that is not known", nodeWith(notReady("something new")), nil, []Cause{Unknown}},
		{"the event alone", nodeWith(readyFor(time.Hour)), events{gcFailed(time.Minute)}, []Cause{MessageTooLarge}},
		{"the event alone, grown old", nodeWith(readyFor(time.Hour)), events{gcFailed(20 * time.Minute)}, nil},
		{"an old event still explains a stall", nodeWith(notReady(stalled)), events{gcFailed(20 * time.Minute)}, []Cause{MessageTooLarge}},
		{"an event from before the node was Ready", nodeWith(readyFor(time.Second)), events{gcFailed(time.Minute)}, nil},
		{"a new stall after a recovery", nodeWith(notReady(stalled)), events{gcFailed(9 * time.Minute), event("NodeReady", "", 8*time.Minute)}, []Cause{PLEGUnhealthy}},
		{"an event from before a reboot", nodeWith(notReady(stalled)), events{gcFailed(9 * time.Minute), event("Rebooted", "", 5*time.Minute)}, []Cause{PLEGUnhealthy}},
		{"an event a second before the reboot is reported", nodeWith(notReady(stalled)), events{gcFailed(47 * time.Second), event("Rebooted", "", 46*time.Second)}, []Cause{MessageTooLarge}},
		{"garbage collection failing for another reason", nodeWith(notReady(stalled)), events{event("ContainerGCFailed", "server is not initialized yet", 0)}, []Cause{PLEGUnhealthy}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			var got []Cause
			for _, f := range Diagnose(tc.node, tc.events, now) {
				got = append(got, f.Cause)
			}
			if !slices.Equal(got, tc.want) {
				t.Errorf("causes = %v, want %v", got, tc.want)
			}
		})
	}
}

func TestStalledPLEGFoldsUnderTheOversizedReply(t *testing.T) {
	f := Diagnose(nodeWith(notReady(stalled)), []corev1.Event{gcFailed(time.Minute)}, now)[0]
	if !slices.Equal(f.Also, []Cause{PLEGUnhealthy}) || !slices.Equal(f.Healers, []string{"prune-containers"}) {
		t.Errorf("also = %v, healers = %v", f.Also, f.Healers)
	}
	if evidence := strings.Join(f.Evidence, "\n"); !strings.Contains(evidence, tooLarge) || !strings.Contains(evidence, stalled) {
		t.Errorf("evidence = %s", evidence)
	}
}

func TestEventsOfAnEarlierNodeOfTheSameNameAreHistory(t *testing.T) {
	node := nodeWith(notReady(stalled))
	node.CreationTimestamp = metav1.NewTime(now.Add(-time.Minute))
	if got := Diagnose(node, []corev1.Event{gcFailed(2 * time.Minute)}, now)[0].Cause; got != PLEGUnhealthy {
		t.Errorf("cause = %s", got)
	}
}
