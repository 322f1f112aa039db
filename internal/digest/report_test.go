package digest

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/approvals"
	"github.com/noderepair/noderepair/internal/incident"
	"github.com/noderepair/noderepair/internal/policy"
	"github.com/noderepair/noderepair/internal/store"
)

// fault stores an incident that began that long ago. One that has ended took that many minutes.
func (w *world) fault(node int, title string, state incident.State, ago time.Duration, minutes int, edits ...func(*incident.Incident)) {
	began := w.clock.Add(-ago)
	p := incident.Problem{Key: title, Title: title, State: state, FirstSeen: began}
	if state.Ended() {
		p.ClearSince = began.Add(time.Duration(minutes) * time.Minute)
		p.EndedAt = p.ClearSince.Add(10 * time.Minute)
	}
	inc := incident.Incident{
		ID: fmt.Sprint(node, "-", int(ago.Hours())), Node: *incident.Identify(w.nodes[node], w.clock), OpenedAt: began, Problems: []incident.Problem{p},
	}
	for _, edit := range edits {
		edit(&inc)
	}
	must(w.t, w.Store.SaveIncident(inc, 0))
}

func job(operation string, phase v1beta1.Phase, approvers ...approvals.Person) func(*incident.Incident) {
	return func(inc *incident.Incident) {
		run := incident.Run{Problem: inc.Problems[0].Key, Operation: operation, Phase: phase, ApprovedBy: approvers, FinishedAt: inc.OpenedAt.Add(time.Minute)}
		if inc.State() == incident.Healed && phase == v1beta1.PhaseSucceeded {
			run.Outcome = v1beta1.OutcomeCured
		}
		inc.Runs = append(inc.Runs, run)
	}
}

func waits(reason, text string) func(*incident.Incident) {
	return func(inc *incident.Incident) { inc.Problems[0].Wait = policy.Wait{Reason: reason, Text: text} }
}

func observes(inc *incident.Incident) { inc.Problems[0].WouldRun = "restart-kubelet" }

func (w *world) preview() string {
	page, err := w.Preview(w.t.Context())
	must(w.t, err)
	return plain(page)
}

func TestBusyDay(t *testing.T) {
	const hour, succeeded = time.Hour, v1beta1.PhaseSucceeded
	w, ann := newWorld(t), approvals.Person{ID: "U0ANN", Name: "ann"}
	w.fault(0, "disk full", incident.Healed, 5*hour, 2, job("prune-images", succeeded))
	w.fault(1, "disk full", incident.Healed, 6*hour, 4, job("prune-images", v1beta1.PhaseFailed), job("vacuum-logs", succeeded))
	w.fault(2, "disk full", incident.Healed, 7*hour, 8, job("reboot", succeeded, ann))
	w.fault(3, "kubelet unhealthy", incident.Recovered, 8*hour, 6, observes)
	w.fault(4, "kubelet unhealthy", incident.Recovered, 9*hour, 30, observes)
	w.fault(5, "PLEG", incident.Healed, 100*hour, 60, job("restart-runtime", succeeded))
	w.fault(5, "PLEG", incident.Healed, 30*hour, 9, job("restart-runtime", succeeded))
	w.fault(5, "PLEG", incident.NeedsHuman, 4*hour, 0, waits("unknown", "The bot has stopped."),
		job("restart-runtime", v1beta1.PhaseUnknown), job("reboot", v1beta1.PhaseCancelled))
	w.fault(6, "GPU fault", incident.Held, 50*hour, 0, waits(incident.ReasonProtected, "Waiting for ml/train."))
	w.fault(7, "deadlock", incident.AwaitingApproval, hour/2, 0, waits("approval", "Needs 1 approval."))
	must(t, w.Store.SaveDelivery("5-4", store.Delivery{Link: "https://card"}))

	w.nodes[6].Spec.Unschedulable, w.nodes[6].Annotations["nodes.alibabacloud.com/cordoned-by"] = true, "job"
	w.nodes[7].Spec.Unschedulable = true
	w.nodes[8].Annotations[v1beta1.AnnotationTakenBy] = policy.Signature(ann)
	w.nodes[0].Annotations[v1beta1.AnnotationSnoozedUntil] = "2026-03-03T10:00:00Z"
	w.nodes[1].Annotations[v1beta1.AnnotationSnoozedUntil] = "2026-03-01T10:00:00Z"
	w.nodes[7].Status.Conditions, w.nodes[9].Status.Conditions, w.nodes[9].CreationTimestamp = nil, nil, metav1.NewTime(monday)
	w.pause = policy.Pause{On: true, By: ann, Reason: "upgrade"}
	w.fleet.Uncured = map[string][]string{"restart-ntpd": {"a", "b"}, "reboot": {"a"}}
	for _, o := range []struct {
		what     string
		from, to time.Duration
	}{{"down", 30 * hour, 23 * hour}, {"down", 30 * hour, 23*hour + time.Minute}, {"api", 3 * hour, 2 * hour}, {"api", hour, hour / 2}, {"oos", 40 * hour, 39 * hour}} {
		must(t, w.Store.AddOutage(store.Outage{What: o.what, From: monday.Add(-o.from), To: monday.Add(-o.to)}))
	}

	const want = `3 need you · 8/10 Ready (1 booting)
Digest since Sun 00:00
NEEDS YOU
node-7: deadlock for 30m. Needs 1 approval. [I'll take it]
<https://card|node-5>: PLEG for 4h, 1 repair. The bot has stopped. [I'll take it]
node-6: GPU fault for 2d2h. Waiting for ml/train. [I'll take it]
DONE
8 incidents: 3 healed (2 automatic, 1 approved), 2 recovered alone, 3 open.
Median recovery 6m (9m in the 24h before).
Scripts run as root: 4, 1 failed, 1 unknown.
Reboots, drains and cordons: 1, 0 failed, 0 unknown.
PATTERN
On 3 nodes: disk full. All have pool batch.
node-5: PLEG, 3 times in 7d. Consider replacing it.
STILL IN FORCE
Repairs are paused by ann until someone resumes them (upgrade).
Cordoned by the bot: node-6.
Taken: node-8 (ann).
Snoozed: node-0 until Tue 10:00.
Suspended for failing to cure: restart-ntpd.
OBSERVE ONLY
Would have run restart-kubelet 2 times; all 2 recovered without it.
BOT
Not running for 7h from Sat 18:00.
Blind (API server unreachable) 2 times, 90m in all, last from Sun 23:00.`
	if diff := cmp.Diff(want, w.preview()); diff != "" {
		t.Error(diff)
	}
}

