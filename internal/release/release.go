// Package release finds what the bot holds on nodes, and gives it back. It reads
// only nodes and the Lease, so it works once the bot, its CRDs and its state are gone.
package release

import (
	"context"
	"encoding/json"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/pager"
	"k8s.io/client-go/util/retry"
)

// Held returns the nodes on which the bot holds something, in the API server's order.
func Held(ctx context.Context, nodes corev1client.NodeInterface) ([]*corev1.Node, error) {
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return nodes.List(ctx, options)
	})
	var held []*corev1.Node
	err := pages.EachListItemWithAlloc(ctx, metav1.ListOptions{}, func(object runtime.Object) error {
		if node, ok := object.(*corev1.Node); ok && len(Holds(node)) > 0 {
			held = append(held, node)
		}
		return nil
	})
	return held, err
}

// GiveBack removes the bot's holds from a node in one patch, and returns those that it removed.
// A node that has changed since it was read is read and judged again.
func GiveBack(ctx context.Context, nodes corev1client.NodeInterface, node *corev1.Node) ([]Hold, error) {
	var holds []Hold
	name, stale := node.Name, false
	err := retry.RetryOnConflict(retry.DefaultRetry, func() (err error) {
		if stale {
			if node, err = nodes.Get(ctx, name, metav1.GetOptions{}); err != nil {
				return err
			}
		}
		stale = true
		if holds = Holds(node); len(holds) == 0 {
			return nil
		}
		_, err = nodes.Patch(ctx, name, types.MergePatchType, undo(node, holds), metav1.PatchOptions{})
		return err
	})
	switch {
	case apierrors.IsNotFound(err):
		return nil, nil
	case err != nil:
		return nil, err
	}
	return holds, nil
}

// undo is a merge patch that conflicts unless the node is still as it was read.
func undo(node *corev1.Node, holds []Hold) []byte {
	var patch struct {
		Metadata struct {
			ResourceVersion string             `json:"resourceVersion"`
			Annotations     map[string]*string `json:"annotations"`
		} `json:"metadata"`
		Spec struct {
			Unschedulable *bool `json:"unschedulable"`
		} `json:"spec,omitzero"`
	}
	patch.Metadata.ResourceVersion, patch.Metadata.Annotations = node.ResourceVersion, map[string]*string{}
	for _, hold := range holds {
		for _, key := range hold.annotations {
			patch.Metadata.Annotations[key] = nil
		}
		if hold.cordons {
			patch.Spec.Unschedulable = new(false)
		}
	}
	body, _ := json.Marshal(patch) // this type always marshals
	return body
}
