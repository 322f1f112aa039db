package fleet

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/noderepair/noderepair/test/internal/machine"
)

const (
	// syncInterval paces repeated warnings and the retry of failed writes.
	syncInterval = time.Second
	// healthyFor is how long a new node claims to have been well.
	healthyFor = 6 * time.Hour
)

// ErrDeleted means that someone deleted the Node object. It is not registered again.
var ErrDeleted = errors.New("the node has been deleted from the cluster")

// Node is a machine and its simulated kubelet.
type Node struct {
	Name       string
	InstanceID string
	Machine    *machine.Machine

	fleet   *Fleet
	number  int
	uid     types.UID // set by register
	address string
	woken   chan struct{}

	mu        sync.Mutex     // serialises publishing, and guards the fields below
	published machine.Report // what the API server was last told
	postedAt  time.Time
	renewedAt time.Time
	events    map[machine.Event]*corev1.Event
}

// annotationBytes makes an oversized list some 2,000 entries long and not 25,000, which are slow to simulate.
const annotationBytes = 8000

// newNode makes a machine that follows the instance predecessor under its name, or none if that is empty.
func newNode(f *Fleet, number int, predecessor string) *Node {
	name := fmt.Sprintf("node-%d", number)
	return &Node{
		Name:       name,
		InstanceID: "i-bp1" + serial(name + predecessor)[:17],
		Machine:    machine.NewWith(name, machine.Config{AnnotationBytes: annotationBytes}),
		fleet:      f,
		number:     number,
		address:    address(number),
		woken:      make(chan struct{}, 1),
		events:     map[machine.Event]*corev1.Event{},
	}
}

// Object returns the Node as last seen on the API server, or nil if it is deleted. Do not change it.
func (n *Node) Object() *corev1.Node {
	object, _, _ := n.fleet.nodeCache.GetStore().GetByKey(n.Name) // A store in memory has no errors.
	if node, ok := object.(*corev1.Node); ok && node.UID == n.uid {
		return node
	}
	return nil
}

// Publish returns once the API server shows the machine's present state.
func (n *Node) Publish(ctx context.Context) error { return n.publish(ctx, false) }

func (n *Node) register(ctx context.Context) error {
	now, report, node := time.Now(), n.Machine.Report(), n.object()
	node.Status.NodeInfo.BootID = report.BootID
	for _, condition := range report.Conditions {
		condition.LastHeartbeatTime = metav1.NewTime(now)
		condition.LastTransitionTime = metav1.NewTime(now.Add(-healthyFor))
		node.Status.Conditions = append(node.Status.Conditions, condition)
	}
	node, err := n.fleet.client.CoreV1().Nodes().Create(ctx, node, metav1.CreateOptions{})
	if err != nil {
		return err
	}
	n.uid, n.published, n.postedAt = node.UID, report, now
	return n.renewLease(ctx, node)
}

func (n *Node) run(ctx context.Context) {
	ticker := time.NewTicker(syncInterval)
	defer ticker.Stop()
	for {
		repeatWarnings := false
		select {
		case <-ctx.Done():
			return
		case <-n.Machine.Changed():
		case <-n.woken:
		case <-ticker.C:
			repeatWarnings = true
		}
		err := n.publish(ctx, repeatWarnings)
		if errors.Is(err, ErrDeleted) {
			continue
		}
		if err := errors.Join(err, n.syncPods(ctx)); err != nil && ctx.Err() == nil {
			n.fleet.log.Warn("kubelet will try again", "node", n.Name, "error", err)
		}
	}
}

func (n *Node) wake() {
	select {
	case n.woken <- struct{}{}:
	default:
	}
}

// publish writes warnings before conditions, as they come on a real node.
func (n *Node) publish(ctx context.Context, repeatWarnings bool) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	node := n.Object()
	if node == nil {
		return ErrDeleted
	}
	report := n.Machine.Report()
	if !report.KubeletUp {
		report.BootID = n.published.BootID // Only a kubelet tells of a reboot.
	}
	if err := n.recordWarnings(ctx, report, repeatWarnings); err != nil {
		return fmt.Errorf("record an event: %w", err)
	}
	if report.KubeletUp {
		if err := n.keepLease(ctx, node); err != nil {
			return fmt.Errorf("renew the lease: %w", err)
		}
	}
	switch err := n.postStatus(ctx, report); {
	case apierrors.IsNotFound(err):
		return ErrDeleted
	case err != nil:
		return fmt.Errorf("post the status: %w", err)
	}
	before := n.published
	n.published = report
	return n.recordTransitions(ctx, before, report)
}
