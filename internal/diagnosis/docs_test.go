package diagnosis

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

var update = flag.Bool("update", false, "rewrite the tables of docs/causes.md")

const (
	causesPage = "../../docs/causes.md"
	tablesMark = "<!-- The rest is generated: go test ./internal/diagnosis -run TestCausesPage -update -->\n"
)

func TestCausesPage(t *testing.T) {
	page, err := os.ReadFile(causesPage)
	if err != nil {
		t.Fatal(err)
	}
	prose, _, _ := strings.Cut(string(page), tablesMark)
	want := prose + tablesMark + healerTable() + signalTable()
	if *update {
		if err := os.WriteFile(causesPage, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if diff := cmp.Diff(want, string(page)); diff != "" {
		t.Errorf("docs/causes.md is stale; run this test with -update:\n%s", diff)
	}
}

func healerTable() string {
	var b strings.Builder
	b.WriteString("\n## Causes\n\nHealers are in the order to try. Those in **bold** are disruptive and need a yes; the rest are of low risk.\n\n")
	b.WriteString("| Cause | Meaning | Healers | If none helps | Can explain |\n|---|---|---|---|---|\n")
	for _, k := range causes {
		healers := strings.NewReplacer(restartRuntime, "**"+restartRuntime+"**", reboot, "**"+reboot+"**").Replace(strings.Join(k.healers, ", "))
		fmt.Fprintf(&b, "| `%s` | %s | %s | %s | %s |\n", k.cause, k.summary, healers, k.advice, code(k.symptoms))
	}
	return b.String()
}

func signalTable() string {
	var b strings.Builder
	b.WriteString("\n## Signals\n\nCase is ignored, and `*` stands for any text. Quotes hold a part of the message. † marks a latched condition and ~ a weak event.\n\n")
	b.WriteString("| Cause | Conditions and taints | Events and loose lines |\n|---|---|---|\n")
	for _, cause := range append(Causes(), noCause) {
		name := "`" + string(cause) + "`"
		if cause == noCause {
			name = "no fault"
		}
		fmt.Fprintf(&b, "| %s | %s | %s |\n", name, strings.Join(statesOf(cause), "; "), strings.Join(eventsOf(cause), "; "))
	}
	return b.String()
}

func statesOf(cause Cause) (cells list) {
	shows := func(c Cause) bool { return c == cause || c == notReady && cause == Unknown }
	for _, s := range conditionSignals {
		if bad, _ := s.statuses(); shows(s.cause) {
			cells = append(cells, fmt.Sprintf("`%s=%s`%s", s.name, bad, mark(s.is(latches), "†")))
		}
	}
	if cause == KubeletUnreachable {
		cells = append(cells, "`Ready=Unknown`")
	}
	for _, part := range readyParts {
		if shows(part.cause) {
			cells = append(cells, fmt.Sprintf("`Ready=False` %q", part.texts[0]))
		}
	}
	for _, s := range taintSignals {
		if shows(s.cause) {
			cells = append(cells, "taint `"+s.key+"`")
		}
	}
	return cells
}

func eventsOf(cause Cause) (cells list) {
	for _, s := range eventSignals {
		if s.cause != cause {
			continue
		}
		cell := code(s.reasons)
		if slices.Equal(s.reasons, gcFailed) {
			cell = "GC failure"
		}
		if s.texts != nil {
			cell += fmt.Sprintf(" %q", s.texts[0])
		}
		cells = append(cells, strings.TrimSpace(cell)+mark(s.grade == lone, " ~")+mark(s.marks >= kubeletStart, " in a loop"))
	}
	return cells
}

func mark(applies bool, text string) string {
	if applies {
		return text
	}
	return ""
}

func code[Name ~string](names []Name) string {
	var quoted list
	for _, name := range names {
		quoted = append(quoted, "`"+string(name)+"`")
	}
	return strings.Join(quoted, ", ")
}
