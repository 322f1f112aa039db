package drain

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/healers/internal/redact"
)

// budgetCause matches every wording of a budget's refusal. The API server names the budget nowhere else.
var budgetCause = regexp.MustCompile(`(?s)^The disruption budget (\S+) (.+?)(?: currently)?\.?$`)

// standing is why a pod is still on the node, worst first.
type standing int

const (
	heldByBudget standing = iota
	refused
	spared
	leaving
)

type obstacle struct {
	v1beta1.Obstacle
	standing standing
}

func worstFirst(a, b obstacle) int {
	return cmp.Or(cmp.Compare(a.standing, b.standing), cmp.Compare(a.Pod, b.Pod))
}

// newObstacle takes a clause that reads on from the pod's name. It may quote a webhook, at any length.
func newObstacle(pod *corev1.Pod, standing standing, clause string) obstacle {
	message := fmt.Sprintf("%s %.400s.", nameOf(pod), strings.TrimSuffix(redact.Text(clause), "."))
	return obstacle{v1beta1.Obstacle{Pod: nameOf(pod), Message: message}, standing}
}

func stopping(pod *corev1.Pod) obstacle { return newObstacle(pod, leaving, "has yet to stop") }

// afterEviction says where the answer to its eviction leaves a pod.
func afterEviction(pod *corev1.Pod, err error, dryRun bool) obstacle {
	switch {
	case err == nil && dryRun:
		return newObstacle(pod, spared, "could be evicted now")
	// A pod that has gone or been replaced counts as leaving until a list shows what is there.
	case err == nil, apierrors.IsNotFound(err), apierrors.IsConflict(err):
		return stopping(pod)
	}
	cause, _ := apierrors.StatusCause(err, policyv1.DisruptionBudgetCause)
	parts := budgetCause.FindStringSubmatch(cause.Message)
	if parts == nil {
		return newObstacle(pod, refused, "cannot be evicted: "+cmp.Or(cause.Message, explain(err)))
	}
	budget, needs := parts[1], strings.Replace(parts[2], "needs 1 healthy pods", "needs 1 healthy pod", 1)
	held := newObstacle(pod, heldByBudget, fmt.Sprintf("is held by the budget %s/%s, which %s", pod.Namespace, budget, needs))
	held.Budget = budget
	return held
}

// explain quotes no network error, whose text differs each time.
func explain(err error) string {
	if refusal, ok := errors.AsType[*apierrors.StatusError](err); ok {
		return refusal.Status().Message
	}
	return "the API server did not answer in time"
}
