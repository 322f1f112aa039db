package judge

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// The action ids that the checks know.
const (
	approve = "approve"
	deny    = "deny"
	stop    = "stop"
)

// waiverLabel is on the Approve button of the question about a blocked drain.
const waiverLabel = "Go on without the drain"

// ask is an Approve button, and when it first showed.
type ask struct {
	button
	shown time.Time
}

func (r *record) cardsOf(uid types.UID) []*message {
	return slices.DeleteFunc(slices.Clone(r.messages), func(m *message) bool { return m.kind != card || m.nodeUID != uid })
}

// asksFor returns the asks that the cards of the job's node showed for its operation, oldest first.
func (r *record) asksFor(j *job) []ask {
	var asks []ask
	for _, m := range r.cardsOf(j.spec.NodeUID) {
		for _, v := range m.faces {
			for _, b := range v.value.buttons {
				known := slices.ContainsFunc(asks, func(a ask) bool { return a.value == b.value })
				if b.action == approve && b.operation == j.spec.Operation && !known {
					asks = append(asks, ask{b, v.at})
				}
			}
		}
	}
	return asks
}

// clicksOn returns the approvers' clicks on the node's cards that may have reached the bot in s.
func (r *record) clicksOn(uid types.UID, s span) []click {
	cards := r.cardsOf(uid)
	return slices.DeleteFunc(slices.Clone(r.clicks), func(c click) bool {
		onCard := slices.ContainsFunc(cards, func(m *message) bool { return m.ts == c.TS })
		return !onCard || !c.isByApprover() || !s.overlaps(span{c.Sent, c.returned})
	})
}

// yesesTo returns the Approve clicks on an ask of the job's node up to that time.
func (r *record) yesesTo(a ask, j *job, until time.Time) []click {
	return slices.DeleteFunc(r.clicksOn(j.spec.NodeUID, span{a.shown, until}), func(c click) bool {
		return c.ActionID != approve || c.Value != a.value
	})
}

// stood reports whether a card of the node showed the ask as undecided, or approved and waiting, at some time in s.
func (r *record) stood(a ask, uid types.UID, s span) bool {
	answers := func(b button) bool { return b.value == a.value && (b.action == approve || b.action == deny) }
	return slices.ContainsFunc(r.cardsOf(uid), func(m *message) bool {
		return m.faces.ever(s, func(f face) bool { return slices.ContainsFunc(f.buttons, answers) })
	})
}
