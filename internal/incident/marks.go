package incident

import (
	"slices"
	"time"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/internal/policy"
)

// HasMarks reports whether a node has an annotation that the bot is to remove one day.
func HasMarks(annotations map[string]string) bool {
	return slices.ContainsFunc([]string{v1beta1.AnnotationPinned, v1beta1.AnnotationTakenBy, v1beta1.AnnotationSnoozedUntil, v1beta1.AnnotationSnoozedBy},
		func(key string) bool { return annotations[key] != "" })
}

// annotations keeps the autoscaler off a node under repair, and removes the marks that have served.
func (p *pass) annotations() map[string]*string {
	if p.Node == nil {
		return nil
	}
	changes := map[string]*string{}
	_, disabled := p.Annotations[v1beta1.AnnotationScaleDownDisabled]
	switch pin := p.isUnderRepair(); {
	case pin && !disabled:
		changes[v1beta1.AnnotationScaleDownDisabled], changes[v1beta1.AnnotationPinned] = new("true"), new("true")
	case !pin && p.Annotations[v1beta1.AnnotationPinned] != "":
		changes[v1beta1.AnnotationScaleDownDisabled], changes[v1beta1.AnnotationPinned] = nil, nil
	}
	if p.Node.Taken() && !p.inc.Active() && len(p.Faults) == 0 && !p.Node.NotReady {
		changes[v1beta1.AnnotationTakenBy] = nil
	}
	if until, err := p.snooze(); err == nil && p.now.Before(until) {
		p.wakeAt(until)
	} else if err == nil || p.Annotations[v1beta1.AnnotationSnoozedUntil] == "" && p.Annotations[v1beta1.AnnotationSnoozedBy] != "" {
		changes[v1beta1.AnnotationSnoozedUntil], changes[v1beta1.AnnotationSnoozedBy] = nil, nil
	}
	return changes
}

func (p *pass) snooze() (time.Time, error) {
	return time.Parse(time.RFC3339, p.Annotations[v1beta1.AnnotationSnoozedUntil])
}

// isUnderRepair lasts from a problem's first job until it has ended or is left to a person.
func (p *pass) isUnderRepair() bool {
	return slices.ContainsFunc(p.inc.Problems, func(pr Problem) bool {
		return pr.State == Repairing || !pr.State.Ended() && len(p.spell(pr.Key)) > 0 && !p.hasLetGo(&pr)
	})
}

// hasLetGo reports whether the bot has no further step in view for the problem.
func (p *pass) hasLetGo(pr *Problem) bool {
	return pr.State == NeedsHuman || p.Node.Taken() && pr.Request == nil || p.mustNotHold(pr)
}

// mustNotHold reports whether the bot has been told to keep nothing on the node.
func (p *pass) mustNotHold(pr *Problem) bool {
	f := p.fault(pr.Key)
	return f != nil && f.Observe || p.LeftAlone != nil && p.LeftAlone.Reason == policy.ReasonExcluded
}

// unparked says why a job that parked the node is to hold it no longer. The end of its fault does that too.
// A job of unknown result likewise gives up its slot once a person has settled it or taken the node.
func (p *pass) unparked(job *v1beta1.NodeJob) v1beta1.Reason {
	if job.Status.Phase == v1beta1.PhaseUnknown && policy.Disrupts(job) && p.isForThisNode(job) && (p.Node.Taken() || job.Status.Settlement != nil) {
		return v1beta1.ReasonReleased
	}
	if !job.Status.Phase.Finished() || !policy.Parks(job) || !p.isForThisNode(job) {
		return ""
	}
	takenOver := slices.ContainsFunc(p.Jobs, func(later v1beta1.NodeJob) bool {
		return oldestFirst(*job, later) < 0 && begun(&later, v1beta1.ActionCordon) != nil
	})
	pr := p.problem(job.Spec.Problem)
	switch {
	case !p.Node.Cordoned && !takenOver:
		return v1beta1.ReasonUncordoned
	case p.CordonedBy != job.Name, pr == nil, p.mustNotHold(pr), job.Spec.RequestedBy == shieldRequester && p.hasLetGo(pr):
		return v1beta1.ReasonReleased
	}
	return ""
}

func (p *pass) cordonIsStranded() bool {
	job := p.job(p.CordonedBy)
	return p.CordonedBy != "" && (job == nil || job.Status.Phase.Finished() && !policy.Parks(job))
}
