package runner_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/healers"
	"github.com/noderepair/noderepair/test/internal/fakeoos"
)

// newRestart returns a world whose job is the built-in restart-kubelet, with a script of its own for the evidence.
func newRestart(t *testing.T, evidence string) *world {
	restart := builtin("restart-kubelet")
	restart.Steps[0].Script, restart.Steps[1].Script = evidence, restartKubelet+"; echo restarted"
	return newWorldFor(t, restart)
}

func TestEvidenceIsKeptWholeAndApart(t *testing.T) {
	line := strings.Repeat("x", 99)
	w := newRestart(t, "echo password=hunter2; i=0; while [ $i -lt 80 ]; do echo "+line+"; i=$((i + 1)); done")
	w.advance()
	if _, _, ok := healers.Evidence(w.jobs.get()); ok {
		t.Error("a step that is running gave evidence")
	}
	status := w.finish(v1beta1.PhaseSucceeded, "restart-kubelet finished")

	want := v1beta1.StepResult{ExecutionID: w.oos.Executions()[1].ID, ExitCode: new(int32(0)), Output: "restarted"}
	if diff := cmp.Diff(want, status.StepResult); diff != "" {
		t.Errorf("the job's result (-want +got):\n%s", diff)
	}
	output, at, ok := healers.Evidence(w.jobs.get())
	if !ok || output != "password=[redacted]"+strings.Repeat("\n"+line, 80) || !at.Equal(status.Steps[0].FinishedAt.Time) {
		t.Errorf("evidence of %s, %t:\n%s", at, ok, output)
	}
}

func TestTheRepairFollowsHoweverItsEvidenceEnds(t *testing.T) {
	for name, test := range map[string]struct {
		trouble func(*world)
		phase   v1beta1.Phase
	}{
		"it fails":         {func(w *world) { w.jobs.job.Spec.Steps[0].Script = "exit 3" }, v1beta1.PhaseFailed},
		"it comes late":    {(*world).makeLate, v1beta1.PhaseCancelled},
		"no agent":         {func(w *world) { w.machine.PowerOff() }, v1beta1.PhaseFailed},
		"the call is lost": {func(w *world) { w.oos.Inject(fakeoos.StartExecution, fakeoos.InternalError) }, v1beta1.PhaseUnknown},
		"it never ends":    {func(w *world) { w.oos.SetUnknownStatus(true) }, v1beta1.PhaseUnknown},
		"OOS is down":      {func(w *world) { w.oos.SetDown(true) }, v1beta1.PhaseCancelled},
		"no exit code": {func(w *world) {
			w.deliverWith(func(context.Context, string) (string, int) { return "", 0 })
		}, v1beta1.PhaseUnknown},
	} {
		t.Run(name, func(t *testing.T) {
			w := newRestart(t, "echo evidence")
			test.trouble(w)
			w.runWhile(func(status v1beta1.NodeJobStatus) bool {
				return len(status.Steps) == 0 || !status.Steps[0].Phase.Finished()
			})
			if evidence := w.jobs.get().Status.Steps[0]; evidence.Phase != test.phase || w.now().Sub(w.began) > 4*time.Minute {
				t.Errorf("after %s the evidence is %+v, want %s", w.now().Sub(w.began), evidence, test.phase)
			}

			w.oos.SetDown(false)
			w.oos.SetUnknownStatus(false)
			w.oos.AddInstance(instanceID, w.machine)
			if err := w.machine.Break("healthy", ""); err != nil {
				t.Fatal(err)
			}
			w.finish(v1beta1.PhaseSucceeded, "restart-kubelet finished")
		})
	}
}

func TestEvidenceAloneIsNoRepair(t *testing.T) {
	for says, trouble := range map[string]func(*world){
		"Allow oos:StartExecution": func(w *world) { w.oos.SetDenied(fakeoos.StartExecution, true) },
		"bot was stopped":          func(w *world) { w.skip(time.Hour) },
	} {
		w := newRestart(t, "echo evidence")
		w.advance()
		trouble(w)
		if status := w.finish(v1beta1.PhaseCancelled, "restart-kubelet did not run", says); status.StepResult != (v1beta1.StepResult{}) {
			t.Errorf("the job has the result %+v", status.StepResult)
		}
		if output, _, _ := healers.Evidence(w.jobs.get()); output != "evidence" {
			t.Errorf("evidence %q", output)
		}
	}
}
