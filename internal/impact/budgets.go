package impact

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// budget is a PodDisruptionBudget with the pods here that it covers.
type budget struct {
	*policyv1.PodDisruptionBudget
	here []*hit
}

// budgets says which would hold up the drain or, where there is none, what each would have allowed.
func (a *assessment) budgets() []finding {
	covering := a.coveringBudgets()
	if a.Plan.Evicts {
		return a.obstacles(covering)
	}
	// The budgets that are overdrawn the most come first.
	slices.SortStableFunc(covering, func(x, y budget) int { return cmp.Compare(x.spare(), y.spare()) })
	var findings []finding
	for _, b := range covering {
		findings = append(findings, finding{subject: nameOf(b), text: fmt.Sprintf("budget allows %d; %s", b.allowed(), b.elsewhere())})
		for _, h := range b.here {
			h.note(slight, fmt.Sprintf("budget %s allows %d", short(b.Name), b.allowed()))
		}
	}
	return findings
}

func (a *assessment) coveringBudgets() []budget {
	var covering []budget
	tenants := a.tenants(func(*hit) bool { return true })
	for i := range a.Budgets {
		b := budget{PodDisruptionBudget: &a.Budgets[i]}
		// As in an eviction, no selector or a bad one matches no pod, and an empty one the whole namespace.
		selector, err := metav1.LabelSelectorAsSelector(b.Spec.Selector)
		if err != nil {
			continue
		}
		for _, h := range tenants {
			if h.Namespace == b.Namespace && selector.Matches(labels.Set(h.Labels)) {
				b.here = append(b.here, h)
			}
		}
		if len(b.here) > 0 {
			covering = append(covering, b)
		}
	}
	slices.SortFunc(covering, func(x, y budget) int { return cmp.Compare(nameOf(x), nameOf(y)) })
	return covering
}

// obstacles foresees the API server's answers to the evictions. What blocks comes before what only slows.
func (a *assessment) obstacles(covering []budget) []finding {
	blocks := a.overlaps(covering)
	var slows []finding
	for _, b := range covering {
		charged := slices.DeleteFunc(slices.Clone(b.here), func(h *hit) bool { return !b.charges(h.Pod) })
		if len(charged) <= b.allowed() {
			continue
		}
		verb := "slows"
		if b.allowed() == 0 {
			verb = "blocks"
			a.stake(holdsUp, "the budget "+short(nameOf(b))+" blocks the drain")
			blocks = append(blocks, finding{subject: nameOf(b), text: "budget allows 0, so it blocks the drain; " + b.elsewhere()})
		} else {
			text := fmt.Sprintf("budget allows %d of the %d here, so the drain waits for replacements; %s", b.allowed(), len(charged), b.elsewhere())
			slows = append(slows, finding{subject: nameOf(b), text: text})
		}
		for _, h := range charged {
			h.note(holdsUp, "budget "+short(b.Name)+" "+verb+" the drain")
		}
	}
	return slices.Concat(blocks, slows)
}

// overlaps finds the pods under several budgets, whose eviction is refused whatever the budgets allow.
func (a *assessment) overlaps(covering []budget) []finding {
	over := map[*hit]int{}
	for _, b := range covering {
		for _, h := range b.here {
			over[h]++
		}
	}
	var findings []finding
	for _, h := range a.tenants(func(h *hit) bool { return over[h] > 1 && meetsBudgets(h.Pod) }) {
		text := fmt.Sprintf("under %d budgets, so it cannot be evicted and blocks the drain", over[h])
		a.stake(holdsUp, short(nameOf(h))+" blocks the drain")
		h.note(holdsUp, text)
		findings = append(findings, finding{subject: nameOf(h), text: text})
	}
	return findings
}

// meetsBudgets reports whether the pod's eviction is checked against budgets at all.
func meetsBudgets(pod *corev1.Pod) bool {
	return pod.Status.Phase != corev1.PodPending && !isTerminating(pod)
}

// charges reports whether evicting the pod takes one of the allowed disruptions.
func (b budget) charges(pod *corev1.Pod) bool {
	if !meetsBudgets(pod) {
		return false
	}
	policy := b.Spec.UnhealthyPodEvictionPolicy
	alwaysAllows := policy != nil && *policy == policyv1.AlwaysAllow
	isMet := b.Status.DesiredHealthy > 0 && b.Status.CurrentHealthy >= b.Status.DesiredHealthy
	return isReady(pod) || (!alwaysAllows && !isMet)
}

// allowed is zero until the disruption controller has seen the budget's latest change.
func (b budget) allowed() int {
	if b.Status.ObservedGeneration < b.Generation {
		return 0
	}
	return int(b.Status.DisruptionsAllowed)
}

// spare is how many ready pods more than it needs the budget has without this node.
func (b budget) spare() int { return b.readyElsewhere() - int(b.Status.DesiredHealthy) }

func (b budget) readyElsewhere() int {
	return readyElsewhere(b.here, int(b.Status.ExpectedPods), int(b.Status.CurrentHealthy))
}

func (b budget) elsewhere() string {
	return fmt.Sprintf("%d of %d ready elsewhere", b.readyElsewhere(), max(int(b.Status.ExpectedPods), len(b.here)))
}
