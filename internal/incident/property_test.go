package incident

import (
	"flag"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/approvals"
	"github.com/noderepair/noderepair/internal/policy"
)

func init() {
	// Flags on the command line still win, since they are parsed later.
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.steps", "60")
	_ = flag.Set("rapid.checks", "40")
	_ = flag.Set("rapid.nofailfile", "true")
}

// TestPromisesHoldUnderAnyOrderOfEvents mixes faults, clicks, results, crashes and lost state.
func TestPromisesHoldUnderAnyOrderOfEvents(t *testing.T) {
	disruptions := 0
	rapid.Check(t, func(t *rapid.T) {
		w := newWorld(t)
		t.Repeat(map[string]func(*rapid.T){
			"faults": func(t *rapid.T) {
				w.Faults = rapid.SampledFrom([][]policy.Fault{nil, {drift()}, {stall()}, {stall(), drift()}, {oversized("Ready")}}).Draw(t, "faults")
			},
			"click": func(t *rapid.T) {
				if w.ask() != nil {
					w.vote(rapid.SampledFrom([]string{"U1", "U2", "stranger"}).Draw(t, "user"),
						rapid.SampledFrom([]approvals.Choice{approvals.Approve, approvals.Approve, approvals.Deny, approvals.Renew}).Draw(t, "choice"))
				}
			},
			"result": func(t *rapid.T) {
				w.finishJobs(rapid.SampledFrom([]v1beta1.Phase{v1beta1.PhaseSucceeded, v1beta1.PhaseFailed, v1beta1.PhaseUnknown}).Draw(t, "phase"))
			},
			"time": func(t *rapid.T) {
				w.now = w.now.Add(time.Duration(rapid.IntRange(1, 600).Draw(t, "seconds")) * time.Second)
			},
			"upset": func(t *rapid.T) {
				if rapid.Bool().Draw(t, "wipe") {
					w.inc, w.Votes, w.WatchedSince = Incident{}, nil, w.now
				} else {
					w.Node.BootID += "+"
				}
			},
			"pass":   func(t *rapid.T) { w.pass(rapid.IntRange(afterCommit, whole).Draw(t, "until")) },
			"passes": func(*rapid.T) { w.run() },
			"":       func(*rapid.T) { w.checkJobs() },
		})
		disruptions += len(slices.DeleteFunc(w.sent, func(job v1beta1.NodeJob) bool { return job.Spec.Risk == v1beta1.RiskLow }))
	})
	if disruptions == 0 {
		t.Error("no run reached a disruptive job, so approvals were not tested")
	}
}

func (w *world) checkJobs() {
	busy, tried := 0, map[string]bool{}
	for _, job := range w.Jobs {
		if job.Status.Phase == "" || job.Status.Phase == v1beta1.PhaseCancelled {
			continue
		}
		if !job.Status.Phase.Finished() {
			busy++
		}
		if step := job.Spec.Problem + "/" + job.Spec.Operation; job.Status.Outcome == "" && job.Spec.RequestedBy != probeRequester {
			if tried[step] {
				w.t.Fatalf("%s ran twice in one spell", step)
			}
			tried[step] = true
		}
		approved := slices.ContainsFunc(job.Spec.ApprovedBy, func(by v1beta1.Approver) bool { return slices.Contains(w.Approvals.Approvers, by.ID) })
		if job.Spec.Risk != v1beta1.RiskLow && !approved {
			w.t.Fatalf("%s was accepted without a yes", job.Name)
		}
	}
	if busy > 1 {
		w.t.Fatalf("%d jobs are open on one node", busy)
	}
	for _, p := range w.inc.Problems {
		if p.Wait.Reason == "" || p.Wait.Text == "" {
			w.t.Fatalf("%s is %s for no stated reason", p.Key, p.State)
		}
	}
}
