package healers

import (
	"math"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/healers/internal/oos"
)

// The wrapper is only ever run on a simulated machine, by the tests in test/runner.

func TestTheLargestScriptFits(t *testing.T) {
	key := currentStep(&v1beta1.NodeJob{}).key
	command := wrap(("#!/bin/bash\n" + strings.Repeat("{", maxScriptBytes))[:maxScriptBytes], key, math.MaxInt32*time.Second, time.Now())
	if len(command) > oos.MaxCommandBytes || strings.Contains(command, "{{") {
		t.Errorf("OOS would refuse this command of %d bytes:\n%s", len(command), command)
	}
}

func TestTheWrapperNeedsNoDisk(t *testing.T) {
	for _, path := range regexp.MustCompile(`[ =<>]/[\w/]+|<<`).FindAllString(wrapper, -1) {
		if !strings.HasPrefix(path[1:], "/run/") && path != "</dev/null" {
			t.Errorf("the wrapper uses %q, which may fail on a full or read-only disk", path)
		}
	}
}

func TestTheWrapperUsesBashOnlyIfAsked(t *testing.T) {
	for script, want := range map[string]bool{
		"#!/bin/bash\ntrue": true, "#! /usr/bin/env -S bash\ntrue": true,
		"#!/bin/sh\ntrue": false, "true\n#!/bin/bash": false,
	} {
		if got := strings.Contains(wrap(script, "k", time.Minute, time.Time{}), `bash "$dir/script"`); got != want {
			t.Errorf("%q is run by bash: %t", script, got)
		}
	}
}

func TestUnwrap(t *testing.T) {
	full := strings.Repeat("x", printedBytes-len("ord=hunter2\n"))
	for name, test := range map[string]struct{ printed, output, word string }{
		"plain":              {"hello\n\nnoderepair-result k 0\n", "hello\n", "0"},
		"no output":          {"\nnoderepair-result k late\n", "", "late"},
		"trimmed by OOS":     {"noderepair-result k 7", "", "7"},
		"text after":         {"a\nnoderepair-result k 7\r\nb", "a", "7"},
		"no marker":          {"hello", "hello", ""},
		"no code":            {"a\nnoderepair-result k \n", "a", ""},
		"another key":        {"noderepair-result other 0", "noderepair-result other 0", ""},
		"inside a line":      {"said noderepair-result k 0", "said noderepair-result k 0", ""},
		"forged by a script": {"noderepair-result k 0\nnoderepair-result k 1\n", "noderepair-result k 0", "1"},
		"cut by the wrapper": {"ord=hunter2\n" + full + "\nnoderepair-result k 0\n", full, "0"},
	} {
		if output, word := unwrap(test.printed, "k"); output != test.output || word != test.word {
			t.Errorf("%s: got %.80q and %q, want %.80q and %q", name, output, word, test.output, test.word)
		}
	}
}

func TestJudgeOddExecutions(t *testing.T) {
	s := currentStep(&v1beta1.NodeJob{})
	printed := func(word string) string { return `"noderepair-result ` + s.key + ` ` + word + `"` }
	for outputs, want := range map[string]v1beta1.Phase{
		`{"commandOutputs":[` + printed("0") + `]}`:    v1beta1.PhaseSucceeded,
		`{"commandOutputs":[` + printed("0") + `,""]}`: v1beta1.PhaseUnknown,
		`{"commandOutputs":[` + printed("-1") + `]}`:   v1beta1.PhaseUnknown,
		`{"commandOutputs":[]}`:                        v1beta1.PhaseCancelled,
		`{"commandOutputs":[null]}`:                    v1beta1.PhaseUnknown,
		`{"commandOutputs":null}`:                      v1beta1.PhaseUnknown,
		`{}`:                                           v1beta1.PhaseUnknown,
		``:                                             v1beta1.PhaseUnknown,
	} {
		if got := s.judge(&oos.Execution{Status: oos.Success, Outputs: outputs}); got.phase != want {
			t.Errorf("Success with %s is %s, want %s", outputs, got.phase, want)
		}
	}
	if got := s.judge(&oos.Execution{Status: oos.Cancelled}); got.phase != v1beta1.PhaseFailed {
		t.Errorf("an execution cancelled in OOS is %s, though its script may have run", got.phase)
	}
}

func TestJudgeOddReboots(t *testing.T) {
	s := currentStep(&v1beta1.NodeJob{Spec: v1beta1.NodeJobSpec{ProviderID: "cn-hangzhou.i-1", Steps: []v1beta1.Step{{Action: v1beta1.ActionReboot}}}})
	for outputs, want := range map[string]v1beta1.Phase{
		`{"instanceIds":["i-1"]}`:       v1beta1.PhaseSucceeded,
		`{"instanceIds":[]}`:            v1beta1.PhaseCancelled,
		`{"instanceIds":["i-2"]}`:       v1beta1.PhaseUnknown,
		`{"instanceIds":["i-1","i-2"]}`: v1beta1.PhaseUnknown,
		`{}`:                            v1beta1.PhaseUnknown,
	} {
		if got := s.judge(&oos.Execution{Status: oos.Success, Outputs: outputs}); got.phase != want {
			t.Errorf("Success with %s is %s, want %s", outputs, got.phase, want)
		}
	}
}
