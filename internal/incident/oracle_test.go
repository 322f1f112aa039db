package incident_test

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/internal/incident"
)

// record is what the oracle remembers of a machine. The oracle calls nothing in the packages under test.
type record struct {
	asks []*shownAsk
	// refused and sent are by problem, for its present spell.
	refused map[string]bool
	sent    map[string][]string
	// clearSince is the first pass since the fault last showed, and lastStorm the last in a storm.
	clearSince map[string]time.Time
	lastStorm  time.Time
}

func newRecord() record {
	return record{refused: map[string]bool{}, sent: map[string][]string{}, clearSince: map[string]time.Time{}}
}

func (f *fleet) require(ok bool, format string, args ...any) {
	if !ok {
		f.t.Helper()
		f.t.Fatalf(format, args...)
	}
}

// checkDecision holds promise 4, and that each wait has a reason.
func (f *fleet) checkDecision(m *machine, before *incident.Incident) {
	for _, key := range faultKeys {
		if m.faults[key] {
			delete(m.clearSince, key)
		} else if m.clearSince[key].IsZero() {
			m.clearSince[key] = f.now
		}
	}
	if len(m.faults) > 0 && before.Node.UID == m.uid && f.inStorm(m) {
		m.lastStorm = f.now
	}
	f.require(m.inc.State() != incident.Healed || before.State() == incident.Healed || len(m.faults) == 0, "%s is called healed with %v", m.name, m.faults)
	for _, pr := range m.inc.Problems {
		f.reached[pr.Wait.Reason]++
		f.require(pr.Wait.Reason != "" && pr.Wait.Text != "", "%s is %s for no stated reason", pr.Key, pr.State)
		if pr.Ask != nil {
			f.noteAsk(m, &pr, before)
		}
		wasOver := slices.ContainsFunc(before.Problems, func(old incident.Problem) bool { return old.Key == pr.Key && old.EndedAt.Equal(pr.EndedAt) })
		if (pr.State == incident.Healed || pr.State == incident.Recovered) && !wasOver && conditionOf[pr.Key] != "" {
			f.require(!m.faults[pr.Key] && f.hasPassed(timing.Settle, m.clearSince[pr.Key], f.gapEnd()), "%s on %s is %s before it has settled", pr.Key, m.name, pr.State)
			delete(m.refused, pr.Key)
			delete(m.sent, pr.Key)
		}
	}
}

func (f *fleet) hasPassed(d time.Duration, since ...time.Time) bool {
	return f.now.Sub(slices.MaxFunc(since, time.Time.Compare)) >= d
}

// checkStart judges the creation of a job by promises 1 and 3.
func (f *fleet) checkStart(m *machine, job *v1beta1.NodeJob) {
	f.t.Logf("  %s starts %s for %s", job.Name, job.Spec.Operation, job.Spec.Problem)
	f.checkStep(m, job)
	f.checkRoom(m, job)
	f.checkAttempts(m, job)
	f.require(f.hasPassed(timing.JoinGrace, m.createdAt), "%s is still joining", m.name)
	f.require(f.hasPassed(f.setup.rules[job.Spec.Problem].wait, m.lastStorm, f.gapEnd()), "%s did not wait again after a storm or a gap", job.Name)

	needs := f.yesesNeeded(job)
	unknown := f.count(func(j *v1beta1.NodeJob) bool {
		return j.Spec.NodeUID == m.uid && j.Status.Phase == v1beta1.PhaseUnknown && len(m.sent[j.Spec.Problem]) > 0 && j.Status.Outcome == ""
	})
	if !isShield(job) && (unknown > 0 || job.Spec.Risk != v1beta1.RiskLow && len(m.protected) > 0) {
		needs = max(needs, 1)
	}
	f.spendYeses(m, job, job.Spec.ApprovedBy, needs, false)
}

