package runner_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/healers"
	"github.com/noderepair/noderepair/test/internal/fakeoos"
)

func TestBuiltinsCureTheirFaults(t *testing.T) {
	faults := map[string]string{
		"collect-diagnostics": "healthy",
		"restart-ntpd":        "clock-unsynced", // the clock is so far ahead that any deadline has passed
		"restart-kubelet":     "kubelet-unreachable",
		"prune-containers":    "runtime-message-too-large",
		"prune-images":        "disk-full",
		"vacuum-logs":         "disk-full",
		"restart-runtime":     "pleg-unhealthy",
		"reboot":              "kernel-deadlock",
		"force-reboot":        "kernel-deadlock",
	}
	onlyParks := func(operation healers.Operation) bool { return operation.Name == "cordon" || operation.Name == "drain" }
	for _, operation := range slices.DeleteFunc(healers.Builtins(), onlyParks) {
		t.Run(operation.Name, func(t *testing.T) {
			w := newWorldFor(t, operation)
			curedBy := ""
			if faults[operation.Name] == "disk-full" {
				curedBy = operation.Name
			}
			if err := w.machine.Break(faults[operation.Name], curedBy); err != nil {
				t.Fatal(err)
			}
			status := w.finish(v1beta1.PhaseSucceeded, strings.TrimPrefix(operation.Name, "force-"))

			if left := w.machine.Report().Faults; len(left) > 0 {
				t.Errorf("faults left: %q", left)
			}
			executions := w.oos.Executions()
			want := fakeoos.Execution{ID: status.ExecutionID, InstanceID: instanceID, Operation: operation.Name, Status: "Success"}
			if diff := cmp.Diff(want, executions[len(executions)-1]); diff != "" {
				t.Errorf("the last execution (-want +got):\n%s", diff)
			}
			if _, _, ok := healers.Evidence(w.jobs.get()); ok != (operation.Steps[0].Operation == "collect-diagnostics") {
				t.Errorf("it has evidence: %t", ok)
			}
		})
	}
}

func TestStatusHoldsTheResult(t *testing.T) {
	w := newWorld(t, restartKubelet+"; echo done")
	w.jobs.job.Status.Outcome = v1beta1.OutcomeCured
	status := w.finish(v1beta1.PhaseSucceeded)
	w.expectEffects(1, restartKubelet)

	result := v1beta1.StepResult{ExecutionID: w.oos.Executions()[0].ID, ExitCode: new(int32(0)), Output: "done"}
	want := v1beta1.NodeJobStatus{
		Phase: v1beta1.PhaseSucceeded, Message: "mend finished with exit code 0.", Outcome: v1beta1.OutcomeCured,
		StepResult: result, StartedAt: status.StartedAt, FinishedAt: status.FinishedAt,
		Steps: []v1beta1.StepStatus{{
			Operation: "mend", Phase: v1beta1.PhaseSucceeded, Message: status.Message, Key: status.Steps[0].Key,
			StepResult: result, StartedAt: status.StartedAt, FinishedAt: status.FinishedAt,
		}},
	}
	if diff := cmp.Diff(want, status); diff != "" {
		t.Errorf("status (-want +got):\n%s", diff)
	}
	if !status.StartedAt.Before(status.FinishedAt) {
		t.Errorf("started at %v and finished at %v", status.StartedAt, status.FinishedAt)
	}
}

func TestOnlyOpenJobsAreAdvanced(t *testing.T) {
	for _, phase := range []v1beta1.Phase{"", v1beta1.PhaseSucceeded, v1beta1.PhaseFailed, v1beta1.PhaseCancelled, v1beta1.PhaseUnknown} {
		w := newWorld(t, restartKubelet)
		w.jobs.job.Status.Phase = phase
		w.finish(phase)
		w.expectEffects(0)
	}
}

func TestNoNewsIsNotWritten(t *testing.T) {
	w := newWorld(t, restartKubelet)
	w.oos.SetUnknownStatus(true)
	w.runFor(time.Minute)
	w.expect(v1beta1.PhaseRunning, "OOS is running mend")
	if w.jobs.writes != 2 {
		t.Errorf("%d writes, want the mark and the execution id", w.jobs.writes)
	}
}

func TestStepsRunInOrder(t *testing.T) {
	t.Run("to the end", func(t *testing.T) {
		w := newWorld(t, restartChronyd, restartKubelet+"; echo second")
		if status := w.finish(v1beta1.PhaseSucceeded); status.Output != "second" || len(status.Steps) != 2 {
			t.Errorf("status: %+v", status)
		}
		w.expectEffects(2, restartChronyd, restartKubelet)
	})
	t.Run("until one fails", func(t *testing.T) {
		w := newWorld(t, restartChronyd, "exit 3", restartKubelet)
		w.finish(v1beta1.PhaseFailed, "exit code 3")
		w.expectEffects(2, restartChronyd)
	})
	t.Run("and a job that is half done is neither Pending nor Cancelled", func(t *testing.T) {
		w := newWorld(t, restartChronyd, restartKubelet)
		w.advance()
		w.skip(8 * time.Minute)
		w.awaitOOS()
		w.advance()
		w.oos.SetDown(true)
		w.runFor(8 * time.Minute) // the second step has a start time-out of its own
		w.expect(v1beta1.PhaseRunning, "Step 2 of 2", "has not started")
		w.finish(v1beta1.PhaseFailed, "did not run")
		w.expectEffects(1, restartChronyd)
	})
}

func TestJobsThatCannotRun(t *testing.T) {
	for name, test := range map[string]struct {
		change func(*v1beta1.NodeJobSpec)
		says   string
	}{
		"no steps":                 {func(s *v1beta1.NodeJobSpec) { s.Steps = nil }, "script is empty"},
		"a huge script":            {func(s *v1beta1.NodeJobSpec) { s.Steps[0].Script = strings.Repeat("#", 16384) }, "shorten it"},
		"a later version's action": {func(s *v1beta1.NodeJobSpec) { s.Steps[0].Action = "replace" }, `"replace"`},
		"no provider id":           {func(s *v1beta1.NodeJobSpec) { s.ProviderID = "" }, "spec.providerID"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, restartKubelet)
			test.change(&w.jobs.job.Spec)
			w.finish(v1beta1.PhaseCancelled, test.says)
			w.expectEffects(0)
		})
	}
}

func TestCancel(t *testing.T) {
	for _, phase := range []v1beta1.Phase{"", v1beta1.PhasePending} {
		w := newWorld(t, restartKubelet)
		w.jobs.job.Status.Phase = phase
		stale := w.jobs.get()
		if err := w.runner.Cancel(t.Context(), w.jobs.get(), "The node is well."); err != nil {
			t.Fatal(err)
		}
		if _, err := w.runner.Advance(t.Context(), stale); phase != "" && !apierrors.IsConflict(err) {
			t.Errorf("advancing a stale copy gave %v, want a conflict", err)
		}
		w.finish(v1beta1.PhaseCancelled, "The node is well.")
		w.expectEffects(0)
	}
}

func TestCancelComesTooLate(t *testing.T) {
	w := newWorld(t, restartKubelet)
	before := w.jobs.get()
	w.advance()
	if slices.ContainsFunc([]*v1beta1.NodeJob{before, w.jobs.get()}, func(job *v1beta1.NodeJob) bool {
		return w.runner.Cancel(t.Context(), job, "No.") == nil
	}) {
		t.Error("a job that has started was cancelled")
	}
	w.finish(v1beta1.PhaseSucceeded)
}
