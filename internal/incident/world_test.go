package incident

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/approvals"
	"github.com/noderepair/noderepair/internal/diagnosis"
	"github.com/noderepair/noderepair/internal/impact"
	"github.com/noderepair/noderepair/internal/policy"
)

const (
	settle       = 5 * time.Minute
	cureTimeout  = 3 * time.Minute
	askTimeout   = 30 * time.Minute
	patience     = 2 * time.Minute
	drainTimeout = 10 * time.Minute
)

// world plays the engine, the API server and the runner around Next.
type world struct {
	Facts
	t   *testing.T
	now time.Time
	inc Incident
	// sent lists the jobs that reached OOS.
	sent    []v1beta1.NodeJob
	oosDown bool
	atRest  bool
	wake    time.Time
	// machine is what collect-diagnostics would print, and probes how often it was asked.
	machine string
	probes  int
	// sense, if set, diagnoses afresh before each pass.
	sense func()
}

func newWorld(t *testing.T) *world {
	start := time.Date(2026, 1, 5, 3, 0, 0, 0, time.UTC)
	return &world{t: t, now: start, Facts: Facts{
		Node:        &Node{Name: "node-1", UID: "uid", BootID: "boot", CreatedAt: start.Add(-time.Hour)},
		Approvals:   approvals.Policy{Approvers: []string{"U1", "U2"}, Term: "first", People: map[string]approvals.Standing{"U1": {}, "U2": {}, "stranger": {}}},
		Limits:      policy.LimitsOf(nil),
		Probe:       rung("collect-diagnostics", v1beta1.RiskLow, 0).Operation,
		Probes:      map[string]diagnosis.Probe{},
		Cordon:      parking.Operation,
		Annotations: map[string]string{},
		Protection:  policy.Protection{MaxWait: 72 * time.Hour},
		Fleet:       policy.Fleet{Count: policy.Count{Nodes: 10, Sick: 1}, Pool: policy.Count{Nodes: 10}},
		Costs:       map[impact.Plan]impact.Cost{{}: {}, {Evicts: true}: {}, {Reboots: true}: {}, {Evicts: true, Reboots: true}: {}},
		Timing: Timing{ReportAfter: time.Minute, JoinGrace: 10 * time.Minute, CureTimeout: cureTimeout, Settle: settle, AskTimeout: askTimeout,
			RemindBefore: 10 * time.Minute, DrainPatience: patience, DrainTimeout: drainTimeout, ResumeInterval: 30 * time.Second},
	}}
}

func rung(name string, risk v1beta1.Risk, approvals int) policy.Step {
	return policy.Step{Operation: policy.Operation{Name: name, Risk: risk, Steps: []v1beta1.Step{{Operation: name, Script: name}}}, Approvals: approvals}
}

func ruled(cause diagnosis.Cause, condition string, ladder ...policy.Step) policy.Fault {
	f := policy.Fault{Finding: diagnosis.Describe(cause), Key: string(cause), Rule: "rule", Ladder: ladder}
	f.Conditions = strings.Fields(condition)
	return f
}

func drift() policy.Fault {
	return ruled(diagnosis.ClockUnsynced, "NTPProblem", rung("restart-ntpd", v1beta1.RiskLow, 0))
}

func stall() policy.Fault {
	return ruled(diagnosis.PLEGUnhealthy, "Ready", rung("restart-runtime", v1beta1.RiskDisruptive, 1), rung("restart-kubelet", v1beta1.RiskLow, 0))
}

func oversized(condition string) policy.Fault {
	return ruled(diagnosis.MessageTooLarge, condition, rung("prune-containers", v1beta1.RiskLow, 0))
}

// The points at which a pass can be cut short.
const (
	afterCommit = iota
	afterCreate
	whole
)

func (w *world) pass(until int) {
	before := w.stored()
	if w.sense != nil {
		w.sense()
	}
	facts := w.Facts
	facts.Jobs = slices.Clone(w.Jobs)
	for _, job := range w.Jobs {
		if job.Status.Phase == v1beta1.PhasePending || isDraining(&job) {
			facts.Stoppable = append(facts.Stoppable, job.Name)
		}
	}
	decision := Next(w.inc, facts, w.now)
	if !w.inc.Equal(&before) {
		w.t.Fatalf("Next changed the incident that it was given")
	}
	w.inc, w.wake, w.Blips = decision.Incident, decision.Wake, decision.Blips
	w.inc = w.stored()
	w.atRest = len(decision.Orders) == 0 && !decision.Create && w.inc.Equal(&before)
	if until == afterCommit {
		return
	}
	if intent := w.inc.Intent; decision.Create {
		if w.find(intent.Job) != nil {
			w.t.Fatalf("the name %s is taken", intent.Job)
		}
		w.Jobs = append(w.Jobs, v1beta1.NodeJob{ObjectMeta: metav1.ObjectMeta{Name: intent.Job, CreationTimestamp: metav1.NewTime(w.now)}, Spec: intent.Spec})
	}
	if until == afterCreate {
		return
	}
	for key, value := range decision.Annotate {
		if delete(w.Annotations, key); value != nil {
			w.Annotations[key] = *value
		}
	}
	if decision.Release {
		w.lift(w.CordonedBy)
	}
	for _, order := range decision.Orders {
		w.carryOut(order, w.find(order.Job.Name))
	}
}

