package runner_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/test/internal/fakeoos"
	"github.com/noderepair/noderepair/test/internal/machine"
)

// agent is a cloud agent with its own way of delivering a command.
type agent struct {
	*machine.Machine
	run func(ctx context.Context, command string) (string, int)
}

func (a agent) Run(ctx context.Context, command string) (string, int) { return a.run(ctx, command) }

func (w *world) deliverWith(run func(ctx context.Context, command string) (string, int)) {
	w.oos.AddInstance(instanceID, agent{w.machine, run})
}

// makeLate puts the node's clock past any deadline.
func (w *world) makeLate() {
	if err := w.machine.Break("clock-unsynced", "nothing"); err != nil {
		w.Error(err)
	}
}

func TestExitCodesNeverReachTheAgent(t *testing.T) {
	for _, code := range []int32{1, 193, 194} {
		w := newWorld(t, fmt.Sprintf("printf 'no newline' >&2; exit %d", code))
		status := w.finish(v1beta1.PhaseFailed, fmt.Sprintf("exit code %d", code))
		if *status.ExitCode != code || status.Output != "no newline" {
			t.Errorf("exit code %d and output %q", *status.ExitCode, status.Output)
		}
		if effects := w.oos.Effects(instanceID); !slices.Equal(effects, []fakeoos.Effect{fakeoos.RanCommand}) {
			t.Errorf("exit %d had the effects %q", code, effects)
		}
	}
}

func TestAScriptThatHangsIsStopped(t *testing.T) {
	w := newWorld(t, "echo waiting; while :; do :; done")
	w.jobs.job.Spec.Steps[0].TimeoutSeconds = 1
	if status := w.finish(v1beta1.PhaseFailed, "timed out"); status.Output != "waiting" {
		t.Errorf("output %q", status.Output)
	}
}

func TestALateDeliveryRunsNothing(t *testing.T) {
	w := newWorld(t, restartKubelet)
	w.makeLate()
	w.finish(v1beta1.PhaseCancelled, "after its deadline")
	w.expectEffects(1)
}

func TestARepeatedDeliveryRunsOnce(t *testing.T) {
	for name, between := range map[string]func(*world){
		"at once":                        func(*world) {},
		"late, which is not 'never ran'": (*world).makeLate,
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, restartKubelet)
			w.deliverWith(func(ctx context.Context, command string) (string, int) {
				w.machine.Run(ctx, command)
				between(w)
				return w.machine.Run(ctx, command)
			})
			w.finish(v1beta1.PhaseUnknown, "refused the repeat")
			w.expectEffects(1, restartKubelet)
		})
	}
}

func TestNothingRunsWithoutAMarkerOnTheNode(t *testing.T) {
	w := newWorld(t, restartKubelet)
	w.machine.Run(t.Context(), "echo in the way >/run/noderepair")
	w.finish(v1beta1.PhaseCancelled, "could not be unpacked")
	w.expectEffects(1)
}

func TestOutputWithoutItsEndIsUnknown(t *testing.T) {
	w := newWorld(t, "echo all is well")
	w.deliverWith(func(ctx context.Context, command string) (string, int) {
		output, code := w.machine.Run(ctx, command)
		first, _, _ := strings.Cut(output, "\n")
		return first, code
	})
	if status := w.finish(v1beta1.PhaseUnknown, "exit code"); status.Output != "all is well" {
		t.Errorf("output %q", status.Output)
	}
}

func TestAScriptArrivesUntouched(t *testing.T) {
	w := newWorld(t, `cat; echo '{{ oos:name }} @KEY@ $HOME' "it's %s"`+"\n#"+strings.Repeat("é", 5600))
	w.jobs.job.Spec.Steps[0].Operation = "acs.example.com" // not fit for a tag as it is
	if status := w.finish(v1beta1.PhaseSucceeded); status.Output != "{{ oos:name }} @KEY@ $HOME it's %s" {
		t.Errorf("output %q", status.Output)
	}
	w.expectEffects(1)
}

func TestHugeAndSecretOutput(t *testing.T) {
	w := newWorld(t, `i=0
while [ $i -lt 1000 ]; do echo "line $i of a long and very boring account of nothing"; i=$((i + 1)); done
printf '\033[31mpassword=hunter2\033[0m\n'
echo 'pulling from https://robot:hunter2@registry.example/v2'
echo the end`)
	printed := make(chan int, 1)
	w.deliverWith(func(ctx context.Context, command string) (string, int) {
		output, code := w.machine.Run(ctx, command)
		printed <- len(output)
		return output, code
	})
	w.runFor(time.Minute)
	output := w.expect(v1beta1.PhaseSucceeded).Output

	if size := <-printed; size > 8300 {
		t.Errorf("the wrapper printed %d bytes", size)
	}
	const end = "account of nothing\npassword=[redacted]\npulling from https://[redacted]@registry.example/v2\nthe end"
	if len(output) > 2100 || !strings.HasSuffix(output, end) {
		t.Errorf("output of %d bytes:\n%s", len(output), output)
	}
}
