package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/testscript"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/internal/paste"
)

func TestDiagnoseScripts(t *testing.T) {
	cluster := httptest.NewServer(http.HandlerFunc(serveCluster))
	t.Cleanup(cluster.Close)
	stopped := httptest.NewServer(nil)
	stopped.Close()
	testscript.Run(t, testscript.Params{
		Dir: "testdata/diagnose",
		Setup: func(env *testscript.Env) error {
			env.Setenv("CLUSTER", cluster.URL)
			env.Setenv("STOPPED", stopped.URL)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits},
	})
}

// exits CODE PROGRAM ARGS... is exec with a check of the exit code.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	if err := ts.Exec(args[1], args[2:]...); fmt.Sprint(err) != "exit status "+args[0] {
		ts.Fatalf("got %v, want exit status %s", err, args[0])
	}
}

// serveCluster has a healthy node and, on a second page, a stalled one with a telling event. The bot is not installed.
func serveCluster(w http.ResponseWriter, r *http.Request) {
	node := func(name string, ready corev1.ConditionStatus, message string) []corev1.Node {
		return []corev1.Node{{
			ObjectMeta: metav1.ObjectMeta{Name: name},
			Status:     corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: ready, Message: message}}},
		}}
	}
	w.Header().Set("Content-Type", "application/json")
	reply, query := json.NewEncoder(w), r.URL.Query()
	switch {
	case r.URL.Path == "/api/v1/events":
		_ = reply.Encode(corev1.EventList{Items: []corev1.Event{{
			InvolvedObject: corev1.ObjectReference{Kind: "Node", Name: "w-2"}, LastTimestamp: metav1.Now(),
			Type: "Warning", Reason: "ContainerGCFailed", Message: "code = ResourceExhausted desc = message larger than max",
		}}})
	case r.URL.Path != "/api/v1/nodes":
		http.NotFound(w, r)
	case query.Get("fieldSelector") == "metadata.name=w-2", query.Get("continue") == "more":
		_ = reply.Encode(corev1.NodeList{Items: node("w-2", corev1.ConditionFalse, "PLEG is not healthy")})
	case query.Get("fieldSelector") == "":
		_ = reply.Encode(corev1.NodeList{ListMeta: metav1.ListMeta{Continue: "more"}, Items: node("w-1", corev1.ConditionTrue, "")})
	default:
		_ = reply.Encode(corev1.NodeList{})
	}
}

func TestSizeLimit(t *testing.T) {
	path := filepath.Join(t.TempDir(), "sparse")
	if err := errors.Join(os.WriteFile(path, nil, 0o600), os.Truncate(path, paste.MaxBytes+1)); err != nil {
		t.Fatal(err)
	}
	if err := checkSizes([]string{path}); !errors.Is(err, paste.ErrTooLarge) {
		t.Errorf("a large file: got %v, want ErrTooLarge", err)
	}
	pipe := strings.NewReader("123456")
	if _, err := readSources(pipe, []string{"-"}, 3); !errors.Is(err, paste.ErrTooLarge) || pipe.Len() == 0 {
		t.Errorf("a long pipe: got %v with %d bytes left, want ErrTooLarge before its end", err, pipe.Len())
	}
	if _, err := readSources(io.MultiReader(), []string{"-"}, 0); errors.Is(err, paste.ErrTooLarge) {
		t.Error("input at the limit was refused for its size")
	}
}

func TestTextOnATerminal(t *testing.T) {
	r := report{Nodes: []nodeReport{{Name: "w\x1b[2J", findingReport: findingReport{
		Cause: "disk-full", Title: "full", Evidence: []string{"one\atwo\u009bthree four"},
	}}}}
	var out strings.Builder
	if err := r.writeText(&out, style{colour: true, width: labelWidth + 13}); err != nil {
		t.Fatal(err)
	}
	want := "\x1b[1;31mw [2J: full\x1b[0m (disk-full)\n\x1b[2m  Evidence  \x1b[0mone two three\n\x1b[2m            \x1b[0mfour\n"
	if diff := cmp.Diff(want, out.String()); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestProbeCountsUntilARepairSucceeds(t *testing.T) {
	job := func(operation string, phase v1beta1.Phase, minute int) *v1beta1.NodeJob {
		at := metav1.NewTime(time.Date(2026, time.March, 2, 10, minute, 0, 0, time.UTC))
		step := v1beta1.StepStatus{Operation: operation, Phase: phase, FinishedAt: &at}
		step.Output = "check runtime-message-too-large bad: 17000000 bytes\n"
		return &v1beta1.NodeJob{
			Spec:   v1beta1.NodeJobSpec{Operation: operation, Steps: []v1beta1.Step{{Operation: operation}}},
			Status: v1beta1.NodeJobStatus{Phase: phase, FinishedAt: &at, Steps: []v1beta1.StepStatus{step}},
		}
	}
	probe := job("collect-diagnostics", v1beta1.PhaseSucceeded, 5)
	for name, c := range map[string]struct {
		repair *v1beta1.NodeJob
		counts bool
	}{
		"earlier repair": {job("prune-containers", v1beta1.PhaseSucceeded, 1), true},
		"failed repair":  {job("prune-containers", v1beta1.PhaseFailed, 9), true},
		"later repair":   {job("prune-containers", v1beta1.PhaseSucceeded, 9), false},
	} {
		if got := len(probeEvents([]*v1beta1.NodeJob{probe, c.repair})) > 0; got != c.counts {
			t.Errorf("%s: the probe counts = %v, want %v", name, got, c.counts)
		}
	}
}
