package judge

import (
	"context"
	"strconv"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/test/internal/sandbox"
)

const leaseName = "noderepair"

// change is an object as a watch delivered it.
type change struct {
	at time.Time
	// revision is etcd's, which orders the changes of all kinds of object.
	revision uint64
	object   metav1.Object
	deleted  bool
}

type listWatcher[List runtime.Object] interface {
	List(context.Context, metav1.ListOptions) (List, error)
	Watch(context.Context, metav1.ListOptions) (watch.Interface, error)
}

// watchCluster returns once the present state is on record.
func (w *Witness) watchCluster(ctx context.Context) error {
	own, err := v1beta1.NewClient(w.box.Config, sandbox.Namespace)
	if err != nil {
		return err
	}
	core, named := w.box.Client.CoreV1(), "metadata.name="
	if !cache.WaitForCacheSync(ctx.Done(),
		follow(ctx, w, core.Nodes(), &corev1.Node{}, ""),
		follow(ctx, w, core.Pods(metav1.NamespaceAll), &corev1.Pod{}, ""),
		follow(ctx, w, core.ConfigMaps(sandbox.Namespace), &corev1.ConfigMap{}, named+v1beta1.PauseName),
		follow(ctx, w, w.box.Client.CoordinationV1().Leases(sandbox.Namespace), &coordinationv1.Lease{}, named+leaseName),
		follow(ctx, w, own.Jobs, &v1beta1.NodeJob{}, ""),
		follow(ctx, w, own.Repairers, &v1beta1.NodeRepairer{}, ""),
	) {
		return ctx.Err()
	}
	return nil
}

func follow[List runtime.Object](ctx context.Context, w *Witness, client listWatcher[List], kind runtime.Object, fields string) cache.InformerSynced {
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ObjectType: kind,
		Transform:  trim,
		ListerWatcher: &cache.ListWatch{
			ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
				options.FieldSelector = fields
				return client.List(ctx, options)
			},
			WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
				options.FieldSelector = fields
				return client.Watch(ctx, options)
			},
		},
		Handler: cache.ResourceEventHandlerFuncs{
			AddFunc:    func(object any) { w.saw(object, false) },
			UpdateFunc: func(_, object any) { w.saw(object, false) },
			DeleteFunc: func(object any) { w.saw(object, true) },
		},
	})
	go informer.RunWithContext(ctx)
	return informer.HasSynced
}

// trim drops what is large and not judged, since every version is kept.
func trim(delivered any) (any, error) {
	if object, ok := delivered.(metav1.Object); ok {
		object.SetManagedFields(nil)
	}
	if job, ok := delivered.(*v1beta1.NodeJob); ok {
		job.Status.Output = ""
		for i := range job.Spec.Steps {
			job.Spec.Steps[i].Script = ""
		}
		for i := range job.Status.Steps {
			job.Status.Steps[i].Output = ""
		}
	}
	return delivered, nil
}

func (w *Witness) saw(delivered any, deleted bool) {
	seen := change{at: time.Now(), deleted: deleted}
	tombstone, missed := delivered.(cache.DeletedFinalStateUnknown)
	if missed {
		delivered = tombstone.Obj
	}
	seen.object, _ = delivered.(metav1.Object)                                     // each watched kind is one
	seen.revision, _ = strconv.ParseUint(seen.object.GetResourceVersion(), 10, 64) // etcd's are numbers

	w.mu.Lock()
	defer w.mu.Unlock()
	if missed {
		// The object is as it was last seen, so the deletion is put after all that has been.
		for _, earlier := range w.changes {
			seen.revision = max(seen.revision, earlier.revision)
		}
	}
	w.changes = append(w.changes, seen)
	switch object := seen.object.(type) {
	case *corev1.Node:
		w.nodeNames[object.Name] = true
	case *coordinationv1.Lease:
		if holderOf(object) != "" {
			w.renewed = seen.at
		}
	}
}
