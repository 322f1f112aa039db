package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/noderepair/noderepair/internal/doctor"
)

const (
	// A failed check is made again sooner, so that its fix shows.
	checkupEvery, recheckEvery = time.Hour, time.Minute
	rivalPatience              = 5 * time.Minute
	// recountAfter is how long Slack may take to miss the socket of a leader that has died.
	recountAfter = time.Minute
	rivalEvery   = time.Minute
)

// checkup is what doctor's checks have last found in the running bot.
type checkup struct {
	mu       sync.Mutex
	failures []string
	rival    string
	sockets  int
	// crowded is set once a hello has counted a socket too many.
	crowded bool
	// rotation says why new Slack tokens are not in use.
	rotation string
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
		// To doctor a second socket is only a warning, but this one has been counted twice.
		failed := result.Status == doctor.Failed || result.Check == "slack-shared-app" && result.Status == doctor.Warning
		if a.metrics.SetCheck(result.Check, failed); !failed {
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

// connected follows the count of the app's sockets. Between terms, a second is the new leader's.
// Otherwise it is counted again later, and only then taken for another bot's.
func (a *app) connected(sockets int) {
	if a.metrics.SlackConnected(sockets > 0); sockets == 0 {
		return
	}
	if sockets > 1 {
		a.front.yield()
	}
	a.checkup.mu.Lock()
	defer a.checkup.mu.Unlock()
	was := a.checkup.sockets
	if sockets > 1 && !a.checkup.crowded {
		time.AfterFunc(recountAfter, a.front.redial)
	} else {
		a.checkup.sockets = sockets
	}
	if a.checkup.crowded = sockets > 1; (was > 1) != (a.checkup.sockets > 1) {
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
	return slices.DeleteFunc(slices.Concat(a.warnings(), a.checkup.failures, []string{a.checkup.rotation, a.clockWarning(), a.diskWarning(), a.standbyWarning()}), func(s string) bool { return s == "" })
}

func (a *app) rival() string {
	a.checkup.mu.Lock()
	defer a.checkup.mu.Unlock()
	return a.checkup.rival
}

// lookForRival keeps the last answer if the look fails. A bot that may not look errs towards observing.
func (a *app) lookForRival(ctx context.Context) (changed bool, err error) {
	why, err := doctor.Rival(ctx, a.doctorConfig())
	switch {
	case apierrors.IsForbidden(err):
		why = "The bot only observes, because it may not look for ACK's Node Repairer. Install the chart's RBAC."
	case err != nil:
		return false, err
	case why != "":
		why = "The bot only observes, because " + why + "."
	}
	a.checkup.mu.Lock()
	defer a.checkup.mu.Unlock()
	if changed, a.checkup.rival = why != a.checkup.rival, why; changed {
		a.log.Warn(cmp.Or(why, "no other repairer is in the way any more"))
	}
	return changed, nil
}

// awaitRivalKnown comes before a term's first pass, which must neither act beside a rival nor call off repairs on a guess.
func (a *app) awaitRivalKnown(ctx context.Context) error {
	return wait.PollUntilContextTimeout(ctx, time.Second, rivalPatience, true, func(ctx context.Context) (bool, error) {
		_, err := a.lookForRival(ctx)
		if err != nil && ctx.Err() == nil {
			a.log.Warn("could not look for ACK's Node Repairer; retrying", "error", err)
		}
		return err == nil, nil
	})
}

func (a *app) followRival(ctx context.Context, changed func()) {
	ticks := time.NewTicker(rivalEvery)
	defer ticks.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticks.C:
			if differs, _ := a.lookForRival(ctx); differs { // the checks report a look that keeps failing
				changed()
			}
		}
	}
}
