package sandbox

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/noderepair/noderepair/test/internal/fleet"
	"github.com/noderepair/noderepair/test/internal/machine"
)

// stormWorkers is how many nodes of a storm report to the API server at a time.
const stormWorkers = 32

// AddNode has one more node join, with no pods, and returns its name.
func (s *Sandbox) AddNode(ctx context.Context) (string, error) {
	node, err := s.fleet.Add(ctx)
	if err != nil {
		return "", err
	}
	s.OOS.AddInstance(node.InstanceID, node.Machine)
	return node.Name, nil
}

// DeleteNode deletes the Node object, if it is there. Its instance lives on, and OOS still reaches it.
func (s *Sandbox) DeleteNode(ctx context.Context, name string) error {
	node, err := s.node(name)
	if err != nil {
		return err
	}
	return node.Delete(ctx)
}

// RecreateNode is DeleteNode, after which a new, healthy instance joins under the same name.
func (s *Sandbox) RecreateNode(ctx context.Context, name string) error {
	old, err := s.node(name)
	if err != nil {
		return err
	}
	node, err := s.fleet.Replace(ctx, old)
	if err != nil {
		return err
	}
	s.OOS.AddInstance(node.InstanceID, node.Machine)
	return nil
}

// Machine returns the insides of the named node, or nil if there is no such node.
func (s *Sandbox) Machine(name string) *machine.Machine {
	if node := s.fleet.Node(name); node != nil {
		return node.Machine
	}
	return nil
}

// Fault gives a node a fault, or clears them all with "healthy", and returns when the API server shows it.
// curedBy may name the only operation that cures the fault, or "nothing".
func (s *Sandbox) Fault(ctx context.Context, name, fault, curedBy string) error {
	return s.change(ctx, name, func(m *machine.Machine) error { return m.Break(fault, curedBy) })
}

// Storm is Fault for the last count nodes at once, or for half of the fleet if count is zero.
// It returns their names.
func (s *Sandbox) Storm(ctx context.Context, fault string, count int) ([]string, error) {
	nodes := slices.DeleteFunc(slices.Clone(s.fleet.Nodes()), func(n *fleet.Node) bool { return n.Object() == nil })
	if count < 0 || count > len(nodes) {
		return nil, refuse(http.StatusBadRequest, "cannot break %d nodes: use 1 to %d, or 0 for half of them", count, len(nodes))
	}
	count = cmp.Or(count, (len(nodes)+1)/2)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(stormWorkers)
	names := []string{}
	for _, node := range nodes[len(nodes)-count:] {
		names = append(names, node.Name)
		group.Go(func() error { return s.Fault(ctx, node.Name, fault, "") })
	}
	return names, group.Wait()
}

// RestartDetector restarts a node's problem detector, which turns its log conditions good, and
// returns when the API server shows it.
func (s *Sandbox) RestartDetector(ctx context.Context, name string) error {
	return s.change(ctx, name, func(m *machine.Machine) error {
		m.RestartDetector()
		return nil
	})
}

func (s *Sandbox) node(name string) (*fleet.Node, error) {
	if node := s.fleet.Node(name); node != nil {
		return node, nil
	}
	status := http.StatusNotFound
	if name == "" {
		status = http.StatusBadRequest
	}
	return nil, refuse(status, "unknown node %q: use node-1 to node-%d", name, len(s.fleet.Nodes()))
}

func (s *Sandbox) change(ctx context.Context, name string, change func(*machine.Machine) error) error {
	node, err := s.node(name)
	if err != nil {
		return err
	}
	if err := change(node.Machine); err != nil {
		return refuse(http.StatusBadRequest, "%w", err)
	}
	err = node.Publish(ctx)
	if errors.Is(err, fleet.ErrDeleted) {
		return refuse(http.StatusNotFound, "%s: %w", name, err)
	}
	return err
}
