package incident

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/approvals"
	"github.com/noderepair/noderepair/internal/diagnosis"
	"github.com/noderepair/noderepair/internal/policy"
)

// inEpisode reports whether the bot accepted the job for a fault that has not ended.
func inEpisode(job *v1beta1.NodeJob) bool {
	return job.Status.Phase != "" && job.Status.Outcome == "" && job.Spec.Incident != ""
}

func (p *pass) openJob() *v1beta1.NodeJob {
	for i := range p.Jobs {
		if job := &p.Jobs[i]; job.Spec.NodeUID == p.Node.UID && inEpisode(job) {
			return job
		}
	}
	return nil
}

func (p *pass) job(name string) *v1beta1.NodeJob {
	if i := slices.IndexFunc(p.Jobs, func(job v1beta1.NodeJob) bool { return job.Name == name }); i >= 0 {
		return &p.Jobs[i]
	}
	return nil
}

func (p *pass) run(job string) *Run {
	if i := slices.IndexFunc(p.inc.Runs, func(r Run) bool { return r.Job == job }); i >= 0 {
		return &p.inc.Runs[i]
	}
	return nil
}

// spell returns the runs of the problem's present spell that touch the node, oldest first.
func (p *pass) spell(key string) []*Run {
	var runs []*Run
	for i := range p.inc.Runs {
		if run := &p.inc.Runs[i]; run.Problem == key && !run.Probe && run.Outcome == "" {
			runs = append(runs, run)
		}
	}
	return runs
}

// openRuns returns the repairs among them.
func (p *pass) openRuns(key string) []*Run {
	return slices.DeleteFunc(p.spell(key), func(run *Run) bool { return !run.OnLadder() })
}

// lastRepair returns the latest repair of the problem's present spell.
func (p *pass) lastRepair(key string) *Run {
	if runs := p.openRuns(key); len(runs) > 0 {
		return runs[len(runs)-1]
	}
	return nil
}

// wasRepaired reports whether any spell of the problem has had a repair.
func (p *pass) wasRepaired(key string) bool {
	return slices.ContainsFunc(p.inc.Runs, func(r Run) bool { return r.Problem == key && r.OnLadder() })
}

// followJobs brings the incident's runs in line with the NodeJobs, which are the record of what ran.
func (p *pass) followJobs() {
	// An intent whose job was never created is dropped and decided afresh, guards and all.
	if intent := p.inc.Intent; intent != nil && !p.awaitsAcceptance(p.job(intent.Job)) {
		p.inc.Intent = nil
	}
	for _, job := range slices.SortedFunc(slices.Values(p.Jobs), oldestFirst) {
		if job.Spec.NodeUID == p.inc.Node.UID && inEpisode(&job) && p.run(job.Name) == nil {
			p.adopt(&job)
		}
	}
	for i := range p.inc.Runs {
		p.follow(&p.inc.Runs[i])
	}
}

func (p *pass) awaitsAcceptance(job *v1beta1.NodeJob) bool {
	intent := p.inc.Intent
	return job != nil && intent != nil && job.Status.Phase == "" &&
		job.Name == intent.Job && equality.Semantic.DeepEqual(job.Spec, intent.Spec)
}

// runOf returns the run of a job as it stood before it was followed.
func runOf(job *v1beta1.NodeJob) Run {
	run := Run{Job: job.Name, Problem: job.Spec.Problem, Operation: job.Spec.Operation, CreatedAt: job.CreationTimestamp.Time}
	run.Probe, run.Shield = job.Spec.RequestedBy == probeRequester, job.Spec.RequestedBy == shieldRequester
	run.RequestedBy, run.Disruptive = Requester(job), job.Spec.Risk != v1beta1.RiskLow
	for _, by := range job.Spec.ApprovedBy {
		run.ApprovedBy = append(run.ApprovedBy, approvals.Person{ID: by.ID, Name: by.Name})
	}
	return run
}

// begun returns the status of the job's step with that action, or nil if that has not begun.
func begun(job *v1beta1.NodeJob, action v1beta1.Action) *v1beta1.StepStatus {
	i := slices.IndexFunc(job.Spec.Steps, func(s v1beta1.Step) bool { return s.Action == action })
	if i < 0 || i >= len(job.Status.Steps) {
		return nil
	}
	return &job.Status.Steps[i]
}