// stored returns the incident as it would come back from the state file.
func (w *world) stored() Incident {
	var inc Incident
	data, err := json.Marshal(w.inc)
	if err == nil {
		err = json.Unmarshal(data, &inc)
	}
	if err != nil {
		w.t.Fatalf("%v", err)
	}
	return inc
}

func (w *world) find(name string) *v1beta1.NodeJob { return (&pass{Facts: w.Facts}).job(name) }

func (w *world) carryOut(order Order, job *v1beta1.NodeJob) {
	if order.Verb == Amend || order.Verb == Waive {
		job.Status = order.Job.Status
	}
	if order.Outcome != "" {
		job.Status.Outcome = order.Outcome
	}
	switch {
	case order.Verb == Accept:
		job.Status.Phase = v1beta1.PhasePending
	case order.Verb == Cancel:
		job.Status.Phase, job.Status.Message = v1beta1.PhaseCancelled, order.Why
		w.lift(job.Name)
	case order.Verb != Advance || job.Status.Phase != v1beta1.PhasePending:
	case w.oosDown:
		job.Status.Message = "OOS is away."
	case job.Spec.RequestedBy == probeRequester:
		job.Status.Phase, job.Status.FinishedAt = v1beta1.PhaseSucceeded, new(metav1.NewTime(w.now))
		w.Probes[job.Name] = diagnosis.ReadProbe(w.machine)
		w.probes++
	case job.Spec.Steps[0].Action == v1beta1.ActionCordon:
		w.cordon(job)
	default:
		job.Status.Phase = v1beta1.PhaseRunning
		w.sent = append(w.sent, *job)
	}
}

// run does enough passes for everything that needs no time.
func (w *world) run() {
	for range 9 {
		if w.pass(whole); w.atRest {
			return
		}
	}
}

func (w *world) show(faults ...policy.Fault) {
	w.Faults = faults
	w.run()
}

func (w *world) elapse(d time.Duration) {
	w.now = w.now.Add(d)
	w.run()
}

func (w *world) finishJobs(phase v1beta1.Phase) {
	for i := range w.Jobs {
		if status := &w.Jobs[i].Status; status.Phase == v1beta1.PhaseRunning {
			status.Phase, status.FinishedAt = phase, new(metav1.NewTime(w.now))
			if phase == v1beta1.PhaseSucceeded || phase == v1beta1.PhaseFailed {
				status.ExitCode = new(int32(0))
			}
		}
	}
}

func (w *world) finish(phase v1beta1.Phase) {
	w.finishJobs(phase)
	w.run()
}

// repair returns the first job that is no probe.
func (w *world) repair() *v1beta1.NodeJob {
	return &w.Jobs[slices.IndexFunc(w.Jobs, func(job v1beta1.NodeJob) bool { return job.Spec.RequestedBy != probeRequester })]
}

func (w *world) ask() *Ask {
	for _, p := range w.inc.Problems {
		if p.Ask != nil {
			return p.Ask
		}
	}
	return nil
}

func (w *world) vote(user string, choice approvals.Choice) {
	ask := w.ask()
	w.Votes = append(w.Votes, approvals.Vote{
		Request: ask.ID, Digest: ask.Digest, By: approvals.Person{ID: user, Name: user}, Choice: choice, At: w.now, Term: w.Approvals.Term,
	})
}

func (w *world) want(state State, reason string, sent ...string) {
	w.t.Helper()
	var got []string
	for _, job := range w.sent {
		got = append(got, job.Spec.Operation)
	}
	if lead := w.inc.Lead(); lead.State != state || lead.Wait.Reason != reason || !slices.Equal(got, sent) {
		w.t.Fatalf("got %s (%s) having sent %v\nwant %s (%s) having sent %v", lead.State, lead.Wait.Reason, got, state, reason, sent)
	}
}
