// Package incident holds a node's Incident and decides its next step. It is
// pure: Next takes state and time, and the engine carries out what it returns.
//
// The JSON form of these types is what the state file holds, so any change to it
// but an added field needs a new format version in package store.
package incident

import (
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/conversion"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/approvals"
	"github.com/noderepair/noderepair/internal/impact"
	"github.com/noderepair/noderepair/internal/policy"
)

// State is where a problem, or a whole incident, stands.
type State string

// The states. A problem that ends while Watching was a blip, and nobody hears of it.
const (
	Watching         State = "watching"
	Held             State = "held"
	AwaitingApproval State = "awaiting-approval"
	Repairing        State = "repairing"
	Verifying        State = "verifying"
	NeedsHuman       State = "needs-human"
	Healed           State = "healed"
	Recovered        State = "recovered"
	Gone             State = "gone"
	// Done ends a repair that a person asked for on a node with no fault.
	Done State = "done"
)

// Ended reports whether the state is final, short of a relapse.
func (s State) Ended() bool { return s == Healed || s == Recovered || s == Gone || s == Done }

// urgency orders the states by which should speak for the incident.
var urgency = []State{AwaitingApproval, NeedsHuman, Repairing, Held, Verifying, Gone, Healed, Recovered, Done, Watching}

// Urgency is lower for a state that needs a person sooner.
func (s State) Urgency() int { return slices.Index(urgency, s) }

// Incident is everything that is wrong with one node at one time. It has one card.
type Incident struct {
	ID       string    `json:"id"`
	Node     Node      `json:"node"`
	OpenedAt time.Time `json:"openedAt"`
	Problems []Problem `json:"problems"`
	Runs     []Run     `json:"runs,omitempty"`
	Timeline []Entry   `json:"timeline,omitempty"`
	// Intent is committed before its NodeJob is created. It is how the bot
	// tells its own job from one that was made by hand.
	Intent *Intent `json:"intent,omitempty"`
	// EventsOver holds, by event reason, when the fault that such events showed was seen to end.
	EventsOver map[string]time.Time `json:"eventsOver,omitempty"`
	Latches    []Latch              `json:"latches,omitempty"`
	// InStorm is set while too many nodes are sick, and CalmSince is when that last ended.
	InStorm   bool      `json:"inStorm,omitempty"`
	CalmSince time.Time `json:"calmSince,omitzero"`
}

// Problem is one spell of one fault.
type Problem struct {
	Key          string   `json:"key"`
	Title        string   `json:"title"`
	Summary      string   `json:"summary"`
	Advice       string   `json:"advice,omitempty"`
	Evidence     []string `json:"evidence,omitempty"`
	Conditions   []string `json:"conditions,omitempty"`
	EventReasons []string `json:"eventReasons,omitempty"`
	Rule         string   `json:"rule,omitempty"`
	// Mistake names a skipped rule that was meant for this fault.
	Mistake string `json:"mistake,omitempty"`
	// Channel and Approvers are the rule's own, if it has any.
	Channel   string   `json:"channel,omitempty"`
	Approvers []string `json:"approvers,omitempty"`

	State State `json:"state"`
	// Wait says why the problem is in that state.
	Wait policy.Wait `json:"wait,omitzero"`
	// Next is the step that is asked for or held.
	Next *Plan `json:"next,omitempty"`
	Ask  *Ask  `json:"ask,omitempty"`
	Veto *Veto `json:"veto,omitempty"`
	// Request is a repair that a person has asked for, until its job is created.
	Request *Request `json:"request,omitempty"`
	// WouldRun is the step that observe mode has held back.
	WouldRun string `json:"wouldRun,omitempty"`
	// Requester is the person who last had the bot ask.
	Requester approvals.Person `json:"requester,omitzero"`
	// ProtectedSince is when protected pods were first found in the way of a step.
	ProtectedSince time.Time `json:"protectedSince,omitzero"`

	// FirstSeen is by the bot's own clock, because a condition's timestamp can keep moving.
	FirstSeen time.Time `json:"firstSeen"`
	// Relapses counts the earlier spells of the fault in this incident.
	Relapses int `json:"relapses,omitempty"`
	// BackSince is when the fault last came back before it had settled.
	BackSince time.Time `json:"backSince,omitzero"`
	// ClearSince is zero while the fault shows.
	ClearSince time.Time `json:"clearSince,omitzero"`
	EndedAt    time.Time `json:"endedAt,omitzero"`
}

