package engine

import (
	"context"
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
	// The watcher goes by the machine's clock, so its time only shows that there has been a gap.
	if !since.Equal(*e.currentSince.Load()) {
		e.markGap()
		e.currentSince.Store(new(since))
	}
	return *e.watchedSince.Load(), false
}

// regained dates the end of a gap at once, and not at the next pass.
func (e *Engine) regained() {
	e.watching()
	e.wakeHeld()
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
