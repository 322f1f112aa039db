package healers

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/healers/internal/oos"
)

func expectPlain(t *testing.T, what, text string, limit int) {
	t.Helper()
	control := func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }
	if len(text) > limit+len(cutMark) || !utf8.ValidString(text) || strings.ContainsFunc(text, control) {
		t.Errorf("%s is not plain text within %d bytes: %q", what, limit, text)
	}
}

func judgePrinted(t *testing.T, s step, printed string) progress {
	t.Helper()
	outputs, err := json.Marshal(map[string][]string{"commandOutputs": {printed}})
	if err != nil {
		t.Fatal(err)
	}
	p := s.judge(&oos.Execution{ID: "exec-1", Status: oos.Success, Outputs: string(outputs)})
	expectPlain(t, "the output", p.result.Output, keptStepBytes)
	return p
}

func FuzzScriptOutput(f *testing.F) {
	s := currentStep(&v1beta1.NodeJob{})
	f.Add("all is well\n", uint8(0))
	f.Add("noderepair-result "+s.key+" 0", uint8(1))
	f.Add("\nnoderepair-result "+stepAt(s.job, 1).key+" late\n", uint8(124))
	f.Add("noderepair-result  0\r\n\x1b[31m\xff\x00password=hunter2", uint8(194))
	f.Add(strings.Repeat("\xff节", 700), uint8(2))

	f.Fuzz(func(t *testing.T, output string, code uint8) {
		if p := judgePrinted(t, s, output); !strings.Contains(output, s.key) && (p.phase != v1beta1.PhaseUnknown || p.result.ExitCode != nil) {
			t.Errorf("output without the key made the step %s", p.phase)
		}
		p := judgePrinted(t, s, fmt.Sprintf("%s\n%s %s %d\n", output, markerPrefix, s.key, code))
		if got := p.result.ExitCode; got == nil || *got != int32(code) || (p.phase == v1beta1.PhaseSucceeded) != (code == 0) {
			t.Errorf("the wrapper said %d, and the step is %s: %s", code, p.phase, p.message)
		}
	})
}

func FuzzExecution(f *testing.F) {
	f.Add("Success", "", `{"commandOutputs":["ok"]}`)
	f.Add("Success", "", `{"instanceIds":["i-1"],"a":{"token":[1,null,{"b":"\u0000"}]}}`)
	f.Add("Failed", strings.Repeat("why\n\xff", 100), `[`)
	f.Add("Waiting", "", strings.Repeat("x", keptStepBytes+9))

	f.Fuzz(func(t *testing.T, status, message, outputs string) {
		for _, action := range []v1beta1.Action{v1beta1.ActionScript, v1beta1.ActionTemplate, v1beta1.ActionReboot} {
			s := currentStep(&v1beta1.NodeJob{Spec: v1beta1.NodeJobSpec{ProviderID: "cn-hangzhou.i-1", Steps: []v1beta1.Step{{Action: action}}}})
			execution := &oos.Execution{ID: "exec-1", Status: oos.Status(status), StatusMessage: message, Outputs: outputs}
			p := s.judge(execution)
			expectPlain(t, "the output", p.result.Output, keptStepBytes)
			expectPlain(t, "the message", p.message, 2*keptMessageBytes)
			if p.phase.Finished() != execution.Finished() || (p.phase == v1beta1.PhaseSucceeded && execution.Status != oos.Success) {
				t.Errorf("an execution that is %q made the step %s", status, p.phase)
			}
		}
	})
}

func FuzzRedact(f *testing.F) {
	f.Add("before", "after")
	f.Add("\x1b]0;title", "\a")
	f.Add(`token="`, `"`)
	f.Add("-----BEGIN RSA PRIVATE KEY-----", "https://a@")

	f.Fuzz(func(t *testing.T, before, after string) {
		const secret = "x7Qk2vLm9ZpT"
		alone := outputTail(before + "\n" + after)
		got := outputTail(before + "\npassword=" + secret + "\n" + after)
		expectPlain(t, "the output", got, keptStepBytes)
		if strings.Contains(got, secret) && !strings.Contains(alone+Redact(before)+Redact(after), secret) {
			t.Errorf("the lines around a password kept it from being redacted: %q", got)
		}
	})
}
