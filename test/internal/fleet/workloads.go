package fleet

import (
	"context"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
)

const pollInterval = 100 * time.Millisecond

// RunWorkloads spreads a few Deployments that block no drain over the nodes, at
// least one pod to each, and returns once they run. It needs the controllers and the scheduler.
func (f *Fleet) RunWorkloads(ctx context.Context) error {
	if err := wait.PollUntilContextCancel(ctx, pollInterval, true, f.untainted); err != nil {
		return fmt.Errorf("wait for the controller manager to untaint the nodes: %w", err)
	}
	size := int32(len(f.Nodes()))
	workloads := []*appsv1.Deployment{deployment("web", size), deployment("api", (size+1)/2), deployment("worker", (size+3)/4)}
	deployments := f.client.AppsV1().Deployments(metav1.NamespaceDefault)
	for _, workload := range workloads {
		if _, err := deployments.Create(ctx, workload, metav1.CreateOptions{}); err != nil {
			return fmt.Errorf("create the Deployment %s: %w", workload.Name, err)
		}
	}
	for _, workload := range workloads {
		err := wait.PollUntilContextCancel(ctx, pollInterval, true, func(ctx context.Context) (bool, error) {
			live, err := deployments.Get(ctx, workload.Name, metav1.GetOptions{})
			return err == nil && live.Status.ReadyReplicas == *workload.Spec.Replicas, err
		})
		if err != nil {
			return fmt.Errorf("wait for the pods of the Deployment %s: %w", workload.Name, err)
		}
	}
	return nil
}

func (f *Fleet) untainted(context.Context) (bool, error) {
	return !slices.ContainsFunc(f.Nodes(), func(n *Node) bool { return !n.untainted() }), nil
}

// untainted reports whether the not-ready taint that every new node gets has been lifted.
func (n *Node) untainted() bool {
	node := n.Object()
	return node != nil && len(node.Spec.Taints) == 0
}

func deployment(name string, replicas int32) *appsv1.Deployment {
	labels := map[string]string{"app": "shop-" + name}
	selector := &metav1.LabelSelector{MatchLabels: labels}
	return &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Name: "shop-" + name, Labels: labels},
		Spec: appsv1.DeploymentSpec{
			Replicas: &replicas,
			Selector: selector,
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: labels},
				Spec: corev1.PodSpec{
					Containers: []corev1.Container{{Name: name, Image: "example.com/shop/" + name + ":1.0"}},
					TopologySpreadConstraints: []corev1.TopologySpreadConstraint{{
						TopologyKey:       corev1.LabelHostname,
						MaxSkew:           1,
						WhenUnsatisfiable: corev1.DoNotSchedule,
						LabelSelector:     selector,
						// Without this, a drained node would keep its pods from moving elsewhere.
						NodeTaintsPolicy: new(corev1.NodeInclusionPolicyHonor),
					}},
				},
			},
		},
	}
}
