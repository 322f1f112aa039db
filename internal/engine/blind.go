package engine

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// markGap notes that the bot could not see the cluster until now.
func (e *Engine) markGap() { e.watchedSince.Store(new(e.Now())) }

// watching returns the end of the last gap in watching, which is now if the watch is still broken.
func (e *Engine) watching() (since time.Time, blind bool) {
	since, current := e.Watcher.CurrentSince()
	if !current {
		return e.Now(), true
	}
	return slices.MaxFunc([]time.Time{since, *e.watchedSince.Load()}, time.Time.Compare), false
}

// Blind reports whether the bot's watch of the cluster is broken, and since when.
func (e *Engine) Blind() (since time.Time, blind bool) {
	if _, current := e.Watcher.CurrentSince(); current {
		return time.Time{}, false
	}
	if since, down := e.sight.Since(); down {
		return since, true
	}
	return e.Now(), true
}

// followSight keeps a record of the gaps, for the digest.
func (e *Engine) followSight(ctx context.Context) {
	wait.UntilWithContext(ctx, func(context.Context) {
		_, current := e.Watcher.CurrentSince()
		e.sight.Report(current)
	}, time.Second)
}
