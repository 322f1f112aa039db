package healers

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/util/retry"

	"github.com/noderepair/noderepair/api/v1beta1"
)

var (
	errNodeGone  = errors.New("the node was removed")
	errNoCluster = errors.New("the Runner has no Config.Cluster")
)

// CordonedBy returns the name of the job whose mark is on the node, or "".
func CordonedBy(node *corev1.Node) string { return node.Annotations[v1beta1.AnnotationCordonedBy] }

// Release lifts the cordon of a job that is gone or finished, and removes its mark.
// The node may come from a cache: one that has been replaced or marked anew is left alone.
func (r *Runner) Release(ctx context.Context, node *corev1.Node) error {
	if CordonedBy(node) == "" {
		return nil
	}
	return claim{cluster: r.config.Cluster, nodeName: node.Name, nodeUID: node.UID, owner: CordonedBy(node)}.lift(ctx)
}

// claim is one job's hold on one node: a cordon, and the mark that says whose it is.
type claim struct {
	cluster  corev1client.CoreV1Interface
	nodeName string
	nodeUID  types.UID
	owner    string
}

func (r *Runner) claimOf(job *v1beta1.NodeJob) claim {
	return claim{cluster: r.config.Cluster, nodeName: job.Spec.NodeName, nodeUID: job.Spec.NodeUID, owner: job.Name}
}

// node reads the node live. Another node under the same name is errNodeGone too.
func (c claim) node(ctx context.Context) (*corev1.Node, error) {
	if c.cluster == nil {
		return nil, errNoCluster
	}
	node, err := c.cluster.Nodes().Get(ctx, c.nodeName, metav1.GetOptions{})
	if apierrors.IsNotFound(err) || (err == nil && node.UID != c.nodeUID) {
		return nil, errNodeGone
	}
	return node, err
}

// lift uncordons the node if the mark on it is the owner's.
func (c claim) lift(ctx context.Context) error {
	return c.giveUp(ctx, func(node *corev1.Node) error {
		if CordonedBy(node) != c.owner {
			return nil
		}
		return c.patch(ctx, node, nil, false)
	})
}

// unmark follows a person's uncordon. It removes the mark that they left behind, be it
// an earlier job's, and nothing else: if the node is cordoned again, that cordon is theirs.
func (c claim) unmark(ctx context.Context) error {
	return c.giveUp(ctx, func(node *corev1.Node) error {
		if CordonedBy(node) != c.owner && !hasOnlyMark(node) {
			return nil
		}
		return c.patch(ctx, node, nil, node.Spec.Unschedulable)
	})
}

// hasOnlyMark reports whether somebody has lifted a cordon of the bot's, which sets and removes both together.
func hasOnlyMark(node *corev1.Node) bool { return CordonedBy(node) != "" && !node.Spec.Unschedulable }

// giveUp makes a change to the live node. A node that is gone needs none.
func (c claim) giveUp(ctx context.Context, change func(*corev1.Node) error) error {
	err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
		node, err := c.node(ctx)
		if err != nil {
			return err
		}
		return change(node)
	})
	if err != nil && !errors.Is(err, errNodeGone) {
		return fmt.Errorf("lift the cordon of job %s from node %s: %w", c.owner, c.nodeName, err)
	}
	return nil
}

// patch writes the cordon and its mark together. With no owner it removes the mark.
// It fails with a conflict unless the node is still exactly as it was read.
func (c claim) patch(ctx context.Context, node *corev1.Node, owner *string, unschedulable bool) error {
	var change struct {
		Metadata struct {
			UID             types.UID          `json:"uid"`
			ResourceVersion string             `json:"resourceVersion"`
			Annotations     map[string]*string `json:"annotations"`
		} `json:"metadata"`
		Spec struct {
			Unschedulable bool `json:"unschedulable"`
		} `json:"spec"`
	}
	change.Metadata.UID, change.Metadata.ResourceVersion = node.UID, node.ResourceVersion
	change.Metadata.Annotations = map[string]*string{v1beta1.AnnotationCordonedBy: owner}
	change.Spec.Unschedulable = unschedulable
	body, _ := json.Marshal(change) // this type always marshals
	_, err := c.cluster.Nodes().Patch(ctx, node.Name, types.MergePatchType, body, metav1.PatchOptions{})
	return err
}
