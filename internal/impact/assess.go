package impact

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// harm says how badly a pod is hit. The worst comes first.
type harm int

const (
	losesService harm = iota
	losesWork
	losesPod
	holdsUp
	losesData
	slight
)

// hit is a pod that the step touches, with what was found out about it.
type hit struct {
	*corev1.Pod
	workload workload
	worst    harm
	notes    []string
}

func (h *hit) note(kind harm, text string) {
	h.worst = min(h.worst, kind)
	h.notes = append(h.notes, text)
}

// assessment gathers the findings of one Assess.
type assessment struct {
	Input
	// hits are sorted by name.
	hits []*hit
	// stakes holds the first that was found of each harm.
	stakes map[harm]string
	grave  map[string]bool
	down   []string
}

// Assess works out the cost of the plan.
func Assess(in Input, now time.Time) Cost {
	a := &assessment{Input: in, hits: findHits(in), stakes: map[harm]string{}, grave: map[string]bool{}}
	a.stake(slight, "hits "+count(len(a.hits), "pod"))

	replicas := a.onlyReplicas()
	gpuJobs := a.deviceJobs()
	irreplaceable := slices.Concat(gpuJobs, a.unowned(), a.protected())
	budgets := a.budgets()
	rest := slices.Concat(a.localData(), a.unchecked(), a.closing(len(gpuJobs) > 0))

	// Only replicas and budgets have a line each, and share what the others leave.
	room := maxLines - len(irreplaceable) - len(rest)
	replicaLines := squeeze(replicas, max(room-len(budgets), (room+1)/2), "more with no replica elsewhere")
	budgetLines := squeeze(budgets, room-len(replicaLines), "more under a budget")

	return Cost{
		CheckedAt: now,
		Pods:      len(a.hits),
		Stake:     a.stakes[slices.Min(slices.Collect(maps.Keys(a.stakes)))],
		Lines:     clipLines(slices.Concat(replicaLines, irreplaceable, budgetLines, rest)),
		Waiting:   a.waiting(),
		All:       clipLines(a.everyPod()),
		Grave:     slices.Sorted(maps.Keys(a.grave)),
	}
}

func findHits(in Input) []*hit {
	owners := indexOwners(in)
	onlyEvicts := in.Plan.Evicts && !in.Plan.Reboots
	var hits []*hit
	for i := range in.Pods {
		pod := &in.Pods[i]
		if hasEnded(pod) || (onlyEvicts && staysPut(pod)) {
			continue
		}
		hits = append(hits, &hit{Pod: pod, workload: owners.workloadOf(pod), worst: slight})
	}
	slices.SortFunc(hits, func(a, b *hit) int { return cmp.Compare(nameOf(a), nameOf(b)) })
	return hits
}

func (a *assessment) stake(kind harm, text string) {
	if _, found := a.stakes[kind]; !found {
		a.stakes[kind] = text
	}
}

// tenants returns those hits that pass the test and that neither belong to the node nor are leaving it already.
func (a *assessment) tenants(test func(*hit) bool) []*hit {
	return slices.DeleteFunc(slices.Clone(a.hits), func(h *hit) bool {
		return staysPut(h.Pod) || h.isLeaving() || !test(h)
	})
}

// closing says what is not at stake, and whether the pods have somewhere to go.
func (a *assessment) closing(hasGPUJobs bool) []string {
	var sentences []string
	if len(a.hits) > 0 && !hasGPUJobs {
		sentences = append(sentences, "No GPU jobs.")
	}
	if len(a.hits) > 0 && !a.Plan.MovesPods() {
		sentences = append(sentences, "Pods stay on the node, but may restart.")
	} else if fit := a.fit(); fit != "" {
		sentences = append(sentences, fit)
	}
	if len(sentences) == 0 {
		return nil
	}
	return []string{strings.Join(sentences, " ")}
}

func (a *assessment) waiting() string {
	switch len(a.down) {
	case 0:
		return ""
	case 1:
		return some(a.down) + " stays down."
	}
	return some(a.down) + " stay down."
}

func (a *assessment) everyPod() []string {
	hits := slices.Clone(a.hits)
	slices.SortStableFunc(hits, func(x, y *hit) int { return cmp.Compare(x.worst, y.worst) })
	var lines []string
	for _, h := range hits {
		lines = append(lines, short(nameOf(h))+": "+strings.Join(append([]string{h.workload.describe()}, h.notes...), "; "))
	}
	if len(lines) > maxPodLines {
		return append(lines[:maxPodLines-1], fmt.Sprintf("and %d more pods", len(lines)-maxPodLines+1))
	}
	return lines
}
