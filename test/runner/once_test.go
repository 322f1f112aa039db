package runner_test

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/healers"
	"github.com/noderepair/noderepair/test/internal/fakeoos"
)

func TestRacingRunnersStartOnce(t *testing.T) {
	const racers = 2
	w := newWorld(t, restartKubelet)

	// Each is told that there is no execution before either marks the step.
	var looked, done sync.WaitGroup
	looked.Add(racers)
	w.oos.SetHook(func(call fakeoos.Call) bool {
		if call.Action == fakeoos.ListExecutions && call.Stage == fakeoos.Accepted {
			looked.Done()
			looked.Wait()
		}
		return false
	})
	var errs [racers]error
	for i := range racers {
		runner, job := w.newRunner(nil), w.jobs.get()
		done.Go(func() { _, errs[i] = runner.Advance(t.Context(), job) })
	}
	done.Wait()
	w.oos.SetHook(nil)

	if (errs[0] == nil) == (errs[1] == nil) || !apierrors.IsConflict(errors.Join(errs[:]...)) {
		t.Errorf("errors %v, want one conflict", errs)
	}
	w.finish(v1beta1.PhaseSucceeded)
	w.expectEffects(1, restartKubelet)
}

func TestFindingTheMarkDoesNotDisturbItsWriter(t *testing.T) {
	w := newWorld(t, restartKubelet)
	other := w.newRunner(nil)
	w.oos.SetHook(func(call fakeoos.Call) bool {
		if call.Action == fakeoos.StartExecution && call.Stage == fakeoos.Received {
			if _, err := other.Advance(t.Context(), w.jobs.get()); err != nil {
				t.Error(err)
			}
		}
		return false
	})
	w.finish(v1beta1.PhaseSucceeded)
	w.expectEffects(1, restartKubelet)
}

var errCrashed = errors.New("crashed")

// crashingWriter dies at one write, just before or just after it lands.
type crashingWriter struct {
	*jobStore
	writesLeft int
	lands      bool
}

func (c *crashingWriter) UpdateStatus(ctx context.Context, job *v1beta1.NodeJob, options metav1.UpdateOptions) (*v1beta1.NodeJob, error) {
	if c.writesLeft--; c.writesLeft > 0 {
		return c.jobStore.UpdateStatus(ctx, job, options)
	}
	if c.lands {
		if _, err := c.jobStore.UpdateStatus(ctx, job, options); err != nil {
			return nil, err
		}
	}
	return nil, errCrashed
}

// crashAt runs the job with a Runner that dies at a write.
func (w *world) crashAt(write int, lands bool) {
	w.Helper()
	doomed := w.newRunner(func(c *healers.Config) { c.Jobs = &crashingWriter{w.jobs, write, lands} })
	for {
		w.awaitOOS()
		again, err := doomed.Advance(w.Context(), w.jobs.get())
		if errors.Is(err, errCrashed) {
			return
		}
		if again == 0 {
			w.Fatalf("the job ended before write %d: %v", write, err)
		}
		w.skip(again)
	}
}

func TestACrashAtAnyWriteNeverStartsTwice(t *testing.T) {
	const writesPerStep = 3 // the mark, the execution id, the result
	commands := []string{restartChronyd, restartKubelet}
	for i := range len(commands) * writesPerStep {
		for _, lands := range []bool{false, true} {
			t.Run(fmt.Sprintf("write %d lands=%t", i+1, lands), func(t *testing.T) {
				w := newWorld(t, commands...)
				w.crashAt(i+1, lands)

				phase, ran := v1beta1.PhaseSucceeded, commands
				if markedButNotSent := lands && i%writesPerStep == 0; markedButNotSent {
					phase, ran = v1beta1.PhaseUnknown, commands[:i/writesPerStep]
				}
				w.finish(phase)
				w.expectEffects(len(ran), ran...)
			})
		}
	}
}

func TestAKillDuringTheCall(t *testing.T) {
	for _, test := range []struct {
		stage fakeoos.Stage
		phase v1beta1.Phase
		ran   []string
	}{
		{fakeoos.Received, v1beta1.PhaseUnknown, nil},
		{fakeoos.Accepted, v1beta1.PhaseSucceeded, []string{restartKubelet}},
	} {
		w := newWorld(t, restartKubelet)
		ctx, kill := context.WithCancel(t.Context())
		w.oos.SetHook(func(call fakeoos.Call) bool {
			if call != (fakeoos.Call{Action: fakeoos.StartExecution, Stage: test.stage, Operation: "mend"}) {
				return false
			}
			kill()
			return true
		})
		_, _ = w.newRunner(nil).Advance(ctx, w.jobs.get()) // a dead bot's result reaches nobody
		w.finish(test.phase)
		w.expectEffects(1, test.ran...)
	}
}

