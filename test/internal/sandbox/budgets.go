package sandbox

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/noderepair/noderepair/test/internal/fleet"
)

const (
	// heldLabel puts a pod under the budget that is named for the node in its value.
	heldLabel     = "sandbox.example.com/held-on"
	budgetTimeout = 30 * time.Second
)

// BlockDrain puts one pod of the node under a budget that allows no eviction, so that other nodes
// still drain. It returns once the disruption controller has counted the pod.
func (s *Sandbox) BlockDrain(ctx context.Context, name string) error {
	node, err := s.node(name)
	if err != nil {
		return err
	}
	pod, err := podToHold(node)
	if err != nil {
		return err
	}
	if err := s.label(ctx, pod, fmt.Sprintf("%q", name)); err != nil {
		return err
	}
	budgets := s.Client.PolicyV1().PodDisruptionBudgets(metav1.NamespaceDefault)
	if _, err := budgets.Create(ctx, budgetFor(name), metav1.CreateOptions{}); err != nil && !apierrors.IsAlreadyExists(err) {
		return fmt.Errorf("create the budget: %w", err)
	}
	err = wait.PollUntilContextTimeout(ctx, pollInterval, budgetTimeout, true, func(ctx context.Context) (bool, error) {
		budget, err := budgets.Get(ctx, budgetName(name), metav1.GetOptions{})
		return err == nil && budget.Status.ExpectedPods > 0, err
	})
	if err != nil {
		return fmt.Errorf("wait for the budget %s to count %s: %w", budgetName(name), pod.Name, err)
	}
	return nil
}

// UnblockDrain takes away what BlockDrain added, if anything.
func (s *Sandbox) UnblockDrain(ctx context.Context, name string) error {
	if _, err := s.node(name); err != nil {
		return err
	}
	err := s.Client.PolicyV1().PodDisruptionBudgets(metav1.NamespaceDefault).Delete(ctx, budgetName(name), metav1.DeleteOptions{})
	if err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("delete the budget: %w", err)
	}
	held, err := s.Client.CoreV1().Pods(metav1.NamespaceDefault).List(ctx, metav1.ListOptions{LabelSelector: heldLabel + "=" + name})
	if err != nil {
		return fmt.Errorf("list the budget's pods: %w", err)
	}
	for _, pod := range held.Items {
		if err := s.label(ctx, &pod, "null"); err != nil {
			return err
		}
	}
	return nil
}

// label sets the pod's heldLabel to a JSON value.
func (s *Sandbox) label(ctx context.Context, pod *corev1.Pod, value string) error {
	patch := fmt.Appendf(nil, `{"metadata":{"labels":{%q:%s}}}`, heldLabel, value)
	if _, err := s.Client.CoreV1().Pods(pod.Namespace).Patch(ctx, pod.Name, types.MergePatchType, patch, metav1.PatchOptions{}); err != nil {
		return fmt.Errorf("label the pod %s: %w", pod.Name, err)
	}
	return nil
}

// podToHold picks the same pod each time, so that a second call adds none.
func podToHold(node *fleet.Node) (*corev1.Pod, error) {
	pods := slices.DeleteFunc(node.Pods(), func(pod *corev1.Pod) bool {
		return !strings.HasPrefix(pod.Labels["app"], "shop-") || pod.Namespace != metav1.NamespaceDefault || pod.DeletionTimestamp != nil
	})
	if len(pods) == 0 {
		return nil, refuse(http.StatusConflict, "%s runs no pod of the shop for a budget to hold: choose a node that has not been drained", node.Name)
	}
	return slices.MinFunc(pods, func(a, b *corev1.Pod) int { return cmp.Compare(a.Name, b.Name) }), nil
}

func isHeld(pod *corev1.Pod) bool { return pod.Labels[heldLabel] != "" }

func budgetName(node string) string { return "shop-on-" + node }

func budgetFor(node string) *policyv1.PodDisruptionBudget {
	return &policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{Name: budgetName(node)},
		Spec: policyv1.PodDisruptionBudgetSpec{
			Selector:     &metav1.LabelSelector{MatchLabels: map[string]string{heldLabel: node}},
			MinAvailable: new(intstr.FromInt32(1)),
		},
	}
}
