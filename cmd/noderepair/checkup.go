package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/noderepair/noderepair/internal/doctor"
)

const (
	// A failed check is made again sooner, so that its fix shows.
	checkupEvery, recheckEvery = time.Hour, time.Minute
	rivalEvery                 = time.Minute
)

// checkup is what doctor's checks have last found in the running bot.
type checkup struct {
	mu       sync.Mutex
	failures []string
	rival    string
	sockets  int
	// due asks for the checks to be made now.
	due chan struct{}
}

// keepChecking shows each failed check in the log, in status and in the metrics, until ctx ends.
func (a *app) keepChecking(ctx context.Context) {
	for {
		next := checkupEvery
		if !a.checkAll(ctx) {
			next = recheckEvery
		}
		select {
		case <-ctx.Done():
			return
		case <-a.checkup.due:
		case <-time.After(next):
		}
	}
}

func (a *app) checkAll(ctx context.Context) (well bool) {
	config := a.doctorConfig()
	a.checkup.mu.Lock()
	config.Sockets = a.checkup.sockets
	a.checkup.mu.Unlock()
	results := doctor.Run(ctx, config)
	if ctx.Err() != nil {
		return true
	}

	a.checkup.mu.Lock()
	defer a.checkup.mu.Unlock()
	var failures []string
	for _, result := range results {
		a.metrics.SetCheck(result.Check, result.Status == doctor.Failed)
		// Another bot on the app is only a warning, as a dead leader's socket can linger, but it loses people's clicks.
		if shared := result.Check == "slack-shared-app" && result.Status == doctor.Warning; result.Status != doctor.Failed && !shared {
			continue
		}
		failure := fmt.Sprintf("Check %s: %s. %s", result.Check, strings.TrimSuffix(result.Detail, "."), result.Fix)
		if failures = append(failures, failure); !slices.Contains(a.checkup.failures, failure) {
			a.log.Error("a check failed", "check", result.Check, "detail", result.Detail, "fix", result.Fix)
		}
	}
	a.checkup.failures = failures
	return len(failures) == 0
}

// connected has the checks made again if another bot may be sharing the Slack app. Between terms, that is the new leader.
func (a *app) connected(sockets int) {
	a.metrics.SlackConnected(sockets > 0)
	a.checkup.mu.Lock()
	defer a.checkup.mu.Unlock()
	if a.checkup.sockets = sockets; sockets > 1 {
		a.front.yield()
		select {
		case a.checkup.due <- struct{}{}:
		default:
		}
	}
}

// statusWarnings is what the status command says is wrong with the install.
func (a *app) statusWarnings() []string {
	a.checkup.mu.Lock()
	defer a.checkup.mu.Unlock()
	return slices.Concat(a.warnings(), a.checkup.failures)
}

func (a *app) rival() string {
	a.checkup.mu.Lock()
	defer a.checkup.mu.Unlock()
	return a.checkup.rival
}

// lookForRival reports whether the answer has changed. A look that fails keeps the last answer, or else errs towards observing.
func (a *app) lookForRival(ctx context.Context, first bool) (changed bool) {
	why, err := doctor.Rival(ctx, a.doctorConfig())
	if ctx.Err() != nil || err != nil && !first {
		return false
	}
	if err != nil {
		why = fmt.Sprintf("The bot only observes, because it cannot tell whether ACK's Node Repairer is installed: %v.", err)
	}
	a.checkup.mu.Lock()
	defer a.checkup.mu.Unlock()
	if changed, a.checkup.rival = why != a.checkup.rival, why; changed {
		a.log.Warn(cmp.Or(why, "no other repairer is in the way any more"))
	}
	return changed
}

func (a *app) followRival(ctx context.Context, changed func()) {
	ticks := time.NewTicker(rivalEvery)
	defer ticks.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticks.C:
			if a.lookForRival(ctx, false) {
				changed()
			}
		}
	}
}
