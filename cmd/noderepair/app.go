package main

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"sync"

	"golang.org/x/sync/errgroup"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/bot"
	"github.com/noderepair/noderepair/healers"
	"github.com/noderepair/noderepair/internal/audit"
	"github.com/noderepair/noderepair/internal/clock"
	"github.com/noderepair/noderepair/internal/control"
	"github.com/noderepair/noderepair/internal/leader"
	"github.com/noderepair/noderepair/internal/metrics"
	"github.com/noderepair/noderepair/internal/notify"
	"github.com/noderepair/noderepair/internal/outage"
	"github.com/noderepair/noderepair/internal/standby"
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
	clock     *clock.Clock
	election  leader.Election
	link      *standby.Link
	alarm     notify.Alarm
	office    office
	epoch     epoch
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
	if err := a.joinReplicas(ctx); err != nil {
		return err
	}
	defer a.keepAudit(ctx)()

	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return a.awaitRotation(ctx) })
	group.Go(func() error {
		a.keepChecking(ctx)
		return nil
	})
	group.Go(func() error {
		a.becomeReady(ctx)
		return nil
	})
	group.Go(func() error {
		a.mindTroubles(ctx)
		return nil
	})
	group.Go(func() error { return a.stand(ctx) })
	return group.Wait()
}

// keepAudit sends the trail to its sinks, and serves `noderepair audit` and `state`. It outlasts
// ctx, so that the last records of a term get out, and ends when stop is called.
func (a *app) keepAudit(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	sinks := audit.NewSinks(a.out, a.events, a.log)
	a.store.OnAudit(sinks.Add)
	var running sync.WaitGroup
	running.Go(func() { sinks.Run(ctx) })
	running.Go(func() {
		if err := control.Serve(ctx, a.stateFile, a.store, a.restore); err != nil {
			a.log.Warn("noderepair audit and noderepair state will not work while the bot is running", "error", err)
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
	// An archived channel is an outage and no mistake in the set-up, and so is one that goes away under a bot with a history.
	lostChannel := errors.Is(err, bot.ErrArchived) || errors.Is(err, bot.ErrChannel) && !a.store.Newest().IsZero()
	if _, refused := errors.AsType[*bot.SetupError](err); refused && !lostChannel {
		return err
	} else if err != nil {
		a.log.Warn("Slack cannot be used. Low-risk repairs go on, and cards follow when it is back", "error", err)
	}
	for _, warning := range a.warnings() {
		a.log.Warn(warning)
	}
	return nil
}
