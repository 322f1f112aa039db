package main

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordinationv1 "k8s.io/client-go/kubernetes/typed/coordination/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/transport"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/bot"
	"github.com/noderepair/noderepair/healers"
	"github.com/noderepair/noderepair/internal/outage"
)

// buildClients contacts nothing. Whatever can have an effect asks for the Lease just before.
func (a *app) buildClients() (err error) {
	a.checkup.due = make(chan struct{}, 1)
	a.slack.Log, a.slack.Called, a.slack.Connected, a.slack.MayWrite = a.log, a.metrics.SlackCalled, a.connected, a.election.Holds
	if a.bot, err = bot.New(a.slack); err != nil {
		return err
	}
	a.front.slack, a.front.holds = a.bot, a.election.Holds
	a.alarm.Slack, a.alarm.Log = a.bot, a.log
	if err := a.buildClusterClients(); err != nil {
		return err
	}
	a.oos = &outage.Meter{What: "oos", Now: a.clock.Now, Log: a.log}
	a.runner.Jobs, a.runner.Now, a.runner.MayAct = a.resources.Jobs, a.clock.Now, a.election.Holds
	a.runner.Called = func(ok bool) {
		a.oos.Report(ok)
		a.metrics.OOSCalled(ok)
	}
	a.healers, err = healers.NewRunner(a.runner)
	return err
}

func (a *app) buildClusterClients() (err error) {
	loading := clientcmd.NewDefaultClientConfigLoadingRules()
	loading.ExplicitPath = a.kubeconfig
	a.cluster, err = clientcmd.NewNonInteractiveDeferredLoadingClientConfig(loading, nil).ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return errors.New("no cluster is configured. Run the bot in a pod, or set --kubeconfig")
	} else if err != nil {
		return fmt.Errorf("cannot use the kubeconfig. Correct it, or set --kubeconfig to another: %w", err)
	}
	a.cluster.QPS, a.cluster.Burst = 100, 200

	// Each has a client of its own, so that a storm's events do not use up the rate limit of its repairs.
	fenced := wrapped(a.cluster, func(next http.RoundTripper) http.RoundTripper { return fence{a.election.Holds, next} })
	resources, resourcesErr := v1beta1.NewClient(fenced, a.namespace)
	core, coreErr := corev1client.NewForConfig(fenced)
	auditing, auditingErr := corev1client.NewForConfig(a.cluster)
	leases, leasesErr := coordinationv1.NewForConfig(wrapped(a.cluster, a.clock.Follow))
	if err := cmp.Or(resourcesErr, coreErr, auditingErr, leasesErr); err != nil {
		return err
	}
	a.resources, a.runner.Cluster, a.events, a.election.Leases = resources, core, auditing.Events(metav1.NamespaceDefault), leases
	return nil
}

func wrapped(config *rest.Config, wrapper transport.WrapperFunc) *rest.Config {
	config = rest.CopyConfig(config)
	config.Wrap(wrapper)
	return config
}

var errDeposed = errors.New("this replica no longer leads")

// fence refuses the writes of a replica without the Lease. One that was frozen has not yet heard of that.
type fence struct {
	holds func() bool
	next  http.RoundTripper
}

func (f fence) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Method == http.MethodGet || f.holds() {
		return f.next.RoundTrip(request)
	}
	if request.Body != nil {
		_ = request.Body.Close()
	}
	return nil, errDeposed
}
