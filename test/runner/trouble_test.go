package runner_test

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
	"time"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/healers"
	"github.com/noderepair/noderepair/test/internal/fakeoos"
)

func TestThrottlingBacksOff(t *testing.T) {
	w := newWorld(t, restartKubelet)
	w.oos.Inject(fakeoos.StartExecution, fakeoos.Throttled, fakeoos.Throttled, fakeoos.ThrottledRetryAfter)

	for attempt, atLeast := range []time.Duration{5 * time.Second, 10 * time.Second, fakeoos.RetryAfter} {
		again := w.advance()
		if again < atLeast {
			t.Errorf("back-off %d is %s, want at least %s", attempt+1, again, atLeast)
		}
		if status := w.expect(v1beta1.PhasePending, "throttling", "until"); len(status.Steps) > 0 || status.StartedAt != nil {
			t.Errorf("a Pending job shows a start: %+v", status)
		}
		w.skip(again - time.Second)
		w.skip(w.advance()) // early, as when a status write wakes the engine
		w.expectEffects(attempt + 1)
	}
	w.finish(v1beta1.PhaseSucceeded)
	w.expectEffects(4, restartKubelet)
}

func TestEveryAttemptSendsTheSameRequest(t *testing.T) {
	w := newWorld(t, restartKubelet)
	starts := make(chan string, 2)
	spy := httptest.NewServer(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Acs-Action") == fakeoos.StartExecution {
			starts <- r.URL.RawQuery
		}
		w.oos.ServeHTTP(rw, r)
	}))
	defer spy.Close()
	w.runner = w.newRunner(func(c *healers.Config) { c.Endpoint = spy.URL })
	w.oos.Inject(fakeoos.StartExecution, fakeoos.ThrottledRetryAfter)

	w.finish(v1beta1.PhaseSucceeded)
	if first, second := <-starts, <-starts; first != second {
		t.Errorf("one ClientToken came with two requests:\n%s\n%s", first, second)
	}
}

func TestAnOutageLeavesTheJobPending(t *testing.T) {
	w := newWorld(t, restartKubelet)
	w.oos.SetDown(true)
	w.runFor(8 * time.Minute)
	w.expect(v1beta1.PhasePending, "503", "until "+w.began.Add(10*time.Minute).UTC().Format("15:04 UTC"))
	if w.jobs.writes != 1 {
		t.Errorf("the wait was written %d times", w.jobs.writes)
	}

	w.oos.SetDown(false)
	w.finish(v1beta1.PhaseSucceeded)
	w.expectEffects(1, restartKubelet)
}

func TestTheWaitToStartEnds(t *testing.T) {
	for cause, trouble := range map[string]func(*world){
		"503":               func(w *world) { w.oos.SetDown(true) },
		"cannot be reached": func(w *world) { w.server.Close() },
		"bot was stopped":   func(w *world) { w.skip(11 * time.Minute) },
		"throttling": func(w *world) {
			w.oos.Inject(fakeoos.StartExecution, slices.Repeat([]fakeoos.Fault{fakeoos.Throttled}, 100)...)
		},
	} {
		t.Run(cause, func(t *testing.T) {
			w := newWorld(t, restartKubelet)
			trouble(w)
			w.runFor(11 * time.Minute)
			w.expect(v1beta1.PhaseCancelled, "within 10 minutes", cause)
			if started := w.oos.Executions(); len(started) > 0 {
				t.Errorf("a Cancelled job has executions: %v", started)
			}
		})
	}
}

func TestARefusalNamesItsFix(t *testing.T) {
	for name, test := range map[string]struct {
		config func(*healers.Config)
		denied string
		fix    string
	}{
		"wrong key":      {config: func(c *healers.Config) { c.Credentials = accessKey("other", keySecret) }, fix: "Set ALIBABA_CLOUD_ACCESS_KEY_ID to"},
		"wrong secret":   {config: func(c *healers.Config) { c.Credentials = accessKey(keyID, "other") }, fix: "Set ALIBABA_CLOUD_ACCESS_KEY_SECRET to"},
		"no credentials": {config: func(c *healers.Config) { c.Credentials = healers.Credentials{} }, fix: "no cloud credentials"},
		"may not list":   {denied: fakeoos.ListExecutions, fix: "Allow oos:ListExecutions"},
		"may not start":  {denied: fakeoos.StartExecution, fix: "Allow oos:StartExecution"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, restartKubelet)
			w.runner = w.newRunner(test.config)
			w.oos.SetDenied(test.denied, true)
			w.advance()
			w.expect(v1beta1.PhaseCancelled, "did not run", test.fix)
			if started := w.oos.Executions(); len(started) > 0 {
				t.Errorf("a Cancelled job has executions: %v", started)
			}
		})
	}
}

func TestTheWaitForAResultEnds(t *testing.T) {
	for cause, trouble := range map[string]func(*fakeoos.Server){
		"503":               func(s *fakeoos.Server) { s.SetDown(true) },
		"User.NoPermission": func(s *fakeoos.Server) { s.SetDenied(fakeoos.ListExecutions, true) },
		"had not finished":  func(s *fakeoos.Server) { s.SetUnknownStatus(true) },
		"does not list":     func(s *fakeoos.Server) { s.SetListingDelay(time.Hour) },
	} {
		t.Run(cause, func(t *testing.T) {
			w := newWorld(t, restartKubelet)
			w.advance()
			trouble(w.oos)
			w.runFor(7 * time.Minute)
			w.expect(v1beta1.PhaseRunning)
			w.finish(v1beta1.PhaseUnknown, cause, w.oos.Executions()[0].ID)
			w.expectEffects(1, restartKubelet)
		})
	}
}

func TestAResultThatCameWhileTheBotWasAwayCounts(t *testing.T) {
	w := newWorld(t, restartKubelet)
	w.advance()
	w.skip(24 * time.Hour)
	w.finish(v1beta1.PhaseSucceeded)
}

func TestAnUnknownInstance(t *testing.T) {
	w := newWorld(t, restartKubelet)
	w.jobs.job.Spec.ProviderID = "alicloud://" + region + ".i-gone"
	w.finish(v1beta1.PhaseCancelled, "did not find the instance", "i-gone")
	w.expectEffects(1)
}

func TestAFailedExecutionShowsWhatOOSSaid(t *testing.T) {
	for said, trouble := range map[string]func(*world){
		"ClientNotRunning":      func(w *world) { w.machine.PowerOff() },
		"ecs:DescribeInstances": func(w *world) { w.oos.SetECSDenied(true) },
	} {
		w := newWorld(t, restartKubelet)
		trouble(w)
		w.finish(v1beta1.PhaseFailed, said, "may or may not have run")
		w.expectEffects(1)
	}
}
