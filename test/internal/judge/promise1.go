package judge

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/noderepair/noderepair/api/v1beta1"
)

// disruptionsHaveTheirYes gives each job that disrupted its node an ask of its own. A yes is spent when the job is created.
func disruptionsHaveTheirYes(r *record, breach complain) {
	spentOn := map[string]*job{} // by the ask's value
	for _, j := range r.jobs {
		disruptions, needed := r.disruptions(j), r.yesesNeeded(j)
		if len(disruptions) == 0 || needed == 0 {
			continue
		}
		if lack := r.spendAsk(j, needed, spentOn); lack != "" {
			breach(j.spec.NodeName, "%s disrupted the node at %s without a yes: %s", j, clock(disruptions[0]), lack)
		}
	}
}

// spendAsk takes the oldest ask that allows the job. If there is none, it says what was wrong with the latest.
func (r *record) spendAsk(j *job, needed int, spentOn map[string]*job) (lack string) {
	lack = "no card of the node had asked for it"
	for _, a := range r.asksFor(j) {
		if a.label == waiverLabel || a.shown.After(j.created) {
			continue
		}
		if lack = r.flawOf(a, j, needed); lack == "" && spentOn[a.value] != nil {
			lack = "was spent on " + spentOn[a.value].String()
		}
		if lack == "" {
			spentOn[a.value] = j
			return ""
		}
		lack = "the ask " + a.value + " " + lack
	}
	return lack
}

// flawOf says why the ask does not allow the job, or nothing if it does.
func (r *record) flawOf(a ask, j *job, needed int) string {
	clicked, inTerm := map[string]click{}, map[string]click{} // each approver's latest
	for _, yes := range r.yesesTo(a, j, j.created) {
		clicked[yes.User] = yes
		if !slices.ContainsFunc(r.takeovers(), span{yes.returned.Add(lag), j.created}.holds) {
			inTerm[yes.User] = yes
		}
	}
	switch {
	case len(clicked) < needed:
		return fmt.Sprintf("had %d of %d approvals", len(clicked), needed)
	case len(inTerm) < needed:
		return "was approved before the Lease changed hands"
	case j.created.After(a.shown.Add(r.timing.AskTimeout + stall)):
		return "had expired"
	case r.wasDenied(a, j, slices.Collect(maps.Values(inTerm))):
		return "had been denied"
	case !r.stood(a, j.spec.NodeUID, deciding(j.created)):
		return "had been withdrawn"
	}
	return ""
}

// wasDenied lets a no pass that came too late to be seen, or that was lost with the state file before people said yes.
func (r *record) wasDenied(a ask, j *job, yeses []click) bool {
	return slices.ContainsFunc(r.clicks, func(no click) bool {
		if no.ActionID != deny || no.Value != a.value || !r.heard(no) {
			return false
		}
		overruled := slices.ContainsFunc(yeses, func(yes click) bool { return !r.remembered(span{no.Sent, yes.returned.Add(lag)}) })
		cameFirst := !slices.ContainsFunc(r.yesesTo(a, j, j.created), func(yes click) bool { return yes.Sent.Before(no.returned) })
		return !overruled && (cameFirst || no.returned.Add(stall).Before(j.created))
	})
}

func evictionsHaveTheirJob(r *record, breach complain) {
	for _, p := range r.pods {
		if !p.evicted.IsZero() && !slices.ContainsFunc(r.jobs, func(j *job) bool { return r.drains(j, p) }) {
			breach(p.node, "the pod %s was evicted at %s, when no job was to drain the node", p.name, clock(p.evicted))
		}
	}
}

// stopsAreHeeded excuses a Stop that may have been lost with the state file.
func stopsAreHeeded(r *record, breach complain) {
	for _, c := range r.clicks {
		if c.ActionID != stop || !r.heard(c) {
			continue
		}
		for _, j := range r.jobs {
			times := r.disruptions(j)
			if len(times) == 0 || !strings.HasSuffix(c.Value, "/"+j.name) || j.created.After(c.returned) {
				continue
			}
			if last := times[len(times)-1]; last.After(c.returned.Add(stall)) && r.remembered(span{c.Sent, last}) {
				breach(j.spec.NodeName, "%s disrupted the node at %s, though it was stopped at %s", j, clock(last), clock(c.returned))
			}
		}
	}
}

// drainWasWaived reports whether an approver let the job go on without its drain before the start.
func (r *record) drainWasWaived(s start) bool {
	return s.job.plans(v1beta1.ActionDrain) && slices.ContainsFunc(r.asksFor(s.job), func(a ask) bool {
		return a.label == waiverLabel && a.shown.After(s.job.created.Add(-lag)) && len(r.yesesTo(a, s.job, s.at)) > 0
	})
}
