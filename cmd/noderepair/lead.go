package main

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/noderepair/noderepair/approvals"
	"github.com/noderepair/noderepair/bot"
	"github.com/noderepair/noderepair/internal/commands"
	"github.com/noderepair/noderepair/internal/digest"
	"github.com/noderepair/noderepair/internal/engine"
	"github.com/noderepair/noderepair/internal/incident"
	"github.com/noderepair/noderepair/internal/metrics"
	"github.com/noderepair/noderepair/internal/notify"
	"github.com/noderepair/noderepair/internal/retention"
	"github.com/noderepair/noderepair/watcher"
)

// lead does the bot's work for one term. Only the leader watches, acts and posts to Slack.
func (a *app) lead(life, ctx context.Context, term string) error {
	group, ctx := errgroup.WithContext(ctx)
	cluster, err := watcher.New(a.cluster, a.namespace)
	if err != nil {
		return err
	}
	notifier := notify.New(notify.Config{
		Slack: a.bot, Store: a.store, Approvers: a.approvers, SnoozeTime: a.snoozeTime, Jobs: cluster.Jobs, Nodes: cluster.Nodes, Log: a.log,
	})
	if err := a.awaitRivalKnown(ctx); err != nil {
		return fmt.Errorf("cannot tell whether ACK's Node Repairer is installed; the log says why: %w", err)
	}
	loop, err := engine.Start(ctx, engine.Config{
		Watcher: cluster, Resources: a.resources, Runner: a.healers, Store: a.store,
		Nodes: a.runner.Cluster.Nodes(), ConfigMaps: a.runner.Cluster.ConfigMaps(a.namespace), Namespace: a.namespace,
		Approvals: approvals.Policy{Approvers: a.approvers, Term: term}, Directory: notifier.LookUp,
		OwnNode: a.nodeName, Timing: a.timing, AllowCustomOperations: a.allowCustomOperations,
		Rival: a.rival, Committed: func(before, after *incident.Incident) {
			a.metrics.Saved(before, after)
			notifier.Changed(after.ID)
		},
		PauseChanged: notifier.PauseChanged, Now: time.Now, Log: a.log,
	})
	if err != nil {
		return err
	}
	notifier.Attach(loop)
	defer a.metrics.Lead(metrics.Source{Active: a.store.Active, Blind: loop.Blind, Paused: loop.Paused, Now: time.Now})()
	digests := &digest.Sender{
		Schedules: a.digests, Store: a.store, Slack: a.bot, Engine: loop, Nodes: cluster.Nodes, JoinGrace: a.timing.JoinGrace, Now: time.Now, Log: a.log,
	}
	desk := &commands.Desk{
		Engine: loop, Nodes: cluster.Nodes, Store: a.store, Approvers: a.approvers, Warnings: a.statusWarnings, Digest: digests.Preview, Now: time.Now, Log: a.log,
	}
	pruning := a.retention
	pruning.Store, pruning.Jobs, pruning.Node, pruning.Log = a.store, a.resources.Jobs, cluster.Node, a.log

	defer a.front.lead(life, handlers(desk, notifier))()
	group.Go(func() error { return notifier.Run(ctx) })
	group.Go(func() error { return digests.Run(ctx) })
	for _, run := range []func(){
		func() { loop.Run(ctx) },
		func() { retention.Run(ctx, pruning) },
		func() { a.followRival(ctx, loop.RulesChanged) },
		func() { wait.Until(a.oos.Flush, time.Minute, ctx.Done()) },
	} {
		group.Go(func() error {
			run()
			return nil
		})
	}
	return group.Wait()
}

func handlers(desk *commands.Desk, notifier *notify.Notifier) bot.Handlers {
	return bot.Handlers{Command: desk.Command, Home: desk.Home, Click: func(ctx context.Context, click bot.Click) bot.Answer {
		if answer, handled := desk.Click(ctx, click); handled {
			return answer
		}
		return notifier.Click(ctx, click)
	}}
}
