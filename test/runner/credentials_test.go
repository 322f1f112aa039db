package runner_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/healers"
	"github.com/noderepair/noderepair/test/internal/fakeoos"
)

var trust = fakeoos.Trust{RoleARN: "acs:ram::1:role/bot", ProviderARN: "acs:ram::1:oidc-provider/ack", Token: "trusted-jwt"}

func (w *world) serve(handler http.Handler) string {
	server := httptest.NewServer(handler)
	w.Cleanup(server.Close)
	return server.URL
}

func (w *world) use(credentials healers.Credentials) {
	w.runner = w.newRunner(func(c *healers.Config) { c.Credentials, c.PollInterval = credentials, 10*time.Millisecond })
}

func (w *world) write(path, text string) {
	if err := os.WriteFile(path, []byte(text+"\n"), 0o600); err != nil {
		w.Fatal(err)
	}
}

// rrsa and ecsRole come with a working access key, on which the Runner must never fall back.
func (w *world) rrsa() healers.Credentials {
	c := accessKey(keyID, keySecret)
	c.Source, c.RoleARN, c.OIDCProviderARN = healers.SourceRRSA, trust.RoleARN, trust.ProviderARN
	c.OIDCTokenFile, c.STSEndpoint = filepath.Join(w.TempDir(), "token"), w.serve(w.oos.STS(trust))
	w.write(c.OIDCTokenFile, trust.Token)
	return c
}

func (w *world) ecsRole() healers.Credentials {
	c := accessKey(keyID, keySecret)
	c.Source, c.MetadataEndpoint = healers.SourceECSRAMRole, w.serve(w.oos.Metadata("worker"))
	return c
}

// forEachRole runs a test with each source of temporary keys, and names the action that fetches one.
func forEachRole(t *testing.T, test func(w *world, fetch string)) {
	for fetch, credentials := range map[string]func(*world) healers.Credentials{
		fakeoos.AssumeRoleWithOIDC: (*world).rrsa,
		fakeoos.ReadInstanceRole:   (*world).ecsRole,
	} {
		t.Run(fetch, func(t *testing.T) {
			w := newWorld(t, restartKubelet)
			w.use(credentials(w))
			test(w, fetch)
		})
	}
}

func TestATemporaryKeyIsKeptAndRenewed(t *testing.T) {
	forEachRole(t, func(w *world, fetch string) {
		expectFetches := func(want int) {
			w.Helper()
			w.expectFindings(w.inspect(), "ok ok ok ok ok")
			if got := w.oos.Calls(fetch); got != want {
				w.Errorf("a key was fetched %d times, want %d", got, want)
			}
		}
		w.finish(v1beta1.PhaseSucceeded)
		w.skip(50 * time.Minute)
		expectFetches(1)

		// The old key bridges a renewal that fails.
		w.skip(7 * time.Minute)
		w.oos.Inject(fetch, fakeoos.InternalError)
		expectFetches(3)
		w.expectEffects(1, restartKubelet)
	})
}

func TestAJobWaitsForAKey(t *testing.T) {
	forEachRole(t, func(w *world, fetch string) {
		w.oos.Inject(fetch, fakeoos.LostReply, fakeoos.HTMLBadGateway, fakeoos.Throttled)
		w.advance()
		w.expect(v1beta1.PhasePending, "has not started")
		w.finish(v1beta1.PhaseSucceeded)
		w.expectEffects(1, restartKubelet)
	})
}

func TestLosingTheKeyAfterTheMarkLeavesNothingUnknown(t *testing.T) {
	forEachRole(t, func(w *world, fetch string) {
		w.inspect()
		w.skip(54 * time.Minute)
		w.jobs.job.CreationTimestamp.Time = w.now()
		// The key ends between the look-up and the start.
		w.oos.SetHook(func(call fakeoos.Call) bool {
			if call.Action == fakeoos.ListExecutions && call.Stage == fakeoos.Accepted {
				w.skip(7 * time.Minute)
				w.oos.SetHook(func(call fakeoos.Call) bool { return call.Action == fetch })
			}
			return false
		})
		w.advance()
		w.expect(v1beta1.PhasePending, "cannot be reached")
		if w.jobs.writes != 2 {
			w.Errorf("the job was written %d times, want the mark and its removal", w.jobs.writes)
		}
		w.skip(time.Hour)
		w.finish(v1beta1.PhaseCancelled, "did not run", "cannot be reached")
		w.expectEffects(0)
	})
}

func TestARevokedTemporaryKeyIsReplaced(t *testing.T) {
	forEachRole(t, func(w *world, _ string) {
		w.inspect()
		w.oos.SetAccessKey("another", "key")
		w.advance()
		w.expect(v1beta1.PhasePending, "temporary credentials")
		w.finish(v1beta1.PhaseSucceeded)
	})
}

func TestTheOIDCTokenIsReadAfreshAndNeverRepeated(t *testing.T) {
	w := newWorld(t, restartKubelet)
	credentials := w.rrsa()
	w.use(credentials)
	w.write(credentials.OIDCTokenFile, "hunter2")
	if status := w.finish(v1beta1.PhaseCancelled, "did not run", "trust policy"); strings.Contains(status.Message, "hunter2") {
		t.Errorf("the job holds the token: %s", status.Message)
	}
	w.write(credentials.OIDCTokenFile, trust.Token)
	w.expectFindings(w.inspect(), "ok ok ok ok ok")
}

func TestAnAccessKeyRotatesUnderAJob(t *testing.T) {
	w := newWorld(t, restartKubelet)
	w.use(healers.Credentials{AccessKey: func() (string, string) {
		if w.oos.Calls(fakeoos.StartExecution) > 0 {
			return "new-key", "new-secret"
		}
		return keyID, keySecret
	}})
	w.oos.SetHook(func(call fakeoos.Call) bool {
		if call.Action == fakeoos.StartExecution {
			w.oos.SetAccessKey("new-key", "new-secret")
		}
		return false
	})
	w.finish(v1beta1.PhaseSucceeded)
	if started := w.oos.Executions(); len(started) != 1 {
		t.Errorf("executions: %v", started)
	}
}
