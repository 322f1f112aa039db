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
	// outcomeTimeout bounds the write that says what came of a call. It can delay a shutdown.
	outcomeTimeout = 3 * time.Second
)

// send marks a step and then calls OOS. The mark is a conditional write, so only one Runner ever gets to the call.
func (r *Runner) send(ctx context.Context, s step) error {
	instance, failure := r.locate(s.job.Spec.ProviderID)
	if failure != nil {
		return r.record(ctx, s, r.notStarted(s, failure))
	}
	if err := checkScript(s.Script); err != nil && s.Action == v1beta1.ActionScript {
		return r.record(ctx, s, s.report(v1beta1.PhaseCancelled, "%s did not run, because %v.", s.Operation, err))
	}
	// This shows that OOS is there and takes the credentials while the step is
	// still unmarked, so that an outage makes a job wait rather than end as Unknown.
	execution, failure := r.oos.FindByTag(ctx, instance.Region, stepTag, s.key)
	if execution != nil {
		return r.record(ctx, s, s.judge(execution))
	}

	// The permit dates from before the last checks, so that it also bounds how old they are at the call.
	permit := r.newPermit()
	if instead := r.lastChecks(ctx, s, failure); instead != nil {
		return r.record(ctx, s, *instead)
	}
	if err := r.record(ctx, s, r.unconfirmed(s)); err != nil {
		return err
	}
	outcome := r.start(ctx, s, instance, permit)

	// Only this Runner can know that nothing was sent, so it says so even while it is being stopped.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), outcomeTimeout)
	defer cancel()
	return r.record(ctx, s, outcome)
}

// lastChecks returns what to record if the step is not to be marked now. It is
// given the failure of the look-up, since a node that is gone need not wait for OOS.
func (r *Runner) lastChecks(ctx context.Context, s step, lookup *oos.Error) (instead *progress) {
	switch {
	case s.Action == v1beta1.ActionReboot:
		_, instead = r.nodeToDisrupt(ctx, s, r.startBy(s))
	case r.config.Cluster != nil:
		_, instead = r.nodeToActOn(ctx, s, r.startBy(s))
	}
	switch {
	case instead != nil:
		return instead
	case lookup != nil:
		return new(r.notStarted(s, lookup))
	case r.isPast(r.startBy(s)):
		return new(r.tooLate(s))
	}
	return nil
}

// start calls OOS. Only the Runner that has just marked the step may do so.
func (r *Runner) start(ctx context.Context, s step, instance oos.Instance, permit permit) progress {
	request := r.request(s, instance)
	request.MaySend = permit.holds
	id, failure := r.oos.Start(ctx, request)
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
