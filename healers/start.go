package healers

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/healers/internal/oos"
)

const (
	stepTag      = "noderepair-step"
	operationTag = "noderepair-operation"

	// deliverySlack covers the minute that ECS takes to deliver a command, and a node's clock that is a little fast.
	deliverySlack = 2 * time.Minute
)

// preflight returns the instance to start the step on, or what to record instead.
// Its look-up shows that OOS is there and takes the credentials while the step is
// still unmarked, so that an outage makes a job wait rather than end as Unknown.
func (r *Runner) preflight(ctx context.Context, s step) (oos.Instance, *progress) {
	instance, failure := r.locate(s.job.Spec.ProviderID)
	if failure != nil {
		return instance, new(r.notStarted(s, failure))
	}
	if err := checkScript(s.Script); err != nil {
		return instance, new(s.report(v1beta1.PhaseCancelled, "%s did not run, because %v.", s.Operation, err))
	}

	execution, failure := r.oos.FindByTag(ctx, instance.Region, stepTag, s.key)
	switch {
	case execution != nil:
		return instance, new(s.judge(execution))
	case failure != nil:
		return instance, new(r.notStarted(s, failure))
	case !r.config.Now().Before(r.startBy(s)):
		absent := &oos.Error{Cause: "The bot was stopped or held up meanwhile", Fix: "Check its log."}
		return instance, new(r.notStarted(s, cmp.Or(r.waits.lastFailure(s.key), absent)))
	}
	return instance, nil
}

// start calls OOS. Only the Runner that has just marked the step may do so.
func (r *Runner) start(ctx context.Context, s step, instance oos.Instance) progress {
	// The deadline does not depend on the time of the attempt, since a ClientToken must always come with the same command.
	var notAfter time.Time
	if !s.IgnoreDeadline {
		notAfter = r.startBy(s).Add(deliverySlack)
	}
	id, failure := r.oos.StartCommand(ctx, oos.Command{
		Instance:    instance,
		Script:      wrap(s.Script, s.key, s.timeout(), notAfter),
		Timeout:     s.timeout() + wrapperSlack,
		ClientToken: s.key,
		Tags:        map[string]string{stepTag: s.key, operationTag: oos.TagValue(s.Operation)},
		Description: fmt.Sprintf("NodeJob %.200s", s.job.Name),
	})
	switch {
	case failure == nil:
		r.waits.forget(s.key)
		return s.judge(&oos.Execution{ID: id})
	case failure.Class == oos.Unclear:
		r.waits.backOff(s.key, failure, r.finishBy(s))
		return r.unconfirmed(s)
	}
	return r.notStarted(s, failure)
}

// notStarted decides between waiting and giving up, for a step that OOS is known not to have taken.
func (r *Runner) notStarted(s step, failure *oos.Error) progress {
	deadline := r.startBy(s)
	switch {
	case failure.Class == oos.Refused:
		return s.report(v1beta1.PhaseCancelled, "%s did not run. %v", s.Operation, failure)
	case !r.config.Now().Before(deadline):
		return s.report(v1beta1.PhaseCancelled, "%s did not run, as it could not be started within %s. %v", s.Operation, span(r.config.StartTimeout), failure)
	}
	r.waits.backOff(s.key, failure, deadline)
	return s.report(v1beta1.PhasePending, "%s, so %s has not started. The bot keeps trying until %s.", failure.Cause, s.Operation, clock(deadline))
}

func (r *Runner) startBy(s step) time.Time { return s.dueAt().Add(r.config.StartTimeout) }
