package fleet

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
)

// Delete deletes the Node object, if it is there, and returns once the kubelet knows.
func (n *Node) Delete(ctx context.Context) error {
	if err := n.fleet.client.CoreV1().Nodes().Delete(ctx, n.Name, metav1.DeleteOptions{}); err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("delete %s: %w", n.Name, err)
	}
	return wait.PollUntilContextCancel(ctx, pollInterval, true, func(context.Context) (bool, error) { return n.Object() == nil, nil })
}

// Replace deletes a node and has a new machine join under its name. It returns once that is schedulable.
func (f *Fleet) Replace(ctx context.Context, old *Node) (*Node, error) {
	if err := old.Delete(ctx); err != nil {
		return nil, err
	}
	node := newNode(f, old.number, old.InstanceID)
	if err := node.register(ctx); err != nil {
		return nil, fmt.Errorf("register %s again: %w", node.Name, err)
	}
	f.adding.Lock()
	nodes := slices.Clone(f.Nodes())
	nodes[old.number-1] = node
	f.nodes.Store(&nodes)
	f.replaced = append(f.replaced, old)
	f.adding.Unlock()
	return f.join(ctx, node)
}

// Ever returns Nodes, and after them those that have been replaced.
func (f *Fleet) Ever() []*Node {
	f.adding.Lock()
	defer f.adding.Unlock()
	return slices.Concat(f.Nodes(), f.replaced)
}
