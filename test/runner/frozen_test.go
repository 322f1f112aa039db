package runner_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/healers"
	"github.com/noderepair/noderepair/test/internal/fakeoos"
)

// freezingWriter is a bot that stands still after its first write, while other things happen.
type freezingWriter struct {
	healers.JobWriter
	meanwhile func()
}

func (f *freezingWriter) UpdateStatus(ctx context.Context, job *v1beta1.NodeJob, options metav1.UpdateOptions) (*v1beta1.NodeJob, error) {
	written, err := f.JobWriter.UpdateStatus(ctx, job, options)
	f.meanwhile()
	f.meanwhile = func() {}
	return written, err
}

func TestAThawedBotDoesNotRebootANodeThatIsBackAtWork(t *testing.T) {
	w := newReboot(t)
	w.runUntilDrained()
	frozen := w.newRunner(func(c *healers.Config) {
		c.Jobs = &freezingWriter{w.jobs, func() { w.finish(v1beta1.PhaseUnknown) }}
	})
	if _, err := frozen.Advance(t.Context(), w.jobs.get()); !apierrors.IsConflict(err) {
		t.Errorf("the thawed bot got %v, want a conflict", err)
	}
	w.expect(v1beta1.PhaseUnknown)
	w.expectGivenBack(0)
}

func TestACallThatIsWithheldIsMadeAfresh(t *testing.T) {
	var leads bool
	var stop context.CancelFunc
	for name, test := range map[string]struct {
		meanwhile     func(*world)
		lookupTimeout time.Duration
	}{
		"the wall clock has moved on":   {meanwhile: func(w *world) { w.skip(30 * time.Second) }},
		"the wall clock was set back":   {meanwhile: func(w *world) { w.skip(-time.Hour) }},
		"only the monotonic clock runs": {meanwhile: func(*world) {}, lookupTimeout: 3 * time.Nanosecond},
		"the Lease is lost":             {meanwhile: func(*world) { leads = false }},
		"the bot is being stopped":      {meanwhile: func(*world) { stop() }},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, restartKubelet)
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			leads, stop = true, cancel
			frozen := w.newRunner(func(c *healers.Config) {
				c.Jobs, c.LookupTimeout = &freezingWriter{w.jobs, func() { test.meanwhile(w) }}, test.lookupTimeout
				c.MayAct = func() bool { return leads }
			})
			if _, err := frozen.Advance(ctx, w.jobs.get()); err != nil {
				t.Fatal(err)
			}
			w.expect(v1beta1.PhasePending, "has not started")
			w.expectEffects(0)

			w.finish(v1beta1.PhaseSucceeded)
			w.expectEffects(1, restartKubelet)
		})
	}
}

func TestABotThatMayNotActTouchesNothing(t *testing.T) {
	for advances := range advancesToReboot {
		w := newReboot(t)
		w.advanceTimes(advances)
		node, evicted, starts := w.cluster.node.ResourceVersion, len(w.cluster.evicted), w.oos.Calls(fakeoos.StartExecution)

		w.runner = w.newRunner(func(c *healers.Config) { c.MayAct = func() bool { return false } })
		w.runFor(30 * time.Second)
		if w.cluster.node.ResourceVersion != node || len(w.cluster.evicted) != evicted || w.oos.Calls(fakeoos.StartExecution) != starts {
			t.Errorf("after %d passes it went on to %q", advances, w.jobs.get().Status.Message)
		}
		w.runner = w.newRunner(nil)
		w.finish(v1beta1.PhaseSucceeded)
		w.expectGivenBack(1)
	}
}

func TestAMarkThatCannotBeTakenBackIsAtWorstUnknown(t *testing.T) {
	for lands, phase := range map[bool]v1beta1.Phase{false: v1beta1.PhaseUnknown, true: v1beta1.PhaseSucceeded} {
		t.Run(fmt.Sprintf("lands=%t", lands), func(t *testing.T) {
			w := newReboot(t)
			w.runUntilDrained()
			w.oos.Inject(fakeoos.StartExecution, fakeoos.Throttled)
			w.crashAt(2, lands)
			w.finish(phase)
			w.expectGivenBack(map[bool]int{true: 1}[lands])
		})
	}
}

func TestAnExecutionWhoseIDLostItsWriteIsFoundByItsTag(t *testing.T) {
	w := newWorld(t, restartKubelet)
	loser := w.newRunner(func(c *healers.Config) {
		c.Jobs = &freezingWriter{w.jobs, func() {
			if _, err := w.jobs.UpdateStatus(t.Context(), w.jobs.get(), metav1.UpdateOptions{}); err != nil {
				t.Error(err)
			}
		}}
	})
	if _, err := loser.Advance(t.Context(), w.jobs.get()); !apierrors.IsConflict(err) {
		t.Fatalf("got %v, want a conflict", err)
	}
	w.finish(v1beta1.PhaseSucceeded)
	w.expectEffects(1, restartKubelet)
}

func TestANewMarkGetsASearchOfItsOwn(t *testing.T) {
	w := newWorld(t, restartKubelet)
	w.crashAt(1, true)
	w.runFor(2 * time.Minute)
	w.jobs.job.Status = v1beta1.NodeJobStatus{Phase: v1beta1.PhasePending} // its writer has taken the mark back
	w.crashAt(1, true)
	w.runFor(2 * time.Minute)
	w.expect(v1beta1.PhaseRunning, "to confirm")
}

// A patch cannot be made to depend on the job, so it is the mark that gets such a cordon lifted.
func TestACordonThatLandsAfterItsJobHasEndedCanBeReleased(t *testing.T) {
	w := newReboot(t)
	w.runUntil("cordon")
	frozen := w.newRunner(func(c *healers.Config) {
		c.MayAct = func() bool { return w.runner.Cancel(t.Context(), w.jobs.get(), "The node is well.") == nil }
	})
	if _, err := frozen.Advance(t.Context(), w.jobs.get()); !apierrors.IsConflict(err) {
		t.Errorf("the thawed bot got %v, want a conflict", err)
	}
	w.expect(v1beta1.PhaseCancelled)
	w.expectParked("job-1")
	w.release()
	w.expectGivenBack(0)
}
