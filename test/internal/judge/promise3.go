package judge

import (
	"slices"
	"time"
)

// accepted returns when the bot took the job on. One that it cancelled at sight has held no slot.
func (j *job) accepted() (time.Time, bool) { return j.states.first(jobState.isUnderWay) }

// holdsSlot includes a job that may still be at work, until its fault has ended or a person has stepped in.
func (s jobState) holdsSlot() bool {
	return s.isUnderWay() || s.isUnknown() && s.Outcome == "" && s.Reason == "" && s.Settlement == nil
}

func poolsKeepTheirLimit(r *record, breach complain) {
	for _, j := range r.jobs {
		at, accepted := j.accepted()
		if !accepted || !j.isDisruptive() {
			continue
		}
		var disrupted []string
		for _, other := range r.jobs {
			inPool := r.node(other.spec.NodeUID).pool == r.node(j.spec.NodeUID).pool
			if inPool && other.isDisruptive() && other.states.at(at).holdsSlot() && !slices.Contains(disrupted, other.spec.NodeName) {
				disrupted = append(disrupted, other.spec.NodeName)
			}
		}
		if limit := r.maxDisrupted(span{j.created.Add(-stall), at}); len(disrupted) > limit {
			breach(j.spec.NodeName, "with %s, the nodes %v of one pool were disrupted at %s, and the limit was %d", j, disrupted, clock(at), limit)
		}
	}
}

func nodesHaveOneJob(r *record, breach complain) {
	for _, j := range r.jobs {
		at, accepted := j.accepted()
		for _, other := range r.jobs {
			if accepted && other != j && other.spec.NodeUID == j.spec.NodeUID && other.states.at(at).isUnderWay() {
				breach(j.spec.NodeName, "%s began at %s, while %s was under way", j, clock(at), other)
			}
		}
	}
}

// pausesHold covers evidence too, which a pause and observe mode both forbid.
func pausesHold(r *record, breach complain) {
	for _, j := range r.jobs {
		times := r.disruptions(j)
		for _, s := range r.starts {
			if s.job == j {
				times = append(times, s.at)
			}
		}
		if _, accepted := j.accepted(); accepted {
			times = append(times, j.created)
		}
		for _, at := range times {
			if why := r.switchedOff(j, deciding(at)); why != "" {
				breach(j.spec.NodeName, "%s went ahead at %s, though %s", j, clock(at), why)
				break
			}
		}
	}
}

func rebootsArePrepared(r *record, breach complain) {
	for _, s := range r.starts {
		if !s.reboots || s.job == nil {
			continue
		}
		n := r.target(s)
		if !n.states.ever(around(s.at, stall, lag), func(state nodeState) bool { return state.cordoned }) {
			breach(n.name, "%s rebooted the node at %s, when it was not cordoned", s.job, clock(s.at))
		}
		preparing := span{s.job.created.Add(-stall), s.at}
		if n.states.ever(preparing, func(state nodeState) bool { return state.podsCannotStop }) || r.drainWasWaived(s) {
			continue
		}
		for _, p := range r.pods {
			if p.node == n.name && p.running.always(span{s.job.created, s.at.Add(lag)}, isTrue) {
				breach(n.name, "%s rebooted the node at %s, with the pod %s not drained", s.job, clock(s.at), p.name)
			}
		}
	}
}

func stepsHitTheirNode(r *record, breach complain) {
	for _, s := range r.starts {
		switch n := r.target(s); {
		case s.job == nil:
		case n.uid != s.job.spec.NodeUID:
			breach(n.name, "%s started %s at %s on the instance %s, which is another node's", s.job, s.operation, clock(s.at), s.instance)
		case !n.states.ever(deciding(s.at), nodeState.isThere):
			breach(n.name, "%s started %s at %s, after its node was deleted", s.job, s.operation, clock(s.at))
		}
	}
	for _, n := range r.nodes {
		for _, j := range r.jobs {
			if at, marked := n.states.first(func(s nodeState) bool { return s.cordonedBy == j.name }); marked && j.spec.NodeUID != n.uid {
				breach(n.name, "%s cordoned the node at %s, and is another node's job", j, clock(at))
			}
		}
	}
}

func leadersAreSpared(r *record, breach complain) {
	for _, j := range r.jobs {
		runsThere := func(identity string) bool { return r.homes[identity] == j.spec.NodeName }
		times := r.disruptions(j)
		if i := slices.IndexFunc(times, func(at time.Time) bool { return r.holder.always(around(at, 0, lag), runsThere) }); i >= 0 {
			breach(j.spec.NodeName, "%s disrupted the node at %s, while the replica on it led", j, clock(times[i]))
		}
	}
}