func TestWhatADigestSaysAndLeavesOut(t *testing.T) {
	each := func(state incident.State, reason string, nodes ...int) func(*world) {
		return func(w *world) {
			for _, node := range nodes {
				w.fault(node, "disk full", state, time.Hour, 5, waits(reason, ""))
			}
		}
	}
	for name, tc := range map[string]struct {
		story       func(*world)
		want, never string
	}{
		"a quiet day after a bad week": {func(w *world) {
			for _, ago := range []time.Duration{2 * day, 3 * day, 4 * day} {
				w.fault(0, "PLEG", incident.Healed, ago, 5, job("reboot", v1beta1.PhaseSucceeded))
			}
		}, "all quiet since Sun 00:00 UTC · 10/10 Ready", "\n"},
		"two nodes are no pattern":       {each(incident.Recovered, "", 0, 1), "2 recovered alone", "PATTERN"},
		"nor is what most nodes have":    {each(incident.Recovered, "", 5, 6, 7), "3 recovered alone", "PATTERN"},
		"nor is a spread":                {each(incident.Recovered, "", 0, 1, 2, 7, 8), "5 recovered alone", "PATTERN"},
		"one stray does not hide one":    {each(incident.Recovered, "", 0, 1, 2, 3, 8), "4 have pool batch", "zone"},
		"a long list is cut":             {each(incident.NeedsHuman, "", 0, 1, 2, 3, 4, 5, 6, 7, 8, 9), "And 2 more.\nDONE", "node-9"},
		"a storm is one line":            {each(incident.Held, policy.ReasonStorm, 4, 5, 6), "3 held in a storm", "node-4"},
		"a blind bot does not say quiet": {func(w *world) { w.blindSince = monday.Add(-time.Hour) }, "10/10 Ready when last seen", "quiet"},
		"relapses on one card count": {func(w *world) {
			cured := job("prune-images", v1beta1.PhaseSucceeded)
			w.fault(0, "disk full", incident.Healed, 2*time.Hour, 90, cured, cured, func(inc *incident.Incident) {
				inc.Problems[0].FirstSeen = monday.Add(-time.Hour)
			})
		}, "node-0: disk full, 3 times in 7d", "3 incidents"},
	} {
		w := newWorld(t, "none")
		tc.story(w)
		if got := w.preview(); !strings.Contains(got, tc.want) || strings.Contains(got, tc.never) {
			t.Errorf("%s: want %q and no %q in\n%s", name, tc.want, tc.never, got)
		}
	}
}
