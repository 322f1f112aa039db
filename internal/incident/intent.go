package incident

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/approvals"
	"github.com/noderepair/noderepair/internal/policy"
)

// intend resolves a step into the job that would run it.
func (p *pass) intend(pr *Problem, step policy.Step) *Intent {
	requestedBy, requestID := cmp.Or(pr.Rule, "diagnosis"), ""
	if pr.Request != nil {
		requestedBy, requestID = pr.Request.requestedBy(), pr.Request.ID
	}
	return &Intent{Job: p.nextJobName(string(p.Node.UID)), Spec: v1beta1.NodeJobSpec{
		NodeName: p.Node.Name, NodeUID: p.Node.UID, ProviderID: p.Node.ProviderID, BootID: p.Node.BootID,
		Incident: p.inc.ID, Problem: pr.Key, RequestedBy: requestedBy, RequestID: requestID,
		Operation: step.Name, Risk: step.Risk, Steps: step.Steps,
		OverridesProtection: step.Disruptive() && len(p.Protected) > 0,
	}}
}

// nextJobName is the same for any two bots that see the same jobs, so creating it is a compare-and-swap.
func (p *pass) nextJobName(prefix string) string {
	last := 0
	for i := range p.Jobs {
		last = max(last, sequence(p.Jobs[i].Name, prefix))
	}
	for _, run := range p.inc.Runs {
		last = max(last, sequence(run.Job, prefix))
	}
	return fmt.Sprintf("%s-%d", prefix, last+1)
}

// sequence is 0 for a name that the bot would not give.
func sequence(job, prefix string) int {
	n, err := strconv.ParseUint(strings.TrimPrefix(job, prefix+"-"), 10, 31)
	if err != nil {
		return 0
	}
	return int(n)
}

// Digest is that of the job's plan, which is what its approvers said yes to.
func Digest(job *v1beta1.NodeJob) string { return digest(job.Name, &job.Spec) }

// digest is what a yes to the job is bound to. Any parts that are given count as plan too.
func digest(job string, spec *v1beta1.NodeJobSpec, parts ...string) string {
	plan := append([]string{spec.Incident, spec.Problem, spec.Operation, string(spec.Risk)}, parts...)
	for _, s := range spec.Steps {
		plan = append(plan, fmt.Sprintf("%+v", s))
	}
	return approvals.Subject{NodeUID: string(spec.NodeUID), ProviderID: spec.ProviderID, BootID: spec.BootID, Job: job, Plan: plan}.Digest()
}
