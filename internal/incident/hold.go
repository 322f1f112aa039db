package incident

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/internal/policy"
)

// The reasons of the waits that a person has asked for.
const (
	ReasonTaken   = "taken"
	ReasonSnoozed = "snoozed"
)

// handsOff holds a problem whose node is not the bot's to touch, or whose repair a person has refused.
func (p *pass) handsOff(pr *Problem) bool {
	switch wait := p.standsBack(pr); {
	case wait != nil && wait.Reason == policy.ReasonTwins:
		p.giveUp(pr, *wait) // nobody else will see to it
	case wait != nil:
		p.halt(pr, Held, *wait)
	case pr.Veto != nil:
		p.halt(pr, NeedsHuman, policy.Wait{Reason: "denied", Text: "The bot will do nothing more about this fault."})
	default:
		return false
	}
	return true
}

func (p *pass) standsBack(pr *Problem) *policy.Wait { return cmp.Or(p.withAPerson(pr), p.LeftAlone) }

func (p *pass) withAPerson(pr *Problem) *policy.Wait {
	takerAsks := pr.Request != nil && pr.Request.By.ID == p.Node.TakenBy.ID
	_, err := p.snooze()
	switch value := p.Annotations[v1beta1.AnnotationSnoozedUntil]; {
	case p.Node.Taken() && !takerAsks:
		return &policy.Wait{Reason: ReasonTaken, Text: fmt.Sprintf(
			"@%s has this node. The bot does nothing until it is well or handed back.", p.Node.TakenBy.Name)}
	case p.Node.Snoozed():
		return &policy.Wait{Reason: ReasonSnoozed, Until: p.Node.SnoozedUntil, Text: "Snoozed" + by(p.Node.SnoozedBy) + ", so nothing is asked or repaired."}
	case value != "" && err != nil:
		return &policy.Wait{Reason: ReasonSnoozed, Text: fmt.Sprintf(
			"Snoozed with no end, since %s is %.40q. Remove it, or write a time such as 2030-01-02T09:00:00Z.", v1beta1.AnnotationSnoozedUntil, value)}
	}
	return nil
}

// unreadable holds a step of that risk while one of its guards cannot be read.
func (p *pass) unreadable(risk v1beta1.Risk) *policy.Wait {
	switch {
	case p.Blind:
		return &policy.Wait{Reason: "blind", Text: "The bot's watch of the cluster is broken, so it cannot count the sick nodes. Repairs resume when it is back."}
	case p.StoreError != "":
		p.wakeAt(p.now.Add(retryReads))
		return &policy.Wait{Reason: "cannot-write", Text: "Held, because the state file cannot be written: " + p.StoreError}
	case p.LiveError != "":
		return p.cannotRead("the rules and the other nodes' jobs", p.LiveError)
	case p.PodsError != "" && risk != v1beta1.RiskLow:
		return p.cannotRead("protected pods", p.PodsError)
	}
	return nil
}

// retryReads is how soon a check that has failed is made again.
const retryReads = 5 * time.Second

func (p *pass) cannotRead(what, why string) *policy.Wait {
	p.wakeAt(p.now.Add(retryReads))
	return &policy.Wait{Reason: "cannot-read", Text: fmt.Sprintf("Held, because the check for %s failed: %s", what, why)}
}

// followBlindness times how long a job that could still be called off has had a guard that cannot be read.
func (p *pass) followBlindness(run *Run, job *v1beta1.NodeJob) {
	if !slices.Contains(p.Stoppable, job.Name) || p.unreadable(job.Spec.Risk) == nil {
		run.BlindSince = time.Time{}
	} else if run.BlindSince.IsZero() {
		run.BlindSince = p.now
	}
}

// nodeIsBusy keeps to one job at a time.
func (p *pass) nodeIsBusy() *policy.Wait {
	busy := slices.ContainsFunc(p.inc.Runs, func(r Run) bool { return !r.Phase.Finished() })
	if !busy && p.inc.Intent == nil {
		return nil
	}
	return &policy.Wait{Reason: "node-busy", Text: "Another job is open on this node, and only one runs at a time."}
}

func (p *pass) followStorm() {
	storm := p.Limits.Storm(p.Fleet) != nil && len(p.Faults) > 0
	if p.inc.InStorm && !storm && p.inc.Active() {
		p.inc.CalmSince = p.now
	}
	p.inc.InStorm = storm
}

// calmSince is the end of the last storm, or gap in watching.
func (p *pass) calmSince() time.Time { return p.since(p.inc.CalmSince, p.WatchedSince) }

// waitsAgain starts the rule's wait afresh, since most faults end by themselves with the storm that they came with.
func (p *pass) waitsAgain(pr *Problem, f *policy.Fault) *policy.Wait {
	due := p.since(p.calmSince(), pr.BackSince).Add(p.waitOf(f))
	if !p.now.Before(due) || pr.Request != nil {
		return nil
	}
	after := "A storm or a gap in the bot's watch has just ended"
	if pr.BackSince.After(p.calmSince()) {
		after = "The fault went away and came back"
	}
	return &policy.Wait{Reason: "waiting-again", Until: due, Text: fmt.Sprintf("%s, so its wait of %s starts again.", after, Span(p.waitOf(f)))}
}

// pace spaces out the first repairs of the faults that were there when the calm began.
func (p *pass) pace(pr *Problem) *policy.Wait {
	calm, interval := latestOf(p.calmSince(), p.Pause.Since), p.Timing.ResumeInterval
	resumed := slices.ContainsFunc(p.spell(pr.Key), func(run *Run) bool { return !run.CreatedAt.Before(calm.Truncate(time.Second)) })
	next := p.Fleet.LastRepair.Add(interval)
	if p.Fleet.LastRepair.Sub(p.now) > clockSlack {
		return nil // the clock has gone back
	}
	if resumed || pr.Request != nil || pr.FirstSeen.After(calm.Add(interval)) || !p.now.Before(next) {
		return nil
	}
	p.wakeAt(next)
	return &policy.Wait{Reason: "resuming", Text: fmt.Sprintf(
		"Repairs resume gradually after a storm, a pause or a gap in the bot's watch: one every %s (--resume-interval).", interval)}
}
