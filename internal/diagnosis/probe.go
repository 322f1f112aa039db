package diagnosis

import (
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// ProbeReason is the reason of the events that stand for what collect-diagnostics found.
const ProbeReason = "CollectedDiagnostics"

// checkLine is anchored, because the logs that the script quotes are anyone's text.
var checkLine = regexp.MustCompile(`^check ([a-z-]+) (ok|bad|unknown)(?::.*)?$`)

// Probe holds the checks that collect-diagnostics ran on a node.
type Probe struct{ checks []check }

type check struct {
	cause         Cause
	verdict, line string
}

// ReadProbe reads the output of collect-diagnostics. Only its last run of check lines counts.
func ReadProbe(output string) Probe {
	var p Probe
	for _, line := range slices.Backward(strings.Split(output, "\n")) {
		if c, ok := readCheck(strings.TrimSpace(line)); ok {
			p.checks = append(p.checks, c)
		} else if len(p.checks) > 0 {
			break
		}
	}
	slices.Reverse(p.checks)
	return p
}

func readCheck(line string) (check, bool) {
	m := checkLine.FindStringSubmatch(line)
	if m == nil {
		return check{}, false
	}
	return check{cause: Cause(m[1]), verdict: m[2], line: line}, true
}

// meaning lets only an oversized reply make a finding. The other checks read
// the kernel's log, which also holds faults that are long over.
func (c check) meaning() meaning {
	switch {
	case c.verdict != "bad" || knowledgeOf(c.cause).cause == Unknown:
		return noFault
	case c.cause == MessageTooLarge:
		return meaning{signal: &eventSignal{cause: c.cause, grade: firm}}
	}
	return meaning{signal: &eventSignal{cause: c.cause, grade: supporting}}
}

// Verdict reports whether the probe found the cause. A check that could not run is not checked.
func (p Probe) Verdict(cause Cause) (bad, checked bool) {
	for _, c := range slices.Backward(p.checks) {
		if c.cause == cause {
			return c.verdict == "bad", c.verdict != "unknown"
		}
	}
	return false, false
}

// Events returns the faults found as events of that time, to give to Diagnose with the real ones.
func (p Probe) Events(at time.Time) []corev1.Event {
	var events []corev1.Event
	for _, c := range p.checks {
		if c.verdict == "bad" {
			events = append(events, corev1.Event{
				Type: corev1.EventTypeWarning, Reason: ProbeReason, Message: c.line,
				Count: 1, FirstTimestamp: metav1.NewTime(at), LastTimestamp: metav1.NewTime(at),
			})
		}
	}
	return events
}