func (p *pass) adopt(job *v1beta1.NodeJob) {
	run := runOf(job)
	p.inc.Runs = append(p.inc.Runs, run)

	pr := p.problem(run.Problem)
	if pr == nil {
		pr = p.addProblem(Problem{Key: run.Problem, State: Verifying, FirstSeen: run.CreatedAt})
		pr.describe(&policy.Fault{Finding: diagnosis.Describe(diagnosis.Cause(run.Problem))})
	}
	if run.Probe {
		return
	}
	if pr.Request != nil && job.Spec.RequestedBy == pr.Request.requestedBy() {
		request := *pr.Request
		request.Job, pr.Request = job.Name, &request
	}
	pr.State, pr.Ask = Repairing, nil // the yes is spent
	p.note(Entry{Key: "started/" + run.Job, Kind: EntryStarted, Job: run.Job, Detail: "NodeJob " + run.Job,
		Text: fmt.Sprintf("Starting %s on %s, %s.", run.Operation, job.Spec.NodeName, authority(job))})
}

func authority(job *v1beta1.NodeJob) string {
	switch {
	case len(job.Spec.ApprovedBy) > 0:
		return "approved by " + handles(job.Spec.ApprovedBy)
	case Requester(job).ID != "":
		return "as @" + Requester(job).Name + " asked"
	case job.Spec.RequestedBy == shieldRequester:
		return "so that no new pod starts there while its protected pods end"
	}
	return "by rule " + job.Spec.RequestedBy
}

func handles(approvers []v1beta1.Approver) string {
	names := make([]string, len(approvers))
	for i, by := range approvers {
		names[i] = "@" + by.Name
	}
	return strings.Join(names, " and ")
}

func (p *pass) follow(run *Run) {
	status := v1beta1.NodeJobStatus{Phase: v1beta1.PhaseUnknown, Message: fmt.Sprintf(
		"It is not known whether %s ran: its NodeJob was deleted before it had finished. Look in the OOS console for executions described as NodeJob %s.", run.Operation, run.Job)}
	job := p.job(run.Job)
	if job != nil {
		status = job.Status
		run.Outcome, run.Reason, run.Outlasted = cmp.Or(run.Outcome, status.Outcome), status.Reason, run.Outlasted || status.Outlasted
		run.Settlement = cmp.Or(run.Settlement, status.Settlement)
	} else if run.isUnsettled() && p.Node != nil && p.Node.Taken() {
		run.Reason = v1beta1.ReasonReleased
	}
	if run.Phase.Finished() {
		return
	}
	run.Phase, run.Message = status.Phase, status.Message
	if job != nil {
		p.tellProgress(job)
		p.followBlindness(run, job)
	}
	if !run.Phase.Finished() {
		return
	}
	if run.Probe {
		run.Outcome = v1beta1.OutcomeReadOnly
	}
	run.FinishedAt = p.now
	if status.FinishedAt != nil {
		run.FinishedAt = status.FinishedAt.Time
	}
	if run.Exited = status.ExitCode != nil; run.Exited {
		run.LastLine = status.Output[strings.LastIndexByte(status.Output, '\n')+1:]
	}
	run.Cordoned = job != nil && begun(job, v1beta1.ActionCordon) != nil

	entry := result(run, status.StepResult)
	if pr := p.problem(run.Problem); run.Probe && pr != nil {
		// The hourly look at a latch is told once for each stage of the ladder.
		entry.Key = entryKey(fmt.Sprint("evidence/", len(p.openRuns(pr.Key))), pr.Key, pr.FirstSeen)
	}
	p.note(entry)
}

func result(run *Run, r v1beta1.StepResult) Entry {
	e := Entry{Key: "finished/" + run.Job, Kind: EntryFailed, Job: run.Job, Text: run.Message, Output: r.Output}
	if run.Phase == v1beta1.PhaseSucceeded {
		e.Kind = EntrySucceeded
	}
	if run.Probe && run.Phase != v1beta1.PhaseSucceeded {
		e.Kind, e.Text = EntryWithdrawn, "Going on without evidence from the node. "+run.Message
	}
	if run.Cordoned && run.Phase == v1beta1.PhaseCancelled {
		e.Text += " The node has no cordon of the bot's. Evictions are not undone."
	}
	if r.ExecutionID != "" {
		e.Detail = "OOS execution " + r.ExecutionID
	}
	return e
}

func oldestFirst(a, b v1beta1.NodeJob) int {
	return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time),
		sequence(a.Name, string(a.Spec.NodeUID))-sequence(b.Name, string(b.Spec.NodeUID)))
}
