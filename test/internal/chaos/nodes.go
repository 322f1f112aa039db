package chaos

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/noderepair/noderepair/test/internal/fleet"
)

// breakNode ends with the node well, whether or not the bot has made it so.
func (g *game) breakNode(ctx context.Context, m Move) error {
	return g.during(m, func(broken bool) error {
		if broken {
			return g.setFault(ctx, m.On, m.How)
		}
		return g.setFault(ctx, m.On, "healthy")
	})
}

func (g *game) setFault(ctx context.Context, node, fault string) error {
	g.nodeLocks[node].Lock()
	defer g.nodeLocks[node].Unlock()
	id, curedBy, _ := strings.Cut(fault, "/")
	if err := g.box.Fault(ctx, node, id, curedBy); !errors.Is(err, fleet.ErrDeleted) {
		return err
	}
	return nil
}

func (g *game) blockDrain(ctx context.Context, m Move) error {
	if err := g.box.BlockDrain(ctx, m.On); err != nil {
		return errors.Join(errNoTarget, err, g.box.UnblockDrain(ctx, m.On)) // it has been drained before
	}
	m.How = needsReboot
	if err := g.breakNode(ctx, m); err != nil {
		return err
	}
	if err := g.box.UnblockDrain(ctx, m.On); !apierrors.IsNotFound(err) {
		return err
	}
	return nil // the pod has gone since it was listed
}

// cordonByHand has the bot reboot a node that a person has cordoned, and must leave so.
func (g *game) cordonByHand(ctx context.Context, m Move) error {
	g.witness.CordonedByHand(m.On)
	if err := g.setCordon(ctx, m.On, true); err != nil {
		return err
	}
	m.How = needsReboot
	if err := g.breakNode(ctx, m); err != nil {
		return err
	}
	g.witness.UncordonedByHand(m.On)
	return g.setCordon(ctx, m.On, false)
}

func (g *game) setCordon(ctx context.Context, node string, cordoned bool) error {
	patch := fmt.Appendf(nil, `{"spec":{"unschedulable":%t}}`, cordoned)
	_, err := g.box.Client.CoreV1().Nodes().Patch(ctx, node, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: "kubectl"})
	if apierrors.IsNotFound(err) {
		return errNoTarget
	}
	return err
}

// deleteNode deletes a node in mid-repair. A new machine takes its name when the move ends, which may be at once.
func (g *game) deleteNode(ctx context.Context, m Move) error {
	var node string
	await(ctx, glance, 3*aimTimeout, func() bool {
		node = g.nodeInRepair()
		return node != "" || !g.pause(glance)
	})
	if node == "" {
		return errNoTarget
	}
	g.nodeLocks[node].Lock()
	defer g.nodeLocks[node].Unlock()
	g.log.Printf("deleting %s", node)
	if err := g.box.DeleteNode(ctx, node); err != nil {
		return err
	}
	g.pause(m.For)
	return g.box.RecreateNode(ctx, node)
}

// nodeInRepair names a node with an open job and no bot, if there is one.
func (g *game) nodeInRepair() string {
	for _, job := range g.knownJobs() {
		if node := job.Spec.NodeName; !job.Status.Phase.Finished() && !slices.ContainsFunc(g.bots, func(b *bot) bool { return b.node == node }) {
			return node
		}
	}
	return ""
}
