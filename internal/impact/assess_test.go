package impact_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/internal/impact"
)

var now = time.Date(2026, 3, 2, 3, 16, 0, 0, time.UTC)

const allFit = "No GPU jobs. Estimate from 1 of 40 usable nodes: the pods' requests fit."

func TestAssessRebootWithoutDrain(t *testing.T) {
	got := impact.Assess(input(rebootOnly,
		statefulSet("orders-db", 1, 0), deployment("cart", 3, 3, 2), budget("cart", 2, 2, 3),
		pods(
			pod("agent-x", ofDaemonSet, hostPath), pod("done", finished), pod("etcd", mirror),
			pod("cart-1", ofDeployment("cart"), unready, emptyDir, emptyDir),
			pod("orders-db-0", ofStatefulSet("orders-db"), unready, disk),
		)), now)
	want := impact.Cost{
		CheckedAt: now, Pods: 4, Stake: "orders-db-0 is down", Waiting: "orders-db stays down.",
		Lines: []string{
			"shop/orders-db-0: the only replica, disk stays attached",
			"shop/cart: budget allows 0; 2 of 3 ready elsewhere",
			"Local data: 2 emptyDirs may be lost; 1 disk will stay attached",
			allFit,
		},
		All: []string{
			"shop/orders-db-0: StatefulSet, 0 of 1 ready; the only replica; 1 disk will stay attached",
			"shop/cart-1: Deployment, 2 of 3 ready; budget cart allows 0; 2 emptyDirs may be lost",
			"shop/agent-x: DaemonSet",
			"shop/etcd: static pod",
		},
		Grave: []string{"every replica of shop/orders-db"},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestAssess(t *testing.T) {
	type lines = []string
	web := func(name string, options ...podOption) corev1.Pod {
		return pod(name, append(options, ofDeployment("web"))...)
	}
	webIsGrave := lines{"every replica of shop/web"}
	for _, test := range []struct {
		name string
		in   impact.Input
		want impact.Cost
	}{
		{"a drain does not hit the node's own pods", input(drain, pods(pod("a", ofDaemonSet, withGPU), pod("b", mirror))),
			impact.Cost{Stake: "hits no pods"}},
		{"a reboot does", input(drainAndReboot, pods(pod("a", ofDaemonSet, withGPU), pod("b", mirror))),
			impact.Cost{Pods: 2, Stake: "hits 2 pods", Lines: lines{"No GPU jobs."}}},
		{"one replica of several", input(drain, deployment("web", 2, 2, 2), pods(web("web-1"))),
			impact.Cost{Pods: 1, Stake: "hits 1 pod", Lines: lines{allFit}}},
		{"one of a StatefulSet's", input(drain, statefulSet("db", 3, 3), pods(pod("db-0", ofStatefulSet("db")))),
			impact.Cost{Pods: 1, Stake: "hits 1 pod", Lines: lines{allFit}}},
		{"the only replica", input(drain, deployment("web", 1, 1, 1), pods(web("web-1", disk))),
			impact.Cost{Pods: 1, Stake: "hits the only replica of shop/web", Lines: lines{"shop/web: the only replica", allFit}, Grave: webIsGrave}},
		{"the only replica in a rollout", input(drain, deployment("web", 1, 2, 2), pods(web("web-1"))),
			impact.Cost{
				Pods: 1, Stake: "hits the only replica of shop/web", Grave: webIsGrave,
				Lines: lines{"shop/web: the only replica, but a rollout has 1 ready elsewhere", allFit},
			}},
		{"a status that still counts the failed pod", input(drain, deployment("web", 1, 1, 1), pods(web("web-1", unready))),
			impact.Cost{Pods: 1, Stake: "web is down", Waiting: "web stays down.", Lines: lines{"shop/web: the only replica", allFit}, Grave: webIsGrave}},
		{"all replicas here", input(drain, deployment("web", 2, 2, 2), pods(web("web-1"), web("web-2"))),
			impact.Cost{Pods: 2, Stake: "hits all 2 replicas of shop/web", Lines: lines{"shop/web: all 2 replicas are on this node", allFit}, Grave: webIsGrave}},
		{"others that are not ready just now are not grave", input(drain, deployment("web", 3, 3, 1), pods(web("web-1"))),
			impact.Cost{Pods: 1, Stake: "hits every ready replica of shop/web", Lines: lines{"shop/web: 1 of 3 replicas here, none ready elsewhere", allFit}}},
		{"of terminating pods, only a StatefulSet's is not replaced", input(drain, deployment("web", 1, 1, 1), statefulSet("db", 1, 0),
			pods(web("web-1", terminating), pod("db-0", ofStatefulSet("db"), terminating))),
			impact.Cost{
				Pods: 2, Stake: "db-0 is down", Waiting: "db stays down.",
				Lines: lines{"shop/db-0: the only replica", allFit}, Grave: lines{"every replica of shop/db"},
			}},
		{"a ReplicaSet on its own", input(drain, replicaSet("web", nil), pods(web("web-1"))),
			impact.Cost{
				Pods: 1, Stake: "hits the only replica of shop/web-abc",
				Lines: lines{"shop/web-abc: the only replica", allFit}, Grave: lines{"every replica of shop/web-abc"},
			}},
		{"unknown controllers", input(drain, statefulSet("db", 1, 1), replicaSet("web", controller("argoproj.io/v1alpha1", "Rollout", "web")),
			pods(web("web-1"), pod("db-0", ownedBy("apps.kruise.io/v1beta1", "StatefulSet", "db")))),
			impact.Cost{Pods: 2, Stake: "hits 2 pods", Lines: lines{"Replicas not checked for 2 pods, owned by Rollout and StatefulSet", allFit}}},
		{"no controller", input(drain, pods(pod("debug", emptyDir, hostPath))),
			impact.Cost{
				Pods: 1, Stake: "hits shop/debug, which has no controller", Grave: lines{"a pod with no controller in shop"},
				Lines: lines{"No controller, so gone for good: shop/debug", "Local data: 1 emptyDir will be lost; 1 hostPath will be left behind", "No GPU jobs."},
			}},
		{"a protected GPU job", input(drain, pods(pod("train", ofJob, withGPU, annotated(v1beta1.AnnotationProtected, "true")))),
			impact.Cost{
				Pods: 1, Stake: "hits the GPU or device job shop/train", Grave: lines{"a GPU or device job in shop"},
				Lines: lines{
					"GPU or device jobs, whose unsaved work is lost: shop/train", "Protected, and still running: shop/train",
					"Estimate from 1 of 40 usable nodes: the pods' requests fit.",
				},
			}},
		{"a restart in place keeps local data", input(inPlace, pods(pod("a", ofJob, emptyDir, disk))),
			impact.Cost{Pods: 1, Stake: "hits 1 pod", Lines: lines{"No GPU jobs. Pods stay on the node, but may restart."}}},
	} {
		t.Run(test.name, func(t *testing.T) {
			got := impact.Assess(test.in, now)
			if diff := cmp.Diff(test.want, got, cmpopts.IgnoreFields(got, "CheckedAt", "All")); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func TestBudgetsInADrain(t *testing.T) {
	type pdb = policyv1.PodDisruptionBudget
	cart := func(options ...podOption) part { return pods(pod("cart-1", append(options, ofJob)...)) }
	selectsAll := func(b *pdb) { b.Spec.Selector = &metav1.LabelSelector{} }
	alwaysAllow := func(b *pdb) { b.Spec.UnhealthyPodEvictionPolicy = new(policyv1.AlwaysAllow) }
	const blocks = "shop/cart: budget allows 0, so it blocks the drain; 2 of 3 ready elsewhere"
	for _, test := range []struct {
		name  string
		parts []part
		want  string
	}{
		{"has room", []part{cart(), budget("cart", 2, 3, 3)}, ""},
		{"has none", []part{cart(), budget("cart", 3, 3, 3)}, blocks},
		{"not yet seen by its controller", []part{cart(), budget("cart", 2, 3, 3, func(b *pdb) { b.Generation = 1 })}, blocks},
		{"room for one of two", []part{cart(), pods(pod("cart-2", ofJob)), budget("cart", 2, 3, 3)},
			"shop/cart: budget allows 1 of the 2 here, so the drain waits for replacements; 1 of 3 ready elsewhere"},
		{"an unready pod leaves a budget that is met", []part{cart(unready), budget("cart", 2, 2, 3)}, ""},
		{"but not one that is short", []part{cart(unready), budget("cart", 3, 2, 3)}, blocks},
		{"unless it always may", []part{cart(unready), budget("cart", 3, 2, 3, alwaysAllow)}, ""},
		{"which frees no ready pod", []part{cart(), budget("cart", 3, 3, 3, alwaysAllow)}, blocks},
		{"a pending pod", []part{cart(pending), budget("cart", 3, 2, 3), budget("all", 3, 2, 3, selectsAll)}, ""},
		{"a terminating pod", []part{cart(terminating), budget("cart", 3, 2, 3)}, ""},
		{"a DaemonSet's pod", []part{pods(pod("cart-1", ofDaemonSet), pod("a", ofJob)), budget("cart", 3, 3, 3)}, ""},
		{"no selector", []part{cart(), budget("cart", 3, 3, 3, func(b *pdb) { b.Spec.Selector = nil })}, ""},
		{"an empty selector", []part{pods(pod("a", ofJob)), budget("cart", 3, 3, 3, selectsAll)}, blocks},
		{"another namespace", []part{cart(), budget("cart", 3, 3, 3, func(b *pdb) { b.Namespace = "ml" })}, ""},
		{"two budgets with room", []part{cart(), budget("cart", 1, 3, 3), budget("all", 1, 3, 3, selectsAll)},
			"shop/cart-1: under 2 budgets, so it cannot be evicted and blocks the drain"},
	} {
		t.Run(test.name, func(t *testing.T) {
			cost := impact.Assess(input(drainAndReboot, test.parts...), now)
			if got := strings.Join(cost.Lines[:len(cost.Lines)-1], "\n"); got != test.want {
				t.Errorf("got %q, want %q", got, test.want)
			}
			if strings.Contains(cost.Stake, "blocks") != strings.Contains(test.want, "blocks") {
				t.Errorf("the stake is %q", cost.Stake)
			}
		})
	}
}

// crowded has pods with the longest names, and every kind of finding many times.
func crowded(plan impact.Plan, count int) impact.Input {
	in := input(plan, func(in *impact.Input) { in.Sample[0].Node = node("full", "pods=0") })
	for i := range count {
		name := fmt.Sprintf("%s%03d", strings.Repeat("n", 248), i)
		owner := []podOption{ofStatefulSet(name), ownedBy("example.com/v1", strings.Repeat("é", 100), name), unready}[i%3]
		pods(pod(name+"-0", owner, unready, withGPU, emptyDir, hostPath, disk, annotated(v1beta1.AnnotationProtected, "true")))(&in)
		statefulSet(name, 1, 0)(&in)
		// A label's value is shorter than a name.
		app := map[string]string{"app": fmt.Sprint(i)}
		in.Pods[i].Labels = app
		budget(name, 1, 0, 1, func(b *policyv1.PodDisruptionBudget) { b.Spec.Selector.MatchLabels = app })(&in)
	}
	return in
}

func TestACrowdedNodeFitsTheCard(t *testing.T) {
	for _, test := range []struct {
		plan impact.Plan
		pods int
	}{{drain, 250}, {drainAndReboot, 250}, {rebootOnly, 250}, {inPlace, 250}, {rebootOnly, 320}} {
		t.Run(fmt.Sprintf("%+v", test), func(t *testing.T) {
			in := crowded(test.plan, test.pods)
			cost := impact.Assess(in, now)
			if cost.Pods != test.pods || len(cost.Lines) != 10 || len(cost.All) != min(test.pods, 300) {
				t.Errorf("%d pods, %d lines and %d details", cost.Pods, len(cost.Lines), len(cost.All))
			}
			checkLines(t, cost)

			slices.Reverse(in.Pods)
			slices.Reverse(in.Budgets)
			if diff := cmp.Diff(cost, impact.Assess(in, now)); diff != "" {
				t.Errorf("the order of the input matters:\n%s", diff)
			}
		})
	}
}

// checkLines wants every line short, and no kind of finding crowded out by another.
func checkLines(t *testing.T, cost impact.Cost) {
	t.Helper()
	for _, line := range slices.Concat(cost.Lines, cost.All, []string{cost.Stake, cost.Waiting}) {
		if len(line) >= 200 || !utf8.ValidString(line) {
			t.Fatalf("a line of %d bytes: %q", len(line), line)
		}
	}
	card := strings.Join(cost.Lines, "\n")
	for _, kept := range []string{"the only replica", "more with no replica", "GPU", "No controller", "Protected", "budget allows", "more under a budget"} {
		if !strings.Contains(card, kept) {
			t.Errorf("%q was crowded out of:\n%s", kept, card)
		}
	}
}
