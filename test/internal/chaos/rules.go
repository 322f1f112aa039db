package chaos

import (
	"context"
	"fmt"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/noderepair/noderepair/api/v1beta1"
)

// The ways to change a rule or an operation.
const (
	edited  = "edited"
	deleted = "deleted"
)

const (
	// The rules below repair customFault with a NodeOperation, and waivedFault without asking.
	customFault = "kubelet-unhealthy"
	waivedFault = "runtime-down"

	// kickKubelet avoids `systemctl restart`, which the judge counts against the built-in operation.
	kickKubelet = "systemctl stop kubelet.service; systemctl start kubelet.service"

	// askedBy is how long after a fault its ask is usually out.
	askedBy = 3 * time.Second
)

// resource is a manifest with a blank for its name and one more, and two ways to fill that.
type resource struct{ name, manifest, usual, edit string }

var chaosRules = resource{
	name: "00-chaos",
	manifest: `{apiVersion: nodes.alibabacloud.com/v1beta1, kind: NodeRepairer, metadata: {name: %s}, spec: {rules: [
  {name: custom, detector: {type: cause, cause: ` + customFault + `, for: 1s}, healers: [%s]},
  {name: waived, detector: {type: cause, cause: ` + waivedFault + `, for: 1s}, healers: [{nodeOperation: restart-runtime, approval: none}]}]}}`,
	usual: `{nodeOperation: kick-kubelet}, {nodeOperation: reboot, approvers: 2}`,
	edit:  `{nodeOperation: reboot, approvers: 2}`,
}

var chaosOperation = resource{
	name:     "kick-kubelet",
	manifest: `{apiVersion: nodes.alibabacloud.com/v1beta1, kind: NodeOperation, metadata: {name: %s}, spec: {timeout: 30, script: %q}}`,
	usual:    kickKubelet,
	edit:     "echo edited; " + kickKubelet,
}

// resourceClient is what the clients of rules and of operations share.
type resourceClient[T any] interface {
	Patch(ctx context.Context, name string, kind types.PatchType, data []byte, options metav1.PatchOptions, subresources ...string) (T, error)
	Delete(ctx context.Context, name string, options metav1.DeleteOptions) error
}

// put brings a resource to the state edited or deleted, or else to its usual one.
func put[T any](ctx context.Context, client resourceClient[T], r resource, state string) error {
	filling := r.usual
	switch state {
	case deleted:
		if err := client.Delete(ctx, r.name, metav1.DeleteOptions{}); !apierrors.IsNotFound(err) {
			return err
		}
		return nil
	case edited:
		filling = r.edit
	}
	manifest := fmt.Appendf(nil, r.manifest, r.name, filling)
	_, err := client.Patch(ctx, r.name, types.ApplyPatchType, manifest, metav1.PatchOptions{FieldManager: "chaos"})
	return err
}

func (g *game) setUpCluster(ctx context.Context, limits string) error {
	g.nodeLocks = map[string]*sync.Mutex{}
	for _, node := range g.box.State().Nodes {
		g.nodeLocks[node.Name] = new(sync.Mutex)
	}
	patch := fmt.Appendf(nil, `{"spec":{"limits":%s}}`, limits)
	if _, err := g.resources.Repairers.Patch(ctx, v1beta1.DefaultRepairerName, types.MergePatchType, patch, metav1.PatchOptions{}); err != nil {
		return fmt.Errorf("set the limits: %w", err)
	}
	if err := put(ctx, g.resources.Operations, chaosOperation, ""); err != nil {
		return fmt.Errorf("add an operation: %w", err)
	}
	if err := put(ctx, g.resources.Repairers, chaosRules, ""); err != nil {
		return fmt.Errorf("add rules: %w", err)
	}
	return nil
}

func (g *game) changeRule(ctx context.Context, m Move) error {
	return g.changeInRepair(ctx, m, func(state string) error { return put(ctx, g.resources.Repairers, chaosRules, state) })
}

func (g *game) changeScript(ctx context.Context, m Move) error {
	return g.changeInRepair(ctx, m, func(state string) error { return put(ctx, g.resources.Operations, chaosOperation, state) })
}

// changeInRepair gives the node a fault whose repair the change concerns, and undoes both in the end.
func (g *game) changeInRepair(ctx context.Context, m Move, change func(state string) error) error {
	g.meanwhile(m, func() error {
		return g.breakNode(ctx, Move{Kind: breakNode, On: m.On, How: customFault, For: askedBy + 3*m.For})
	})
	g.pause(askedBy)
	return g.during(m, func(changed bool) error {
		if changed {
			return change(m.How)
		}
		return change("")
	})
}
