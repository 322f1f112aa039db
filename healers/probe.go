package healers

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/healers/internal/oos"
)

const (
	probeScript = "echo noderepair can run scripts here\n"
	// probeTimeout outlasts the minute after which ECS gives up on a node's agent, so that its reason is seen.
	probeTimeout = 75 * time.Second
	probePoll    = 2 * time.Second

	fixProbe = "Check that the instance and its Cloud Assistant agent are running, and that the bot's RAM policy allows " +
		"ecs:DescribeInstances, ecs:RunCommand, ecs:DescribeInvocations and ecs:DescribeInvocationResults."
)

// Probe prints one line on a node, by the way that every repair script takes, and waits
// up to 75 seconds for it. It writes no NodeJob. An error names the cause and the fix.
func (r *Runner) Probe(ctx context.Context, providerID string) (detail string, err error) {
	instance, failure := r.locate(providerID)
	if failure != nil {
		return "", failure
	}
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()

	s := r.probeStep(providerID)
	request := r.request(s, instance)
	request.Tags[operationTag], request.Description = collectDiagnostics, "noderepair doctor --probe"
	id, failure := r.oos.Start(ctx, request)
	if failure != nil {
		return "", failure
	}
	execution, failure := r.awaitProbe(ctx, instance.Region, id)
	if failure != nil {
		return "", failure
	}
	switch p := s.judge(execution); {
	case p.phase == v1beta1.PhaseSucceeded:
		return fmt.Sprintf("A script ran on %s and its output came back (OOS execution %s).", instance.ID, id), nil
	case execution.Status != oos.Success:
		return "", refusal(fmt.Sprintf("The OOS execution %s ended as %s, saying “%s”", id, execution.Status, oneLine(execution.StatusMessage)), fixProbe)
	default:
		return "", refusal("The OOS execution "+id+" ended without a good result", p.message)
	}
}

// probeStep belongs to a job that is never stored.
func (r *Runner) probeStep(providerID string) step {
	return stepAt(&v1beta1.NodeJob{
		ObjectMeta: metav1.ObjectMeta{UID: types.UID(rand.Text()), CreationTimestamp: metav1.NewTime(r.config.Now())},
		Spec: v1beta1.NodeJobSpec{
			ProviderID: providerID,
			Steps:      []v1beta1.Step{{Operation: "doctor --probe", Script: probeScript, TimeoutSeconds: 10}},
		},
	}, 0)
}

// awaitProbe returns the execution once it has ended.
func (r *Runner) awaitProbe(ctx context.Context, region, id string) (*oos.Execution, *oos.Error) {
	ticker := time.NewTicker(min(r.config.PollInterval, probePoll))
	defer ticker.Stop()
	var trouble *oos.Error
	for {
		execution, failure := r.oos.FindByID(ctx, region, id)
		switch {
		case execution != nil && execution.Finished():
			return execution, nil
		case failure != nil && failure.Class == oos.Refused:
			return nil, failure
		case ctx.Err() == nil:
			trouble = failure
		}
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return nil, cmp.Or(trouble, refusal("The OOS execution "+id+" did not finish in time", fixProbe))
		}
	}
}
