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
	// bestEffortSlack is how long a repair waits for its evidence to start, and again for it to be reported.
	bestEffortSlack = time.Minute
)

// send marks a step and then calls OOS. The mark is a conditional write, so only one Runner ever gets to the call.
func (r *Runner) send(ctx context.Context, s step) error {
	instance, instead := r.preflight(ctx, s)
	if instead != nil {
		return r.record(ctx, s, *instead)
	}
	if err := r.record(ctx, s, r.unconfirmed(s)); err != nil {
		return err
	}
	return r.record(ctx, s, r.start(ctx, s, instance))
}

// preflight returns the instance to start the step on, or what to record instead.
// Its look-up shows that OOS is there and takes the credentials while the step is
// still unmarked, so that an outage makes a job wait rather than end as Unknown.
func (r *Runner) preflight(ctx context.Context, s step) (oos.Instance, *progress) {
	instance, failure := r.locate(s.job.Spec.ProviderID)
	if failure != nil {
		return instance, new(r.notStarted(s, failure))
	}
	if err := checkScript(s.Script); err != nil && s.Action == v1beta1.ActionScript {
		return instance, new(s.report(v1beta1.PhaseCancelled, "%s did not run, because %v.", s.Operation, err))
	}

	execution, failure := r.oos.FindByTag(ctx, instance.Region, stepTag, s.key)
	if execution != nil {
		return instance, new(s.judge(execution))
	}
	// The node is read after the look-up, which can be slow, so as to be fresh at the call.
	if s.Action == v1beta1.ActionReboot {
		if _, instead := r.nodeToDisrupt(ctx, s, r.startBy(s)); instead != nil {
			return instance, instead
		}
	}
	switch {
	case failure != nil:
		return instance, new(r.notStarted(s, failure))
	case r.isPast(r.startBy(s)):
		return instance, new(r.tooLate(s))
	}
	return instance, nil
}

// start calls OOS. Only the Runner that has just marked the step may do so.
func (r *Runner) start(ctx context.Context, s step, instance oos.Instance) progress {
	id, failure := r.oos.Start(ctx, r.request(s, instance))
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

func (r *Runner) request(s step, instance oos.Instance) oos.Request {
	return oos.Request{
		Region:      instance.Region,
		Template:    r.template(s, instance),
		ClientToken: s.key,
		Tags:        map[string]string{stepTag: s.key, operationTag: oos.TagValue(s.Operation)},
		Description: fmt.Sprintf("NodeJob %.200s", s.job.Name),
	}
}

// template does not depend on the time of the attempt, since a ClientToken must always come with the same request.
func (r *Runner) template(s step, instance oos.Instance) oos.Template {
	switch s.Action {
	case v1beta1.ActionReboot:
		return oos.Reboot(instance, s.Force)
	case v1beta1.ActionTemplate:
		return oos.Template{Name: s.Template, Version: s.TemplateVersion, Parameters: aim(s.Parameters, instance)}
	}
	var notAfter time.Time
	if !s.IgnoreDeadline {
		notAfter = r.startBy(s).Add(deliverySlack)
	}
	return oos.Command(instance, wrap(s.Script, s.key, s.timeout(), notAfter), s.timeout()+wrapperSlack)
}

// notStarted decides between waiting and giving up, for a step that OOS is known not to have taken.
func (r *Runner) notStarted(s step, failure *oos.Error) progress {
	if !s.usesOOS() {
		s.Operation = s.job.Spec.Operation // a person waits for the reboot, not for its cordon
	}
	deadline := r.startBy(s)
	switch {
	case failure.Class == oos.Refused:
		return s.report(v1beta1.PhaseCancelled, "%s did not run. %v", s.Operation, failure)
	case r.isPast(deadline):
		return s.report(v1beta1.PhaseCancelled, "%s did not run, as it could not be started within %s. %v", s.Operation, span(r.startTimeout(s)), failure)
	}
	r.waits.backOff(s.key, failure, deadline)
	return s.report(v1beta1.PhasePending, "%s, so %s has not started. The bot keeps trying until %s.", failure.Cause, s.Operation, clock(deadline))
}

// tooLate ends a step that could start now, had its time not run out.
func (r *Runner) tooLate(s step) progress {
	absent := &oos.Error{Cause: "The bot was stopped or held up meanwhile", Fix: "Check its log."}
	return r.notStarted(s, cmp.Or(r.waits.lastFailure(s.key), absent))
}

func (r *Runner) startBy(s step) time.Time { return s.dueAt().Add(r.startTimeout(s)) }

func (r *Runner) startTimeout(s step) time.Duration {
	if s.BestEffort {
		return min(r.config.StartTimeout, bestEffortSlack)
	}
	return r.config.StartTimeout
}
