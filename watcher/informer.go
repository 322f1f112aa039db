package watcher

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"

	"github.com/noderepair/noderepair/api/v1beta1"
)

const syncTimeout = 5 * time.Minute

type source[List runtime.Object] interface {
	List(context.Context, metav1.ListOptions) (List, error)
	Watch(context.Context, metav1.ListOptions) (watch.Interface, error)
}

func newInformer[List runtime.Object](from source[List], example runtime.Object, fieldSelector string) cache.SharedIndexInformer {
	listWatch := &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			options.FieldSelector = fieldSelector
			return from.List(ctx, options)
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			options.FieldSelector = fieldSelector
			return from.Watch(ctx, options)
		},
	}
	return cache.NewSharedIndexInformer(listWatch, example, 0, cache.Indexers{
		byNode: func(obj any) ([]string, error) { return []string{nodeOf(obj)}, nil },
	})
}

func nodeOf(obj any) string {
	switch o := obj.(type) {
	case *corev1.Node:
		return o.Name
	case *corev1.Event:
		return o.InvolvedObject.Name
	case *v1beta1.NodeJob:
		return o.Spec.NodeName
	case cache.DeletedFinalStateUnknown:
		return nodeOf(o.Obj)
	}
	return ""
}

// trim drops the bulk that the bot never reads.
func trim(obj any) (any, error) {
	switch o := obj.(type) {
	case *v1beta1.NodeRepairer, *v1beta1.NodeOperation: // their managed fields say who changed them
	case metav1.Object:
		o.SetManagedFields(nil)
	}
	if event, ok := obj.(*corev1.Event); ok {
		event.Message = shorten(event.Message)
	}
	if node, ok := obj.(*corev1.Node); ok {
		maps.DeleteFunc(node.Annotations, func(key, _ string) bool { return !isRead(key) })
		node.Status.Images, node.Status.VolumesAttached, node.Status.VolumesInUse = nil, nil, nil
	}
	return obj, nil
}

// isRead reports whether the bot reads a node's annotation: its own, and the marks of other tools.
func isRead(annotation string) bool {
	return strings.HasPrefix(annotation, v1beta1.GroupVersion.Group+"/") ||
		annotation == "weave.works/kured-reboot-in-progress" ||
		annotation == v1beta1.AnnotationScaleDownDisabled
}

func onChange(changed func(obj any)) cache.ResourceEventHandler {
	return cache.ResourceEventHandlerFuncs{
		AddFunc:    changed,
		DeleteFunc: changed,
		UpdateFunc: func(before, after any) {
			if !isHeartbeat(before, after) {
				changed(after)
			}
		},
	}
}

// isHeartbeat reports whether a node's update changes nothing that the bot decides by.
func isHeartbeat(before, after any) bool {
	a, wasNode := before.(*corev1.Node)
	b, isNode := after.(*corev1.Node)
	return wasNode && isNode && a.UID == b.UID &&
		a.DeletionTimestamp.Equal(b.DeletionTimestamp) &&
		a.Spec.ProviderID == b.Spec.ProviderID && a.Spec.Unschedulable == b.Spec.Unschedulable &&
		a.Status.NodeInfo.BootID == b.Status.NodeInfo.BootID &&
		maps.Equal(a.Labels, b.Labels) && maps.Equal(a.Annotations, b.Annotations) &&
		slices.EqualFunc(a.Spec.Taints, b.Spec.Taints, func(x, y corev1.Taint) bool { return x.MatchTaint(&y) }) &&
		slices.EqualFunc(a.Status.Conditions, b.Status.Conditions, func(x, y corev1.NodeCondition) bool {
			return x.Type == y.Type && x.Status == y.Status && x.Reason == y.Reason && x.Message == y.Message
		})
}

func ofNode[T any](informer cache.SharedIndexInformer, node string) []T {
	objects, _ := informer.GetIndexer().ByIndex(byNode, node) // fails only for an unknown index
	return values[T](objects)
}

func values[T any](objects []any) []T {
	list := make([]T, 0, len(objects))
	for _, obj := range objects {
		if value, ok := obj.(*T); ok {
			list = append(list, *value)
		}
	}
	return list
}
