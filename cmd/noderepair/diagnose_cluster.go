package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/go-logr/logr"
	"github.com/spf13/pflag"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/pager"
	"k8s.io/klog/v2"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/healers"
	"github.com/noderepair/noderepair/internal/diagnosis"
	"github.com/noderepair/noderepair/internal/paste"
)

// clusterFlags choose nodes of a live cluster, as kubectl would find it.
type clusterFlags struct {
	node       string
	all        bool
	kubeconfig string
	overrides  clientcmd.ConfigOverrides
}

func (c *clusterFlags) bind(flags *pflag.FlagSet) {
	flags.StringVar(&c.node, "node", "", "read this node from the cluster")
	flags.BoolVar(&c.all, "all", false, "read every node of the cluster")
	flags.StringVar(&c.kubeconfig, clientcmd.RecommendedConfigPathFlag, "", "Path to the kubeconfig file to use")
	kubectl := clientcmd.RecommendedConfigOverrideFlags("")
	kubectl.Timeout.Default = "20s"
	kubectl.ClusterOverrideFlags.APIServer.ShortName = "s"
	kubectl.ContextOverrideFlags.Namespace.Description = "The namespace of the bot's NodeJobs (default kube-system)"
	clientcmd.BindOverrideFlags(&c.overrides, flags, kubectl)
}

func (c *clusterFlags) chosen() bool { return c.node != "" || c.all }

// read returns the chosen nodes with their events, and with what the bot's jobs found on them.
func (c *clusterFlags) read(ctx context.Context) ([]paste.Node, error) {
	if c.node != "" && c.all {
		return nil, errors.New("give --node or --all, not both")
	}
	config, err := c.config()
	if err != nil {
		return nil, err
	}
	// client-go logs the errors that it also returns.
	ctx = klog.NewContext(ctx, logr.Discard())
	core, err := corev1client.NewForConfig(config)
	if err != nil {
		return nil, fmt.Errorf("cannot use the kubeconfig. Correct it, or set --kubeconfig to another: %w", err)
	}
	nodes, err := list[*corev1.Node](ctx, core.Nodes().List, c.selector("metadata.name", fields.Set{}))
	switch {
	case err != nil:
		return nil, clusterError("nodes", config, err)
	case len(nodes) == 0 && c.all:
		return nil, fmt.Errorf("the cluster at %s has no nodes. Check the context with kubectl config current-context", config.Host)
	case len(nodes) == 0:
		return nil, fmt.Errorf("the cluster at %s has no node %q. List them with kubectl get nodes", config.Host, c.node)
	}
	// By name, since kubelet puts the node's name where its UID belongs.
	events, err := list[*corev1.Event](ctx, core.Events(metav1.NamespaceAll).List, c.selector("involvedObject.name", fields.Set{"involvedObject.kind": "Node"}))
	if err != nil {
		return nil, clusterError("events", config, err)
	}
	return assemble(nodes, events, c.jobs(ctx, config), time.Now()), nil
}

func (c *clusterFlags) config() (*rest.Config, error) {
	loading := clientcmd.NewDefaultClientConfigLoadingRules()
	loading.ExplicitPath = c.kubeconfig
	config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(loading, &c.overrides).ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, errors.New("no cluster is configured. Set --kubeconfig or KUBECONFIG, or give the output of kubectl describe node as a file")
	} else if err != nil {
		return nil, fmt.Errorf("cannot use the kubeconfig. Correct it, or set --kubeconfig to another: %w", err)
	}
	// Pages are fetched one at a time, which is limit enough.
	config.QPS = -1
	return config, nil
}

// selector narrows a list to the chosen node, whose name is in the field.
func (c *clusterFlags) selector(field string, others fields.Set) string {
	if c.node != "" {
		others[field] = c.node
	}
	return others.AsSelector().String()
}

// jobs does without where the bot is not installed, or the user may not read its jobs.
func (c *clusterFlags) jobs(ctx context.Context, config *rest.Config) []*v1beta1.NodeJob {
	client, err := v1beta1.NewClient(config, cmp.Or(c.overrides.Context.Namespace, metav1.NamespaceSystem))
	if err != nil {
		return nil
	}
	jobs, err := list[*v1beta1.NodeJob](ctx, client.Jobs.List, c.selector("spec.nodeName", fields.Set{}))
	if err != nil {
		return nil
	}
	return jobs
}

func list[Item, List runtime.Object](ctx context.Context, page func(context.Context, metav1.ListOptions) (List, error), selector string) ([]Item, error) {
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return page(ctx, options)
	})
	var items []Item
	err := pages.EachListItem(ctx, metav1.ListOptions{FieldSelector: selector}, func(object runtime.Object) error {
		item, ok := object.(Item)
		if !ok {
			return fmt.Errorf("the list holds a %T", object)
		}
		items = append(items, item)
		return nil
	})
	return items, err
}

func clusterError(resource string, config *rest.Config, err error) error {
	switch {
	case apierrors.IsUnauthorized(err):
		return fmt.Errorf("the cluster at %s refused the credentials. Log in again: %w", config.Host, err)
	case apierrors.IsForbidden(err):
		return fmt.Errorf("you may not list %s. Ask for that right, or give the output of kubectl describe node as a file: %w", resource, err)
	}
	return fmt.Errorf("cannot read %s from the cluster at %s. Check that kubectl get nodes works: %w", resource, config.Host, err)
}

func assemble(nodes []*corev1.Node, events []*corev1.Event, jobs []*v1beta1.NodeJob, now time.Time) []paste.Node {
	eventsOf := map[string][]corev1.Event{}
	for _, e := range events {
		eventsOf[e.InvolvedObject.Name] = append(eventsOf[e.InvolvedObject.Name], *e)
	}
	jobsOf := map[string][]*v1beta1.NodeJob{}
	for _, job := range jobs {
		jobsOf[string(job.Spec.NodeUID)] = append(jobsOf[string(job.Spec.NodeUID)], job)
	}
	assembled := make([]paste.Node, len(nodes))
	for i, node := range nodes {
		assembled[i] = paste.Node{Node: node, Events: append(eventsOf[node.Name], probeEvents(jobsOf[string(node.UID)])...), Now: now}
	}
	return assembled
}

// probeEvents returns what collect-diagnostics last found, unless a repair has succeeded since.
func probeEvents(jobs []*v1beta1.NodeJob) []corev1.Event {
	var output string
	var collected time.Time
	for _, job := range jobs {
		if found, at, ok := healers.Evidence(job); ok && at.After(collected) {
			output, collected = found, at
		}
	}
	for _, job := range jobs {
		repaired := job.Status.Phase == v1beta1.PhaseSucceeded && job.Spec.Operation != "collect-diagnostics"
		if repaired && job.Status.FinishedAt != nil && !job.Status.FinishedAt.Time.Before(collected) {
			return nil
		}
	}
	return diagnosis.ReadProbe(output).Events(collected)
}
