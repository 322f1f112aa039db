package runner_test

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/noderepair/noderepair/healers"
	"github.com/noderepair/noderepair/test/internal/fakeoos"
)

func (w *world) inspect(templates ...string) []healers.Finding {
	return w.runner.Inspect(w.Context(), w.jobs.get().Spec.ProviderID, templates...)
}

// expectFindings takes a word for each of credentials, clock, region, templates and permissions.
func (w *world) expectFindings(findings []healers.Finding, want string) {
	w.Helper()
	var checks, got []string
	for _, finding := range findings {
		word := "ok"
		if finding.Err != nil {
			word = "FAIL"
		} else if finding.Skipped {
			word = "-"
		}
		checks, got = append(checks, finding.Check), append(got, word)
	}
	if strings.Join(got, " ") != want || strings.Join(checks, " ") != "credentials clock region templates permissions" {
		w.Errorf("got %s, want %s: %v", got, want, findings)
	}
}

func TestInspect(t *testing.T) {
	for name, test := range map[string]struct {
		set        func(*world)
		want, says string
	}{
		"well":           {func(*world) {}, "ok ok ok ok ok", "only a reboot proves"},
		"no key":         {func(w *world) { w.use(healers.Credentials{}) }, "FAIL - - - -", "no cloud credentials"},
		"wrong secret":   {func(w *world) { w.use(accessKey(keyID, "other")) }, "FAIL ok ok - -", "ALIBABA_CLOUD_ACCESS_KEY_SECRET"},
		"no token file":  {func(w *world) { c := w.rrsa(); c.OIDCTokenFile += "x"; w.use(c) }, "FAIL - - - -", "OIDC_TOKEN_FILE"},
		"wrong role":     {func(w *world) { c := w.ecsRole(); c.RAMRole = "other"; w.use(c) }, "FAIL - - - -", "does not have the ECS RAM role other"},
		"slow clock":     {func(w *world) { w.oos.SetClockSkew(630 * time.Second) }, "ok FAIL ok ok ok", `10m\d+s behind`},
		"very fast":      {func(w *world) { w.oos.SetClockSkew(-time.Hour) }, "- FAIL ok - -", `1h0m\d+s ahead`},
		"no provider id": {func(w *world) { w.jobs.job.Spec.ProviderID = "" }, "- - FAIL - -", "no provider id"},
		"other region":   {func(w *world) { w.jobs.job.Spec.ProviderID = "cn-beijing.i-1" }, "- ok FAIL - -", "cn-beijing"},
		"unreachable":    {func(w *world) { w.server.Close() }, "- - FAIL - -", "cannot be reached"},
		"may not list":   {func(w *world) { w.oos.SetDenied(fakeoos.ListExecutions, true) }, "ok ok ok ok FAIL", "Allow oos:ListExecutions"},
		"may not read":   {func(w *world) { w.oos.SetDenied(fakeoos.GetTemplate, true) }, "ok ok ok - ok", "Allow oos:GetTemplate"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			test.set(w)
			findings := w.inspect()
			w.expectFindings(findings, test.want)
			if !regexp.MustCompile(test.says).MatchString(fmt.Sprint(findings)) {
				t.Errorf("nothing says %q: %v", test.says, findings)
			}
			if w.oos.Calls(fakeoos.StartExecution) > 0 {
				t.Error("something was started")
			}
		})
	}
}

func TestInspectNamesMissingTemplates(t *testing.T) {
	w := newWorld(t)
	w.runner = w.newRunner(func(c *healers.Config) {
		c.Called = func(bool) { t.Error("a check was counted as a call, which would pass for an outage") }
	})
	w.oos.AddTemplate(fakeoos.Template{Name: "present"})
	findings := w.inspect("present", "gone", "absent", "gone")
	w.expectFindings(findings, "ok ok ok FAIL ok")
	if said := fmt.Sprint(findings[3].Err); !strings.Contains(said, "no template absent or gone in "+region) {
		t.Error(said)
	}
	w.expectEffects(0)
}

func TestProbe(t *testing.T) {
	w := newWorld(t)
	w.use(w.rrsa())
	w.oos.Inject(fakeoos.ListExecutions, fakeoos.InternalError)
	for range 2 {
		if detail, err := w.runner.Probe(t.Context(), region+"."+instanceID); err != nil || !strings.Contains(detail, instanceID) {
			t.Fatalf("got %q, %v", detail, err)
		}
	}
	w.expectEffects(2)
	if operation := w.oos.Executions()[0].Operation; operation != "collect-diagnostics" || w.jobs.writes > 0 {
		t.Errorf("the probe is tagged %q and wrote a job %d times", operation, w.jobs.writes)
	}
}

func TestAFailedProbeNamesItsCause(t *testing.T) {
	for says, set := range map[string]func(w *world, giveUp func()){
		"Allow oos:StartExecution":  func(w *world, _ func()) { w.oos.SetDenied(fakeoos.StartExecution, true) },
		"Allow oos:ListExecutions":  func(w *world, _ func()) { w.oos.SetDenied(fakeoos.ListExecutions, true) },
		"ecs:RunCommand":            func(w *world, _ func()) { w.oos.SetECSDenied(true) },
		"ClientNotRunning":          func(w *world, _ func()) { w.machine.PowerOff() },
		"did not find the instance": func(w *world, _ func()) { w.jobs.job.Spec.ProviderID = region + ".i-gone" },
		"did not finish in time": func(w *world, giveUp func()) {
			w.oos.SetUnknownStatus(true)
			w.oos.SetHook(func(call fakeoos.Call) bool {
				if call.Action == fakeoos.ListExecutions {
					giveUp()
				}
				return false
			})
		},
	} {
		t.Run(says, func(t *testing.T) {
			w := newWorld(t)
			w.use(accessKey(keyID, keySecret))
			ctx, giveUp := context.WithCancel(t.Context())
			defer giveUp()
			set(w, giveUp)
			if _, err := w.runner.Probe(ctx, w.jobs.get().Spec.ProviderID); err == nil || !strings.Contains(err.Error(), says) {
				t.Errorf("got %v", err)
			}
		})
	}
}