// checkStep holds the guards that are read again before anything is done to the node.
func (f *fleet) checkStep(m *machine, job *v1beta1.NodeJob) {
	r, disrupts := f.setup.rules[job.Spec.Problem], job.Spec.Risk != v1beta1.RiskLow
	until, _ := time.Parse(time.RFC3339, m.annotations[v1beta1.AnnotationSnoozedUntil])
	twins := slices.ContainsFunc(f.nodes, func(other *machine) bool { return other != m && other.instance == m.instance })
	for _, guard := range []struct {
		broken bool
		why    string
	}{
		{job.Spec.NodeUID != m.uid || job.Spec.ProviderID != m.instance || job.Spec.BootID != fmt.Sprint(m.boots), "it is for another machine or boot"},
		{!m.faults[job.Spec.Problem], "the fault is gone"},
		{m.refused[job.Spec.Problem], "a person said no"},
		{f.setup.observe || r.observe || r.paused, "its rule is switched off"},
		{m.annotations[v1beta1.AnnotationTakenBy] != "" || f.now.Before(until), "the node is taken or snoozed"},
		{m.annotations[v1beta1.LabelExclude] != "" || m.taint != "" || twins, "the node is to be left alone"},
		{f.blind || disrupts && (m.podsUnreadable || f.setup.badSelector), "a guard cannot be read"},
		{f.inStorm(m), "too many nodes are sick"},
		{disrupts && len(m.protected) > 0 && !job.Spec.OverridesProtection, "the node has a protected pod"},
		{(disrupts || parked(job)) && f.otherControlPlaneIsOut(m), "another control-plane node is out"},
		{len(job.Spec.ApprovedBy) == 0 && f.isSuspended(job.Spec.Operation), "the operation is suspended"},
		{slices.ContainsFunc(job.Spec.Steps, func(s v1beta1.Step) bool { return s.Action == v1beta1.ActionScript && s.Script != f.setup.script }), "its script has changed"},
		{has(job, v1beta1.ActionReboot) && has(job, v1beta1.ActionDrain) == m.faults[silent], "it must drain just where pods can stop"},
	} {
		f.require(!guard.broken, "%s (%s) goes on, although %s", job.Name, job.Spec.Operation, guard.why)
	}
	f.checkStillApproved(job)
}

// checkSend holds promise 2.
func (f *fleet) checkSend(m *machine, job *v1beta1.NodeJob) {
	f.require(!slices.Contains(m.sent[job.Spec.Problem], job.Spec.Operation), "%s runs twice for one spell of %s", job.Spec.Operation, job.Spec.Problem)
	f.require(m.annotations[v1beta1.AnnotationScaleDownDisabled] != "", "%s is sent while the autoscaler may remove the node", job.Name)
	m.sent[job.Spec.Problem] = append(m.sent[job.Spec.Problem], job.Spec.Operation)
}

func (f *fleet) count(match func(*v1beta1.NodeJob) bool) int {
	n := 0
	for _, job := range f.jobs {
		if match(job) {
			n++
		}
	}
	return n
}

// others counts the nodes besides m that are near it, and have such a job.
func (f *fleet) others(m *machine, near func(*machine) bool, match func(*v1beta1.NodeJob) bool) int {
	return len(slices.DeleteFunc(slices.Clone(f.nodes), func(other *machine) bool {
		return other == m || !near(other) || !slices.ContainsFunc(f.jobsOf(other), match)
	}))
}

func isShield(job *v1beta1.NodeJob) bool { return job.Spec.RequestedBy == "protected-pods" }

func disrupting(job *v1beta1.NodeJob) bool {
	mayBeAtWork := job.Status.Phase == v1beta1.PhaseUnknown && job.Status.Outcome == ""
	return job.Spec.Risk != v1beta1.RiskLow && (!job.Status.Phase.Finished() || mayBeAtWork)
}

func parked(job *v1beta1.NodeJob) bool {
	s := &job.Status
	return (job.Spec.Operation == "cordon" || job.Spec.Operation == "drain") && s.Outcome == "" && s.Reason == "" && s.Phase != v1beta1.PhaseCancelled
}

