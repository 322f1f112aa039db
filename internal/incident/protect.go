package incident

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/internal/policy"
)

// shieldRequester marks the cordon behind which protected pods are waited for. It is no step of any ladder.
const shieldRequester = "protected-pods"

// ReasonProtected is the reason of the wait for protected pods, which a person can cut short.
const ReasonProtected = "protected-pods"

// shields cordons a node with protected pods and waits for them to end. It reports whether the step has to wait for that.
func (p *pass) shields(pr *Problem, f *policy.Fault, step policy.Step, hold *policy.Wait) bool {
	// Where pods cannot stop, the wait would never end.
	if !step.Disruptive() || len(p.Protected) == 0 || f.PodsCannotStop {
		return false
	}
	if pr.ProtectedSince.IsZero() {
		pr.ProtectedSince = p.now
	}
	deadline := pr.ProtectedSince.Add(p.Protection.MaxWait)
	if !p.now.Before(deadline) || p.toldNotToWait(pr) || p.shieldFailed(pr) {
		return false
	}

	wait := policy.Wait{Reason: ReasonProtected, Until: deadline, Text: fmt.Sprintf(
		"Waiting for %s to end before %s: %s.", Count(len(p.Protected), "protected pod"), step.Name, policy.Some(p.Protected))}
	p.halt(pr, Held, wait)
	p.note(Entry{Key: pr.ProtectionID(), Kind: EntryProgress, Text: wait.Text})
	if p.Node.Cordoned {
		return true
	}
	if full := cmp.Or(hold, p.Limits.Room(p.Fleet, p.Cordon), p.pace(pr)); full != nil {
		pr.Wait.Text = full.Text + " " + wait.Text
		p.wakeAt(full.Until)
		return true
	}
	intent := p.intend(pr, policy.Step{Operation: p.Cordon})
	intent.Spec.RequestedBy, intent.Spec.RequestID = shieldRequester, ""
	p.start(pr, intent)
	return true
}

// ProtectionID names the problem's wait for protected pods.
func (pr *Problem) ProtectionID() string { return entryKey("protected", pr.Key, pr.FirstSeen) }

func (p *pass) toldNotToWait(pr *Problem) bool {
	vote := p.vote(pr.ProtectionID(), AskNow)
	if vote != nil && pr.Requester.ID == "" {
		pr.Requester = vote.By
	}
	return vote != nil
}

// shieldFailed keeps a cordon that the API server refuses from being tried for ever.
func (p *pass) shieldFailed(pr *Problem) bool {
	return slices.ContainsFunc(p.spell(pr.Key), func(run *Run) bool { return run.Shield && run.Phase != v1beta1.PhaseSucceeded })
}
