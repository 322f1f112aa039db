package incident

import (
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	corev1 "k8s.io/api/core/v1"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/internal/diagnosis"
	"github.com/noderepair/noderepair/internal/policy"
)

// Recent drops the events of faults that were seen to end. Events outlive a
// repair, and would otherwise be blamed for the node's next fault.
func (inc *Incident) Recent(events []corev1.Event) []corev1.Event {
	return slices.DeleteFunc(slices.Clone(events), func(e corev1.Event) bool {
		over, ended := inc.EventsOver[e.Reason]
		return ended && !diagnosis.LastSeen(&e).After(over)
	})
}

// fault returns the fault with that key if it shows now. One that only events
// show is over once it has been repaired, unless they come again.
func (p *pass) fault(key string) *policy.Fault {
	if pr := p.problem(key); key == policy.KeyRequested && pr != nil && pr.Request != nil {
		return new(p.Requested[pr.Request.Operation])
	}
	i := slices.IndexFunc(p.Faults, func(f policy.Fault) bool { return f.Key == key })
	if i < 0 {
		return nil
	}
	f := &p.Faults[i]
	if len(f.Conditions) == 0 && p.repairedSince(key, f.LastEvent) {
		return nil
	}
	return f
}

func (p *pass) repairedSince(key string, t time.Time) bool {
	return slices.ContainsFunc(p.Jobs, func(job v1beta1.NodeJob) bool {
		return job.Spec.Problem == key && canCure(job.Spec.Operation) && job.Status.Phase == v1beta1.PhaseSucceeded &&
			job.Status.FinishedAt != nil && !t.After(job.Status.FinishedAt.Time)
	})
}

// observe brings the problems in line with the faults that show.
func (p *pass) observe() {
	isBlip := func(pr Problem) bool { return pr.State == Watching && p.fault(pr.Key) == nil }
	for _, pr := range p.inc.Problems {
		if isBlip(pr) && p.successor(&pr) == nil {
			p.countBlip(pr.Title)
		}
	}
	p.inc.Problems = slices.DeleteFunc(p.inc.Problems, isBlip)
	for _, f := range p.Faults {
		if p.fault(f.Key) == nil {
			continue
		}
		pr := p.problem(f.Key)
		if pr == nil {
			pr = p.addProblem(Problem{Key: f.Key, State: Watching, FirstSeen: p.now})
		}
		pr.describe(&f)
		if pr.State == Watching {
			p.watch(pr, &f)
		} else if !pr.ClearSince.IsZero() {
			pr.ClearSince, pr.BackSince = time.Time{}, p.now
			p.countBlip(pr.Title)
		}
	}
}

// problem returns the problem with that key that has not ended.
func (p *pass) problem(key string) *Problem {
	for i := range p.inc.Problems {
		if pr := &p.inc.Problems[i]; pr.Key == key && !pr.State.Ended() {
			return pr
		}
	}
	return nil
}

func (p *pass) addProblem(pr Problem) *Problem {
	p.inc.Problems = append(p.inc.Problems, pr)
	return &p.inc.Problems[len(p.inc.Problems)-1]
}

func (pr *Problem) describe(f *policy.Fault) {
	pr.Title, pr.Summary, pr.Advice = f.Title, f.Summary, f.Advice
	pr.Conditions, pr.EventReasons = f.Conditions, f.EventReasons
	pr.Rule, pr.Mistake, pr.Channel, pr.Approvers = f.Rule, f.Mistake, f.Channel, f.Approvers
	// Kubelet rewrites "last seen active 3m1s ago" every few seconds, which is no news.
	if !slices.EqualFunc(pr.Evidence, f.Evidence, func(a, b string) bool { return withoutDigits(a) == withoutDigits(b) }) {
		pr.Evidence = f.Evidence
	}
}

func withoutDigits(s string) string {
	return strings.Join(strings.FieldsFunc(s, unicode.IsDigit), "")
}

// ReasonJoining is the reason of the wait of a node that is too new to have a card.
const ReasonJoining = "joining"

func (p *pass) joinedAt() time.Time { return p.Node.CreatedAt.Add(p.Timing.JoinGrace) }

// isBeingDisrupted tells a node that is silent for a good reason, such as a reboot.
func (p *pass) isBeingDisrupted() bool {
	return slices.ContainsFunc(p.Jobs, func(job v1beta1.NodeJob) bool {
		return policy.Disrupts(&job) && job.Status.Phase == v1beta1.PhaseRunning
	})
}

// waitOf is how long the fault must last before anything is done.
func (p *pass) waitOf(f *policy.Fault) time.Duration {
	if f.Rule == "" {
		return p.Timing.ReportAfter
	}
	return f.Wait
}

// watch announces a problem once it has lasted for its rule's wait.
func (p *pass) watch(pr *Problem, f *policy.Fault) {
	if p.isBeingDisrupted() {
		pr.Wait = policy.Wait{Reason: "watching", Text: "Waiting to see whether it outlasts the repair."}
		return
	}
	if p.now.Before(p.joinedAt()) {
		pr.Wait = policy.Wait{Reason: ReasonJoining, Until: p.joinedAt(), Text: fmt.Sprintf(
			"Left alone: it is still joining, and a new node gets %s (--join-grace).", Span(p.Timing.JoinGrace))}
		return
	}
	if due := p.since(pr.FirstSeen, p.calmSince()).Add(p.waitOf(f)); p.now.Before(due) {
		pr.Wait = policy.Wait{Reason: "watching", Text: "Waiting to see whether it lasts.", Until: due}
		return
	}
	p.announce(pr)
}

// announce can move the problem within the incident, so the pointer is not to be used afterwards.
func (p *pass) announce(pr *Problem) {
	key, firstSeen, title := pr.Key, pr.FirstSeen, pr.Title
	earlier := slices.IndexFunc(p.inc.Problems, func(old Problem) bool { return old.Key == key && old.State.Ended() })
	switch {
	case earlier >= 0:
		pr.Relapses = p.inc.Problems[earlier].Relapses + 1
		p.note(Entry{Key: entryKey("found", key, firstSeen), Kind: EntryFound, Text: "It is back: " + title + "."})
	case p.inc.Announced():
		p.note(Entry{Key: entryKey("found", key, firstSeen), Kind: EntryFound, Text: "Also found: " + title + "."})
	}
	pr.State = Held // until decide has looked at it
	p.inc.Problems = slices.DeleteFunc(p.inc.Problems, func(old Problem) bool { return old.Key == key && old.State.Ended() })
}