func TestALostReplyIsFoundByItsTag(t *testing.T) {
	w := newWorld(t, restartKubelet)
	w.oos.SetListingDelay(time.Hour)
	w.oos.Inject(fakeoos.StartExecution, fakeoos.LostReply)
	w.runFor(2 * time.Minute)
	w.expect(v1beta1.PhaseRunning, "to confirm")

	w.oos.SetListingDelay(0)
	if status := w.finish(v1beta1.PhaseSucceeded); status.ExecutionID != w.oos.Executions()[0].ID {
		t.Errorf("adopted %q of %v", status.ExecutionID, w.oos.Executions())
	}
	w.expectEffects(1, restartKubelet)
}

func TestAnUnclearStartIsNeverSentAgain(t *testing.T) {
	for _, fault := range []fakeoos.Fault{fakeoos.InternalError, fakeoos.HTMLBadGateway, fakeoos.EmptyUnavailable} {
		t.Run(string(fault), func(t *testing.T) {
			w := newWorld(t, restartKubelet)
			w.oos.Inject(fakeoos.StartExecution, fault)
			w.runFor(3 * time.Minute)
			key := w.expect(v1beta1.PhaseRunning).Steps[0].Key
			w.runFor(time.Minute)
			w.expect(v1beta1.PhaseUnknown, "will not send it again", "noderepair-step="+key)
			w.expectEffects(1)
		})
	}
}

func TestAStartThatHangsIsNeverSentAgain(t *testing.T) {
	w := newWorld(t, restartKubelet)
	w.oos.Inject(fakeoos.StartExecution, fakeoos.Hang)
	ctx, giveUp := context.WithCancel(t.Context())
	defer giveUp()
	w.oos.SetHook(func(call fakeoos.Call) bool {
		if call.Action == fakeoos.StartExecution {
			giveUp() // in place of the call's own 15 seconds
		}
		return false
	})
	if _, err := w.runner.Advance(ctx, w.jobs.get()); err != nil {
		t.Fatal(err)
	}
	w.finish(v1beta1.PhaseUnknown, "will not send it again")
	w.expectEffects(1)
}

func TestALostReplyIsFoundThroughBadListings(t *testing.T) {
	w := newWorld(t, restartKubelet)
	w.oos.Inject(fakeoos.StartExecution, fakeoos.LostReply)
	w.advance()
	w.oos.Inject(fakeoos.ListExecutions, fakeoos.Throttled, fakeoos.InternalError, fakeoos.HTMLBadGateway, fakeoos.EmptyUnavailable, fakeoos.LostReply)
	w.finish(v1beta1.PhaseSucceeded)
	w.expectEffects(1, restartKubelet)
}

func TestAnExecutionThatIsListedTooLateIsUnknown(t *testing.T) {
	w := newWorld(t, restartKubelet)
	w.oos.SetListingDelay(time.Hour)
	w.oos.Inject(fakeoos.StartExecution, fakeoos.LostReply)
	w.finish(v1beta1.PhaseUnknown, "lists no execution")
	w.expectEffects(1, restartKubelet)
}

func TestAnOutageDoesNotCountAsNothingFound(t *testing.T) {
	w := newWorld(t, restartKubelet)
	w.oos.SetListingDelay(time.Hour)
	w.oos.Inject(fakeoos.StartExecution, fakeoos.LostReply)
	w.runFor(time.Minute)
	w.oos.SetDown(true)
	w.runFor(4 * time.Minute)
	w.oos.SetDown(false)
	w.runFor(time.Minute)
	w.expect(v1beta1.PhaseRunning)

	w.oos.SetListingDelay(0)
	w.finish(v1beta1.PhaseSucceeded)
	w.expectEffects(1, restartKubelet)
}

func TestAJobRestoredAsPendingAdoptsItsExecution(t *testing.T) {
	w := newWorld(t, restartKubelet)
	w.finish(v1beta1.PhaseSucceeded)
	w.jobs.job.Status = v1beta1.NodeJobStatus{Phase: v1beta1.PhasePending}
	w.skip(time.Hour)
	w.finish(v1beta1.PhaseSucceeded)
	w.expectEffects(1, restartKubelet)
}
