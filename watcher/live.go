package watcher

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/noderepair/noderepair/api/v1beta1"
)

// LiveNode reads the node from the API server. It reports false if there is none of that name.
func (w *Watcher) LiveNode(ctx context.Context, name string) (*corev1.Node, bool, error) {
	// A NodeJob or an event can name anything, and the client refuses some names outright.
	if name == "" || len(rest.IsValidPathSegmentName(name)) > 0 {
		return nil, false, nil
	}
	node, err := w.core.Nodes().Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, false, nil
	}
	if err != nil {
		return nil, false, fmt.Errorf("read node %s: %w", name, err)
	}
	return node, true, nil
}

// LivePods reads the pods of one node from the API server.
func (w *Watcher) LivePods(ctx context.Context, node string) ([]corev1.Pod, error) {
	list, err := w.core.Pods(metav1.NamespaceAll).List(ctx, metav1.ListOptions{
		FieldSelector: fields.OneTermEqualSelector("spec.nodeName", node).String(),
	})
	if err != nil {
		return nil, unreadable("the pods of "+node, err)
	}
	return list.Items, nil
}

// LiveJobs reads from the API server the jobs that the bot created for that node, or for every node if uid is empty.
func (w *Watcher) LiveJobs(ctx context.Context, uid types.UID) ([]v1beta1.NodeJob, error) {
	selector := v1beta1.LabelNodeUID
	if uid != "" {
		selector += "=" + string(uid)
	}
	list, err := w.resources.Jobs.List(ctx, metav1.ListOptions{LabelSelector: selector})
	if err != nil {
		return nil, fmt.Errorf("list NodeJobs: %w", err)
	}
	return list.Items, nil
}

// LiveRules reads the rules from the API server.
func (w *Watcher) LiveRules(ctx context.Context) (Rules, error) {
	repairers, err := w.resources.Repairers.List(ctx, metav1.ListOptions{})
	if err != nil {
		return Rules{}, fmt.Errorf("list NodeRepairers: %w", err)
	}
	operations, err := w.resources.Operations.List(ctx, metav1.ListOptions{})
	if err != nil {
		return Rules{}, fmt.Errorf("list NodeOperations: %w", err)
	}
	pause, err := w.core.ConfigMaps(w.namespace).List(ctx, metav1.ListOptions{FieldSelector: pauseOnly})
	if err != nil {
		return Rules{}, fmt.Errorf("read the ConfigMap %s: %w", v1beta1.PauseName, err)
	}
	return Rules{repairers.Items, operations.Items, firstOf(pause.Items)}, nil
}
