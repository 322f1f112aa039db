package policy

import (
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/noderepair/noderepair/api/v1beta1"
)

// Limits are those of default-node-repairer, with the defaults filled in.
type Limits struct {
	MaxUnhealthy intstr.IntOrString
	MaxDisrupted int
	MaxAttempts  int
}

func limitsOf(spec *v1beta1.Limits) Limits {
	limits := Limits{MaxUnhealthy: intstr.FromString("20%"), MaxDisrupted: 1, MaxAttempts: 3}
	if spec == nil {
		return limits
	}
	if spec.MaxUnhealthy != nil {
		limits.MaxUnhealthy = *spec.MaxUnhealthy
	}
	if spec.MaxDisrupted != nil {
		limits.MaxDisrupted = int(*spec.MaxDisrupted)
	}
	if spec.MaxAttempts != nil {
		limits.MaxAttempts = int(*spec.MaxAttempts)
	}
	return limits
}

// Fleet holds the counts that guards compare with the limits.
type Fleet struct {
	Nodes int
	Sick  int
	// Disrupted counts the other nodes on which a disruptive job is open.
	Disrupted int
}

// Wait is a named reason why nothing is being started.
type Wait struct {
	// Reason is a short fixed word, and Text the sentence for people, with counts and limits.
	Reason string `json:"reason"`
	Text   string `json:"text"`
	// Until is the deadline, where the wait ends by time.
	Until time.Time `json:"until,omitzero"`
}

// Storm holds every repair while too many nodes are sick: a shared cause or a
// broken detector is then likelier than so many separate faults.
func (l Limits) Storm(fleet Fleet) *Wait {
	// Rounding up lets a small cluster repair one node.
	allowed, err := intstr.GetScaledValueFromIntOrPercent(&l.MaxUnhealthy, fleet.Nodes, true)
	if err != nil {
		return &Wait{Reason: "bad-limit", Text: fmt.Sprintf(
			"limits.maxUnhealthy is %q. Set it to a count or a percentage.", l.MaxUnhealthy.String())}
	}
	if fleet.Sick <= allowed {
		return nil
	}
	return &Wait{Reason: "too-many-sick", Text: fmt.Sprintf(
		"%d of %d nodes are sick, and repairs stop above %d (limits.maxUnhealthy: %s). They resume when fewer are sick or the limit is raised.",
		fleet.Sick, fleet.Nodes, allowed, l.MaxUnhealthy.String())}
}

// Slot holds a disruptive step while enough other nodes are being disrupted.
func (l Limits) Slot(fleet Fleet, risk v1beta1.Risk) *Wait {
	if risk == v1beta1.RiskLow || fleet.Disrupted < l.MaxDisrupted {
		return nil
	}
	return &Wait{Reason: "too-many-disrupted", Text: fmt.Sprintf(
		"Other nodes with a disruptive job open: %d, and limits.maxDisrupted is %d. This one starts when a slot is free.",
		fleet.Disrupted, l.MaxDisrupted)}
}

// Attempts stops a repair that keeps being needed.
func (l Limits) Attempts(made int) *Wait {
	if made < l.MaxAttempts {
		return nil
	}
	return &Wait{Reason: "too-many-attempts", Text: fmt.Sprintf(
		"Repairs of this fault so far: %d, and limits.maxAttempts is %d. The bot has stopped trying.", made, l.MaxAttempts)}
}
