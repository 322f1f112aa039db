package rulefile

import (
	"fmt"
	"strings"
	"testing"
)

// manyRules is a NodeRepairer with five lines and then one for each rule.
func manyRules(name string, count int) string {
	var text strings.Builder
	text.WriteString(strings.Replace(rules, "default-node-repairer", name, 1))
	for i := range count {
		fmt.Fprintf(&text, "  - {name: %s%d, detector: {type: event, reason: %[1]s%[2]d}}\n", name, i)
	}
	return text.String()
}

func TestTheLimitsOfOneResource(t *testing.T) {
	expect(t, manyRules("a", 201), "5 mistake rules has more than the 200 items allowed")
	pattern := func(length int) string {
		return rules + "  - detector: {type: event, reason: A, messagePattern: " + strings.Repeat("x", length) + "}\n"
	}
	expect(t, pattern(1024))
	expect(t, pattern(1025), "6 mistake messagePattern .* at most 1024")
}

func TestRulesBeyondTheTotalAreRefusedByName(t *testing.T) {
	resources := []string{manyRules("f", 3), manyRules("e", 199)}
	for _, name := range []string{"a", "b", "c", "default-node-repairer"} {
		resources = append(resources, manyRules(name, 200))
	}
	result, err := check(strings.Join(resources, "---\n"))
	if err != nil {
		t.Fatal(err)
	}
	if p := result.Problems; len(p) != 1 || p[0].Line != 7 || p[0].Severity != Mistake || !strings.Contains(p[0].Message, "only the first 1000 rules") {
		t.Errorf("got the problems %+v", p)
	}
	report := result.Rules.Reports["f"]
	if inUse := len(result.Rules.List()); inUse != 1000 || report.Active != 1 || !strings.HasSuffix(strings.Join(report.Mistakes, " "), "f1, f2.") {
		t.Errorf("%d rules are in use, and f has the report %+v", inUse, report)
	}
}
