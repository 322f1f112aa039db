package incident

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/approvals"
	"github.com/noderepair/noderepair/internal/diagnosis"
	"github.com/noderepair/noderepair/internal/policy"
)

// Facts is the world as a pass has read it.
type Facts struct {
	// Node is nil if no node has the name.
	Node *Node
	// Faults come from the node as Believed and its Recent events, and Latched from the node as it is.
	Faults  []policy.Fault
	Latched []diagnosis.Latch
	// Jobs is every NodeJob that names the node. A job that is missing counts as deleted.
	Jobs []v1beta1.NodeJob
	// Stoppable names the jobs whose repair proper has not been sent.
	Stoppable []string
	// Probes holds what each job's collect-diagnostics found, and Probe is that operation.
	Probes map[string]diagnosis.Probe
	Probe  policy.Operation
	// CordonedBy names the job whose cordon is on the node.
	CordonedBy string
	Votes      []approvals.Vote
	Approvals  approvals.Policy
	Limits     policy.Limits
	Fleet      policy.Fleet
	// CannotRepair says why no job can reach this node, if none can.
	CannotRepair string
	// WatchedSince is the end of the last gap in watching. A gap counts neither as waiting nor as settling.
	WatchedSince time.Time
	Timing       Timing
}

// Timing holds the waits that no rule sets.
type Timing struct {
	// ReportAfter is how long a fault that no rule matches must last to get a card.
	ReportAfter time.Duration
	// JoinGrace is how long a new node is left alone.
	JoinGrace time.Duration
	// CureTimeout is how long a fault may outlast a successful job before the next step.
	CureTimeout time.Duration
	// Settle is how long a fault must stay away to be over.
	Settle     time.Duration
	AskTimeout time.Duration
}

// Decision is the new state, and the effects that may follow once it is committed.
type Decision struct {
	Incident Incident
	// Create is set when the incident's Intent is to be created.
	Create bool
	Orders []Order
	// Release is set when the node has a cordon of the bot's that no job will lift.
	Release bool
	// Wake is when a wait ends, or zero.
	Wake time.Time
}

// A fault that returns within relapseWindow reopens its card, until the thread grows too long to read.
const (
	relapseWindow = time.Hour
	longThread    = 100
)

// Next decides what happens to a node, given its latest incident or the zero value.
func Next(latest Incident, facts Facts, now time.Time) Decision {
	p := pass{Facts: facts, now: now}
	p.inc = p.resume(&latest)

	p.followJobs()
	if p.nodeIsGone() {
		p.abandon()
	} else {
		p.inc.Node = *facts.Node
		p.followLatches()
		p.observe()
		p.decide()
		p.foldSymptoms()
	}
	return Decision{Incident: p.inc, Create: p.create, Orders: p.orders(), Release: p.cordonIsStranded(), Wake: p.wake()}
}

// pass is the working state of one call of Next.
type pass struct {
	Facts
	now    time.Time
	inc    Incident
	create bool
}

// resume picks the incident that this pass continues or begins.
func (p *pass) resume(latest *Incident) Incident {
	if latest.Active() || p.Node == nil {
		return latest.clone()
	}
	fresh := Incident{Node: *p.Node, OpenedAt: p.now}
	if latest.Node.UID == p.Node.UID {
		known := latest.clone()
		fresh.EventsOver, fresh.Latches = known.EventsOver, known.Latches
	}
	job := p.openJob()
	switch {
	case job != nil && job.Spec.Incident != latest.ID:
		// The state file was lost, and the job knows what was going on.
		fresh.ID, fresh.OpenedAt = job.Spec.Incident, job.CreationTimestamp.Time
	case job != nil || len(p.Faults) == 0 || p.relapses(latest):
		return latest.clone()
	default:
		fresh.ID = fmt.Sprintf("%.8s-%s", p.Node.UID, strconv.FormatInt(p.now.UnixMilli(), 36))
	}
	return fresh
}

func (p *pass) relapses(latest *Incident) bool {
	if latest.Node.UID != p.Node.UID || len(latest.Timeline) >= longThread {
		return false
	}
	return slices.ContainsFunc(latest.Problems, func(old Problem) bool {
		return p.fault(old.Key) != nil && p.now.Sub(old.EndedAt) < relapseWindow
	})
}

func (p *pass) nodeIsGone() bool {
	return p.Node == nil || p.Node.UID != p.inc.Node.UID
}

func (p *pass) decide() {
	// A node with a wrong clock takes other scripts for late, so the clock goes first.
	if i := slices.IndexFunc(p.inc.Problems, func(pr Problem) bool { return pr.Key == string(diagnosis.ClockUnsynced) }); i > 0 {
		clock := p.inc.Problems[i]
		p.inc.Problems = slices.Insert(slices.Delete(p.inc.Problems, i, i+1), 0, clock)
	}
	for i := range p.inc.Problems {
		pr := &p.inc.Problems[i]
		if pr.State.Ended() || pr.State == Watching {
			continue
		}
		asked := pr.Next
		pr.Next = nil
		p.hearDenial(pr)
		if fault := p.fault(pr.Key); fault != nil {
			p.treat(pr, fault)
		} else {
			p.verify(pr)
		}
		if pr.Ask != nil && pr.Next == nil {
			pr.Next = asked // an ask that waits out a probe still shows its plan
		}
	}
}

func (p *pass) wake() time.Time {
	var first time.Time
	for _, pr := range p.inc.Problems {
		deadlines := []time.Time{pr.Wait.Until}
		if pr.Ask != nil {
			deadlines = append(deadlines, pr.Ask.Expires)
		}
		for _, t := range deadlines {
			if t.After(p.now) && (first.IsZero() || t.Before(first)) {
				first = t
			}
		}
	}
	return first
}

func latestOf(times ...time.Time) time.Time {
	return slices.MaxFunc(times, time.Time.Compare)
}
