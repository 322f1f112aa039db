package watcher

import (
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/noderepair/noderepair/api/v1beta1"
)

const checkTimeout = 15 * time.Second

// Check lists each watched resource once, and returns an error that names the
// cause and the fix. An informer would retry in silence instead.
func (w *Watcher) Check(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	for _, probe := range []struct {
		what string
		list func(context.Context) error
	}{
		{"nodes", listOne(w.core.Nodes())},
		{"events in " + eventNamespace, listOne(w.core.Events(eventNamespace))},
		{"noderepairers in " + w.namespace, listOne(w.resources.Repairers)},
		{"nodeoperations in " + w.namespace, listOne(w.resources.Operations)},
		{"nodejobs in " + w.namespace, listOne(w.resources.Jobs)},
		{"the ConfigMap " + v1beta1.PauseName + " in " + w.namespace, func(ctx context.Context) error {
			_, err := w.core.ConfigMaps(w.namespace).List(ctx, metav1.ListOptions{FieldSelector: pauseOnly})
			return err
		}},
	} {
		if err := probe.list(ctx); err != nil {
			return w.explain(probe.what, err)
		}
	}
	return nil
}

func listOne[List runtime.Object](from source[List]) func(context.Context) error {
	return func(ctx context.Context) error {
		_, err := from.List(ctx, metav1.ListOptions{Limit: 1})
		return err
	}
}

func (w *Watcher) explain(what string, err error) error {
	switch {
	case apierrors.IsUnauthorized(err):
		return fmt.Errorf("the API server at %s rejected the bot's credentials. Check the service account's token, or --kubeconfig", w.host)
	case apierrors.IsForbidden(err):
		return fmt.Errorf("the bot may not list %s. Install the chart's RBAC, and run the bot as its service account in its --namespace: %w", what, err)
	case apierrors.IsNotFound(err):
		return fmt.Errorf("cannot list %s, because the CRD is not installed. Install the chart, which holds the CRDs", what)
	}
	return fmt.Errorf("cannot reach the API server at %s. Check that it is up and that --kubeconfig names the right cluster: %w", w.host, err)
}
