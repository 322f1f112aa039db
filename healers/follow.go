package healers

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/healers/internal/oos"
)

// reportingSlack covers the delivery of a command, and the five minutes that OOS may let pass between its own looks at it.
const reportingSlack = 6 * time.Minute

// follow looks at a marked step's execution. It never starts one.
func (r *Runner) follow(ctx context.Context, s step) progress {
	execution, failure := r.find(ctx, s)
	deadline := r.finishBy(s)
	overdue := r.isPast(deadline)

	switch {
	case execution != nil:
		r.waits.forget(s.key)
		p := s.judge(execution)
		if overdue && !p.phase.Finished() {
			return s.unknown(p.result, "OOS had not finished it by "+clock(deadline))
		}
		return p
	case failure != nil && overdue:
		return s.unknown(s.mark().StepResult, fmt.Sprintf("%s, and the wait for its result ended at %s", failure.Cause, clock(deadline)))
	case failure != nil:
		r.waits.backOff(s.key, failure, deadline)
		return s.report(v1beta1.PhaseRunning, "The bot cannot see how %s is going, and keeps looking until %s. %v", s.Operation, clock(deadline), failure)
	default:
		return r.unlisted(s, overdue)
	}
}

func (r *Runner) find(ctx context.Context, s step) (*oos.Execution, *oos.Error) {
	instance, failure := r.locate(s.job.Spec.ProviderID)
	if failure != nil {
		return nil, failure
	}
	if id := s.mark().ExecutionID; id != "" {
		return r.oos.FindByID(ctx, instance.Region, id)
	}
	return r.oos.FindByTag(ctx, instance.Region, stepTag, s.key)
}

// unlisted judges a look-up that worked and found nothing, which proves little, as listing can lag.
func (r *Runner) unlisted(s step, overdue bool) progress {
	known := s.mark().StepResult
	switch {
	case known.ExecutionID != "" && overdue:
		return s.unknown(known, "OOS took it but does not list its execution")
	case known.ExecutionID != "":
		return s.judge(&oos.Execution{ID: known.ExecutionID})
	case r.waits.missing(s.key, s.markedAt()) >= r.config.LookupTimeout || overdue:
		return s.unknown(known, "The call that starts it was cut short, and OOS lists no execution for it")
	}
	return r.unconfirmed(s)
}

// unconfirmed is the mark. It stays word for word the same until OOS confirms, so
// that a Runner that finds it writes nothing to get in the way of the one that calls.
func (r *Runner) unconfirmed(s step) progress {
	return s.report(v1beta1.PhaseRunning, "Waiting up to %s for OOS to confirm that it has started %s.", span(r.config.LookupTimeout), s.Operation)
}

func (r *Runner) finishBy(s step) time.Time {
	if s.BestEffort {
		return s.markedAt().Add(s.timeout() + bestEffortSlack)
	}
	return s.markedAt().Add(r.config.LookupTimeout + s.timeout() + reportingSlack)
}

func (s step) markedAt() time.Time { return cmp.Or(s.mark().StartedAt, &s.job.CreationTimestamp).Time }