// Plan is a step as people are shown it.
type Plan struct {
	Operation   string       `json:"operation"`
	Description string       `json:"description"`
	Risk        v1beta1.Risk `json:"risk"`
	// Then is the step that would follow without anyone being asked.
	Then string `json:"then,omitempty"`
	// Steps is what would run, scripts included.
	Steps []v1beta1.Step `json:"steps,omitempty"`
	// Caution is why the step needs a second thought, such as its suspension.
	Caution string `json:"caution,omitempty"`
	// Company says how many nodes near it are sick.
	Company string       `json:"company,omitempty"`
	Cost    *impact.Cost `json:"cost,omitempty"`
}

// Intent is a job that has been decided on.
type Intent struct {
	Job  string              `json:"job"`
	Spec v1beta1.NodeJobSpec `json:"spec"`
}

// Run is the incident's copy of a NodeJob, from which the card is drawn. It
// also keeps a step from being repeated if someone deletes the job.
type Run struct {
	Job        string             `json:"job"`
	Problem    string             `json:"problem"`
	Operation  string             `json:"operation"`
	ApprovedBy []approvals.Person `json:"approvedBy,omitempty"`
	Phase      v1beta1.Phase      `json:"phase"`
	Message    string             `json:"message,omitempty"`
	// LastLine is where a script says what it did.
	LastLine string `json:"lastLine,omitempty"`
	// Probe is set for a read-only look at the machine, which is no repair.
	Probe bool `json:"probe,omitempty"`
	// RequestedBy is the person who asked for it, if one did.
	RequestedBy approvals.Person `json:"requestedBy,omitzero"`
	// Shield is set for the cordon behind which protected pods are waited for, which is no repair either.
	Shield bool `json:"shield,omitempty"`
	// Disruptive is set for a job that takes one of its pool's slots.
	Disruptive bool `json:"disruptive,omitempty"`
	// Cordoned is set if the job got as far as its cordon, which makes even a cancelled one an attempt.
	Cordoned bool `json:"cordoned,omitempty"`
	// Exited is set if the script is known to have run to an exit code.
	Exited bool `json:"exited,omitempty"`
	// Outlasted is set once the fault has been seen to outlast the job, which then gets no credit.
	Outlasted bool            `json:"outlasted,omitempty"`
	Outcome   v1beta1.Outcome `json:"outcome,omitempty"`
	Reason    v1beta1.Reason  `json:"reason,omitempty"`
	// Settlement is a person's word on a job of unknown result.
	Settlement *v1beta1.Settlement `json:"settlement,omitempty"`
	// BlindSince is set while the job is held because one of its guards cannot be read.
	BlindSince time.Time `json:"blindSince,omitzero"`
	CreatedAt  time.Time `json:"createdAt"`
	FinishedAt time.Time `json:"finishedAt,omitzero"`
}

// isLook tells evidence that a person has asked for.
func (r *Run) isLook() bool { return r.Operation == policy.OpProbe && r.RequestedBy.ID != "" }

// OnLadder reports whether the run is a step of its problem's ladder.
func (r *Run) OnLadder() bool { return !r.Probe && !r.Shield && !r.isLook() }

// Lead returns the problem that speaks for the incident. An incident that is stored always has one.
func (inc *Incident) Lead() Problem {
	if len(inc.Problems) == 0 {
		return Problem{State: Watching}
	}
	return slices.MinFunc(inc.Problems, func(a, b Problem) int { return a.State.Urgency() - b.State.Urgency() })
}

// State is that of the most urgent problem.
func (inc *Incident) State() State { return inc.Lead().State }

// HoldsSlot reports whether a disruptive job may still be at work. That stays so if someone deletes the job.
func (inc *Incident) HoldsSlot() bool {
	return inc.Active() && slices.ContainsFunc(inc.Runs, func(r Run) bool {
		return r.Disruptive && (!r.Phase.Finished() || r.isUnsettled() && r.Reason == "")
	})
}

// Announced reports whether the incident deserves a card.
func (inc *Incident) Announced() bool { return inc.State() != Watching }

// Active reports whether any problem is still being followed.
func (inc *Incident) Active() bool {
	return slices.ContainsFunc(inc.Problems, func(p Problem) bool { return !p.State.Ended() })
}

// Equal compares times as instants, and an empty list with none, as storing them does.
func (inc *Incident) Equal(other *Incident) bool { return sameness.DeepEqual(inc, other) }

var sameness = conversion.EqualitiesOrDie(time.Time.Equal)

func (inc *Incident) clone() Incident {
	c := *inc
	c.Problems, c.Runs, c.Timeline = slices.Clone(c.Problems), slices.Clone(c.Runs), slices.Clone(c.Timeline)
	c.EventsOver, c.Latches = maps.Clone(c.EventsOver), slices.Clone(c.Latches)
	return c
}
