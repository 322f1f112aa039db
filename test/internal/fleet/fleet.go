// Package fleet shows simulated machines to a real API server as nodes, by
// doing for each what a kubelet and a node problem detector would do.
package fleet

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
)

const podsByNode = "node"

// Fleet is the simulated nodes node-1 to node-N.
type Fleet struct {
	client    kubernetes.Interface
	log       *slog.Logger
	nodeCache cache.SharedIndexInformer
	podCache  cache.SharedIndexInformer
	stop      context.CancelFunc
	running   sync.WaitGroup
	// launch starts a node's kubelet, which runs until Close.
	launch func(*Node)

	adding sync.Mutex
	nodes  atomic.Pointer[[]*Node]
	// replaced are the nodes whose names others have taken. adding guards it.
	replaced []*Node
}

// Start registers size nodes, at most MaxSize, and keeps them going until Close.
// The context bounds only the start. Failed writes are logged and tried again.
func Start(ctx context.Context, client kubernetes.Interface, size int, log *slog.Logger) (*Fleet, error) {
	if err := CheckSize(size); err != nil {
		return nil, err
	}
	f := &Fleet{
		client:    client,
		log:       log,
		nodeCache: coreinformers.NewNodeInformer(client, 0, nil),
		podCache:  coreinformers.NewPodInformer(client, corev1.NamespaceAll, 0, cache.Indexers{podsByNode: indexByNode}),
	}
	f.nodes.Store(new([]*Node))
	for range size {
		if _, err := f.register(ctx); err != nil {
			return nil, err
		}
	}
	if err := f.run(ctx); err != nil {
		f.Close()
		return nil, fmt.Errorf("watch nodes and pods: %w", err)
	}
	return f, nil
}

// Add has one more node join, with no pods, and returns once it is schedulable.
func (f *Fleet) Add(ctx context.Context) (*Node, error) {
	node, err := f.register(ctx)
	if err != nil {
		return nil, err
	}
	return f.join(ctx, node)
}

// join starts a registered node's kubelet, and returns once the node is schedulable.
func (f *Fleet) join(ctx context.Context, node *Node) (*Node, error) {
	f.launch(node)
	if err := wait.PollUntilContextCancel(ctx, pollInterval, true, func(context.Context) (bool, error) { return node.untainted(), nil }); err != nil {
		return nil, fmt.Errorf("wait for the controller manager to untaint %s: %w", node.Name, err)
	}
	return node, nil
}

func (f *Fleet) register(ctx context.Context) (*Node, error) {
	f.adding.Lock()
	defer f.adding.Unlock()
	number := len(f.Nodes()) + 1
	if err := CheckSize(number); err != nil {
		return nil, err
	}
	node := newNode(f, number, "")
	if err := node.register(ctx); err != nil {
		return nil, fmt.Errorf("register %s: %w", node.Name, err)
	}
	f.nodes.Store(new(append(slices.Clip(f.Nodes()), node)))
	return node, nil
}

func (f *Fleet) run(startCtx context.Context) error {
	ctx, stop := context.WithCancel(context.WithoutCancel(startCtx))
	f.stop = stop
	_, err := f.podCache.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    f.podChanged,
		UpdateFunc: func(_, pod any) { f.podChanged(pod) },
	})
	if err != nil {
		return err
	}
	f.running.Go(func() { f.nodeCache.RunWithContext(ctx) })
	f.running.Go(func() { f.podCache.RunWithContext(ctx) })
	if !cache.WaitForCacheSync(startCtx.Done(), f.nodeCache.HasSynced, f.podCache.HasSynced) {
		return context.Cause(startCtx)
	}
	f.launch = func(node *Node) { f.running.Go(func() { node.run(ctx) }) }
	for _, node := range f.Nodes() {
		f.launch(node)
	}
	return nil
}

// Close stops the kubelets. The Node objects stay.
func (f *Fleet) Close() {
	f.stop()
	f.running.Wait()
}

// Nodes returns every node in order of number, deleted ones too.
func (f *Fleet) Nodes() []*Node { return *f.nodes.Load() }

// Node returns the node of that name, or nil.
func (f *Fleet) Node(name string) *Node {
	for _, node := range f.Nodes() {
		if node.Name == name {
			return node
		}
	}
	return nil
}

func (f *Fleet) podChanged(object any) {
	if pod, ok := object.(*corev1.Pod); ok {
		if node := f.Node(pod.Spec.NodeName); node != nil {
			node.wake()
		}
	}
}

func indexByNode(object any) ([]string, error) {
	pod, ok := object.(*corev1.Pod)
	if !ok {
		return nil, fmt.Errorf("index a %T as a pod", object)
	}
	return []string{pod.Spec.NodeName}, nil
}