func (f *fleet) checkRoom(m *machine, job *v1beta1.NodeJob) {
	s, inPool := &f.setup, func(other *machine) bool { return other.pool == m.pool }
	open := func(j *v1beta1.NodeJob) bool { return !j.Status.Phase.Finished() }
	f.require(f.count(func(j *v1beta1.NodeJob) bool { return j.Name == job.Name || j.Spec.NodeUID == m.uid && open(j) }) == 0, "%s is a second job, or its name is taken", job.Name)
	f.require(!disrupting(job) || f.others(m, inPool, disrupting) < s.disrupted, "%s disrupts one node too many", job.Name)
	f.require(!parked(job) || f.others(m, inPool, parked) < s.parked, "%s parks one node too many", job.Name)
	f.require(f.count(func(j *v1beta1.NodeJob) bool { return open(j) && j.Spec.NodeName != m.name }) < s.jobs, "%s is one job too many at once", job.Name)
	f.require(f.count(func(j *v1beta1.NodeJob) bool { return !f.hasPassed(time.Hour, j.CreationTimestamp.Time) }) < s.hourly, "%s is one job too many in an hour", job.Name)
}

func (f *fleet) checkAttempts(m *machine, job *v1beta1.NodeJob) {
	if job.Spec.Operation == "cordon" || job.Spec.Operation == "force-reboot" {
		return
	}
	attempt := func(j *v1beta1.NodeJob) bool {
		return j.Spec.NodeUID == m.uid && j.Spec.Operation != "cordon" && len(j.Status.Steps) > 0 && !f.hasPassed(24*time.Hour, j.CreationTimestamp.Time)
	}
	ofFault := f.count(func(j *v1beta1.NodeJob) bool { return attempt(j) && j.Spec.Problem == job.Spec.Problem })
	f.require(ofFault < f.setup.attempts && f.count(attempt) < f.setup.attemptsPerNode, "%s is one attempt too many", job.Name)
}

func (f *fleet) inStorm(m *machine) bool {
	var sick, inZone, inPool int
	for _, other := range f.nodes {
		if len(other.faults) == 0 || other.taint != "" || !f.hasPassed(timing.JoinGrace, other.createdAt) {
			continue
		}
		if sick++; other.zone == m.zone {
			inZone++
		}
		if other.pool == m.pool {
			inPool++
		}
	}
	return sick > f.setup.sick || inZone > f.setup.sickInZone || inPool > f.setup.sickInPool
}

// otherControlPlaneIsOut lets a node that is down itself be repaired while another is, since that loses nothing.
func (f *fleet) otherControlPlaneIsOut(m *machine) bool {
	return m.controlPlane && slices.ContainsFunc(f.nodes, func(other *machine) bool {
		return other != m && other.controlPlane && (other.faults[silent] && !m.faults[silent] ||
			slices.ContainsFunc(f.jobsOf(other), func(j *v1beta1.NodeJob) bool { return disrupting(j) || parked(j) }))
	})
}

func (f *fleet) isSuspended(operation string) bool {
	failed := map[string]bool{}
	var lastCure time.Time
	for _, job := range f.jobs {
		switch at := job.CreationTimestamp.Time; {
		case job.Spec.Operation != operation || !wasSent(job):
		case job.Status.Outcome == v1beta1.OutcomeCured:
			clear(failed)
			lastCure = at
		case (job.Status.Outlasted || job.Status.Phase == v1beta1.PhaseFailed) && at.After(lastCure) && !f.hasPassed(24*time.Hour, at):
			failed[job.Spec.NodeName] = true
		}
	}
	return len(failed) >= f.setup.failedNodes
}

// checkTheirMarks and checkNothingIsLeft hold promise 6.
func (f *fleet) checkTheirMarks(m *machine) {
	f.require(!m.theirCordon || m.cordoned, "a person's cordon of %s was lifted", m.name)
	f.require(!m.theirPin || m.annotations[v1beta1.AnnotationScaleDownDisabled] != "", "a person's annotation of %s was removed", m.name)
}

func (f *fleet) checkNothingIsLeft() {
	for _, m := range f.nodes {
		left := maps.Clone(m.annotations)
		if delete(left, v1beta1.LabelExclude); m.theirPin {
			delete(left, v1beta1.AnnotationScaleDownDisabled)
		}
		f.require(len(left) == 0 && m.mark == "" && m.cordoned == m.theirCordon, "%s is left with %v, cordoned = %v by %q", m.name, left, m.cordoned, m.mark)
		f.require(!m.inc.Active(), "%s is well, and its incident goes on: %+v", m.name, m.inc.Problems)
	}
	for _, job := range f.jobs {
		f.require(job.Status.Phase.Finished() && job.Status.Outcome != "", "%s is left open: %+v", job.Name, job.Status)
	}
}
