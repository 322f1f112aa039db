package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordinationv1 "k8s.io/client-go/kubernetes/typed/coordination/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/bot"
	"github.com/noderepair/noderepair/healers"
	"github.com/noderepair/noderepair/internal/audit"
	"github.com/noderepair/noderepair/internal/leader"
	"github.com/noderepair/noderepair/internal/metrics"
	"github.com/noderepair/noderepair/internal/outage"
	"github.com/noderepair/noderepair/internal/store"
	"github.com/noderepair/noderepair/internal/version"
	"github.com/noderepair/noderepair/watcher"
)

// app holds what outlives a term of leadership.
type app struct {
	settings
	log *slog.Logger
	// out is for the audit trail.
	out       io.Writer
	events    corev1client.EventInterface
	oos       *outage.Meter
	cluster   *rest.Config
	resources *v1beta1.Client
	bot       *bot.Bot
	healers   *healers.Runner
	store     *store.Store
	metrics   *metrics.Metrics
	front     front
	checkup   checkup
}

func (a *app) run(ctx context.Context) (err error) {
	if err := a.buildClients(); err != nil {
		return err
	}
	if a.store, err = store.Open(a.stateFile); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, a.store.Close()) }()
	a.oos.Store = a.store
	if err := a.check(ctx); err != nil {
		return err
	}
	a.log.Info("started", "version", version.String())
	a.metrics.SetReady(true)
	defer a.keepAudit(ctx)()

	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return a.awaitRotation(ctx) })
	group.Go(func() error {
		a.keepChecking(ctx)
		return nil
	})
	group.Go(func() error { return a.stand(ctx) })
	return group.Wait()
}

// stand leads whenever this replica is elected.
func (a *app) stand(ctx context.Context) error {
	leases, err := coordinationv1.NewForConfig(a.cluster)
	if err != nil {
		return err
	}
	host, err := os.Hostname()
	if err != nil {
		return err
	}
	// The file's lock lets only one process have this identity at a time.
	identity := host + "_" + a.store.ID()
	election := leader.Election{Leases: leases, Namespace: a.namespace, Identity: identity, Duration: a.leaseDuration, Following: a.front.yield, Log: a.log}
	defer a.front.serving.Wait()
	defer a.front.yield()
	return election.Run(ctx, func(leading context.Context, term string) error { return a.lead(ctx, leading, term) })
}

// keepAudit sends the trail to its sinks, and serves it to `noderepair audit`. It outlasts
// ctx, so that the last records of a term get out, and ends when stop is called.
func (a *app) keepAudit(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	sinks := audit.NewSinks(a.out, a.events, a.log)
	a.store.OnAudit(sinks.Add)
	var running sync.WaitGroup
	running.Go(func() { sinks.Run(ctx) })
	running.Go(func() {
		if err := audit.Serve(ctx, a.stateFile, a.store); err != nil {
			a.log.Warn("noderepair audit will not work while the bot is running", "error", err)
		}
	})
	return func() {
		cancel()
		running.Wait()
	}
}

// unlessStopped hides an error that only came from being told to stop.
func unlessStopped(ctx context.Context, err error) error {
	if errors.Is(ctx.Err(), context.Canceled) {
		return nil
	}
	return err
}

func (a *app) buildClients() (err error) {
	a.checkup.due = make(chan struct{}, 1)
	a.slack.Log, a.slack.Called, a.slack.Connected = a.log, a.metrics.SlackCalled, a.connected
	if a.bot, err = bot.New(a.slack); err != nil {
		return err
	}
	a.front.slack = a.bot
	loading := clientcmd.NewDefaultClientConfigLoadingRules()
	loading.ExplicitPath = a.kubeconfig
	a.cluster, err = clientcmd.NewNonInteractiveDeferredLoadingClientConfig(loading, nil).ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return errors.New("no cluster is configured. Run the bot in a pod, or set --kubeconfig")
	} else if err != nil {
		return fmt.Errorf("cannot use the kubeconfig. Correct it, or set --kubeconfig to another: %w", err)
	}
	a.cluster.QPS, a.cluster.Burst = 100, 200
	if a.resources, err = v1beta1.NewClient(a.cluster, a.namespace); err != nil {
		return err
	}
	if a.runner.Cluster, err = corev1client.NewForConfig(a.cluster); err != nil {
		return err
	}
	// A client of its own, so that a storm's events do not use up the rate limit of its repairs.
	auditing, err := corev1client.NewForConfig(a.cluster)
	if err != nil {
		return err
	}
	a.events = auditing.Events(metav1.NamespaceDefault)
	a.oos = &outage.Meter{What: "oos", Now: time.Now, Log: a.log}
	a.runner.Jobs = a.resources.Jobs
	a.runner.Called = func(ok bool) {
		a.oos.Report(ok)
		a.metrics.OOSCalled(ok)
	}
	a.healers, err = healers.NewRunner(a.runner)
	return err
}

// check finds at start the mistakes that would otherwise show at the first fault.
func (a *app) check(ctx context.Context) error {
	cluster, err := watcher.New(a.cluster, a.namespace)
	if err != nil {
		return err
	}
	if err := cluster.Check(ctx); err != nil {
		return err
	}
	err = a.bot.Check(ctx)
	if _, refused := errors.AsType[*bot.SetupError](err); refused {
		return err
	} else if err != nil {
		a.log.Warn("Slack cannot be reached. Low-risk repairs go on, and cards follow when it is back", "error", err)
	}
	for _, warning := range a.warnings() {
		a.log.Warn(warning)
	}
	return nil
}
