package rulefile

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
	"k8s.io/kube-openapi/pkg/validation/spec"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/internal/diagnosis"
)

const (
	group     = "apiVersion: nodes.alibabacloud.com/v1beta1\n"
	repairer  = group + "kind: NodeRepairer\nmetadata: {name: default-node-repairer, namespace: kube-system}\n"
	operation = group + "kind: NodeOperation\nmetadata: {name: mine, namespace: kube-system}\n"
	// rules puts the first rule on line 6.
	rules = repairer + "spec:\n  rules:\n"
	clock = "detector: {type: cause, cause: clock-unsynced}"
	// asJSON is a repairer whose mode, on its third line, is misspelt.
	asJSON = "{\n\t\"apiVersion\": \"nodes.alibabacloud.com/v1beta1\", \"kind\": \"NodeRepairer\",\n" +
		"\t\"metadata\": {\"name\": \"a\", \"namespace\": \"kube-system\"}, \"spec\": {\"mode\": \"obsrve\"}\n}\n"
)

func check(text string) (*Result, error) {
	return Check([]File{{Name: "f.yaml", Data: []byte(text)}}, "kube-system")
}

// expect compares the problems with patterns for "line severity message".
func expect(t *testing.T, text string, want ...string) {
	t.Helper()
	result, err := check(text)
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for i, p := range result.Problems {
		line := fmt.Sprintf("%d %s %s", p.Line, p.Severity, p.Message)
		if i < len(want) && regexp.MustCompile("^"+want[i]).MatchString(line) {
			line = want[i]
		}
		got = append(got, line)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("problems (-want +got):\n%s\nin:\n%s", diff, text)
	}
}

func TestOneMistakeGivesOneProblem(t *testing.T) {
	for rule, want := range map[string]string{
		"detecter: {type: cause, cause: disk-full}":                                  `no field "detecter".*did you mean "detector"`,
		"detector: {type: cause, Cause: disk-full}":                                  `did you mean "cause"`,
		"detector: {type: cuase, cause: disk-full}":                                  `did you mean "cause"`,
		"detector: {type: magic}":                                                    `one of conditionType, cause, event`,
		"detector: {cause: disk-full}":                                               `detector.type is missing`,
		"detector: {type: cause, cause: disk-ful}":                                   `no cause "disk-ful"; did you mean "disk-full"`,
		"detector: {type: cause, cause: disk-full, for: 3 minutes}":                  `duration such as`,
		"detector: {type: cause, cause: disk-full, for: 90}":                         `duration such as`,
		"detector: {type: cause, cause: disk-full, paused: 'true'}":                  `true or false`,
		"detector: {type: event, reason: A, messagePattern: '(a'}":                   `messagePattern`,
		"detector: {type: event, reason: A, minCount: 0}":                            `greater than or equal to 1`,
		"detector: {type: event, reason: A, minCount: 99999999999}":                  `out of range`,
		"detector: {type: event, reason: A, minCount: .inf}":                         `minCount`,
		"detector: [{type: event, reason: A}]":                                       `a set of fields`,
		"name: a":                                                                    `detector is missing`,
		clock + ", for: 3m":                                                          `did you mean spec.rules\[0\].detector.for`,
		clock + ", colour: red":                                                      `its fields are allowedApprovers, barRequester, channel, detector, healers`,
		clock + ", name: a, name: b":                                                 `"name" is given twice`,
		clock + ", name: " + strings.Repeat("a", 64):                                 `at most 63`,
		clock + ", healers: {nodeOperation: restart-ntpd}":                           `a list`,
		clock + ", healers: [restart-ntpd]":                                          `a set of fields`,
		clock + ", healers: [null]":                                                  `is empty`,
		clock + ", healers: [{operation: restart-ntpd}]":                             `did you mean "nodeOperation"`,
		clock + ", healers: [{nodeOperation: restart-ntp}]":                          `did you mean "restart-ntpd"`,
		clock + ", healers: [{nodeOperation: restart-ntpd, approval: no}]":           `one of none, required`,
		clock + ", healers: [{nodeOperation: restart-ntpd, approvers: 6}]":           `less than or equal to 5`,
		clock + ", nodeSelector: {pool: batch}":                                      `its fields are matchExpressions, matchLabels`,
		clock + ", nodeSelector: {matchLabels: {a.io/gpu: yes}}":                     `a.io/gpu is the boolean true; put it in quotes`,
		clock + ", nodeSelector: {matchLabels: {'a b': c}}":                          `correct its nodeSelector`,
		clock + ", nodeSelector: {matchExpressions: [{key: a, operator: exists}]}":   `did you mean "Exists"`,
		clock + ", nodeSelector: {matchExpressions: [{key: a, operator: In}]}":       `can't be empty`,
		clock + ", nodeSelector: {matchExpressions: [{operator: Exists, key: [a]}]}": `it must be text`,
	} {
		t.Run(rule, func(t *testing.T) { expect(t, rules+"  - {"+rule+"}\n", "6 mistake .*"+want) })
	}
}

func TestProblems(t *testing.T) {
	named := func(name string) string { return strings.Replace(rules, "default-node-repairer", name, 1) }
	const twoSteps = rules + "  - {" + clock + ", healers: [{nodeOperation: restart-ntpd}, {nodeOperation: reboot}]}\n"
	saved := "---\n" + strings.Replace(operation, "mine", "restart-ntpd-2020", 1) + "spec: {content: ZGF0ZQ==, version: '2020'}"
	for _, tc := range []struct {
		name, text string
		want       []string
	}{
		{"every mistake of a rule, each on its line", rules + "  - detector:\n      type: cause\n      caus: pleg\n    healers:\n    - nodeOperation: rebot\n    - nodeOperation: x\n",
			[]string{`8 mistake .*"cause"`, `8 mistake .*"pleg-unhealthy"`, `10 mistake .*"reboot"`, `11 mistake there is no operation "x"; set nodeOperation to one of`}},
		{"kind", strings.Replace(repairer, "NodeRepairer", "NodeRepair", 1), []string{`2 mistake .*did you mean "NodeRepairer"`}},
		{"the key kind", strings.Replace(repairer, "kind", "Kind", 1), []string{`2 mistake .*did you mean "kind"`}},
		{"apiVersion", strings.Replace(repairer, "v1beta1", "v1", 1), []string{`1 mistake .*did you mean "nodes.alibabacloud.com/v1beta1"`}},
		{"rules outside spec", repairer + "rules: []\n", []string{`4 mistake .*did you mean spec.rules`}},
		{"another namespace", strings.Replace(repairer, "kube-system", "default", 1), []string{`3 mistake .*set namespace to kube-system`}},
		{"no namespace", group + "kind: NodeRepairer\nmetadata: {name: a}", []string{`3 warning .*-n kube-system`}},
		{"no name", group + "kind: NodeRepairer\nmetadata: {namespace: kube-system}", []string{`3 mistake metadata.name is missing`}},
		{"a bad name", named("My_Rules"), []string{`3 mistake metadata.name.*lower case`}},
		{"a percentage", repairer + "spec: {limits: {maxUnhealthy: 120%}}", []string{`4 mistake .*percentage`}},
		{"a fraction", repairer + "spec: {limits: {maxUnhealthy: 0.2}}", []string{`4 mistake .*percentage`}},
		{"limits elsewhere", named("a") + "  limits: {maxAttempts: 1}", []string{`6 warning limits count only on`}},
		{"a shadowed rule", rules + "  - {" + clock + "}\n  - {" + clock + "}\n", []string{`7 mistake rules\[1\] never applies`}},
		{"shadowed by the chart", named("mine") + "  - {" + clock + "}\n", []string{`6 warning where the chart's rules are installed.*sorts before`}},
		{"ahead of the chart", named("00-mine") + "  - {" + clock + "}\n", nil},
		{"a field of another detector", rules + "  - detector: {type: cause, cause: disk-full, minCount: 2}", []string{`6 warning .*ignores minCount`}},
		{"nearly a known condition", rules + "  - detector: {type: conditionType, conditionType: NTPProblme}", []string{`6 warning .*did you mean "NTPProblem"`}},
		{"a known condition in other capitals", rules + "  - detector: {type: conditionType, conditionType: NtpProblem}", []string{`6 warning .*did you mean "NTPProblem"`}},
		{"a condition of one's own", rules + "  - detector: {type: conditionType, conditionType: RaidDegraded}", nil},
		{"an operation of one's own", rules + "  - {" + clock + ", healers: [{nodeOperation: mine}]}\n---\n" + operation + "spec: {script: date}",
			[]string{`8 note .*--allow-custom-operations`}},
		{"a built-in's name", strings.Replace(operation, "mine", "reboot", 1) + "spec: {script: date}", []string{`4 mistake .*built-in`}},
		{"ACK's operation", operation + "spec: {content: ZGF0ZQ==, args: '', batch: [1, 10], forward: auto, internal: 60, retry: 3, version: '1'}\nstatus: {phase: a}",
			[]string{`1 note`}},
		{"ACK's operation behind a built-in", twoSteps + saved, []string{`6 warning this runs the built-in restart-ntpd, not .* restart-ntpd-2020;.*risk: low`, `8 note`}},
		{"ACK's operation named in full", strings.Replace(twoSteps, "restart-ntpd", "restart-ntpd-2020", 1) + saved, []string{`8 note`}},
		{"a ladder beyond the limit", twoSteps + "  limits: {maxAttempts: 1}", []string{`6 warning .*maxAttempts, which is 1.*set that limit to 2`}},
		{"a ladder up to the limit", twoSteps + "  limits: {maxAttempts: 2}", nil},
		{"a template's own parameters", operation + "spec: {template: {name: a, parameters: {b: [1, {c: d}]}}}", []string{`1 note`}},
		{"a template aimed elsewhere", operation + "spec: {template: {name: a, parameters: {targets: {Type: All}}}}", []string{`4 mistake .*targets`}},
		{"ACK's executor", group + "kind: NodeOperationExecutor\nspec: {stableVersion: '1'}", []string{`1 note .*not needed`}},
		{"the same name twice", repairer + "---\n" + repairer, []string{`7 warning .*also at f.yaml:3`}},
		{"a stray fragment", repairer + "---\nrules: []\n", []string{`5 mistake this is not a Kubernetes resource`}},
	} {
		t.Run(tc.name, func(t *testing.T) { expect(t, tc.text, tc.want...) })
	}
}

func TestWaysOfSavingAFile(t *testing.T) {
	const misspelt = repairer + "spec: {mode: obsrve}\n"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(misspelt)
	if err != nil {
		t.Fatal(err)
	}
	for _, tc := range []struct {
		name, text string
		line       int
	}{
		{"CRLF and a byte-order mark", "\ufeff" + strings.ReplaceAll(misspelt, "\n", "\r\n"), 4},
		{"UTF-16", utf16, 4},
		{"JSON with tabs", asJSON, 3},
		{"JSON objects in a row", "{\"kind\": \"Pod\"}\n" + asJSON, 4},
		{"JSON with an escaped emoji", strings.Replace(asJSON, `"name"`, `"annotations": {"a": "\ud83d\ude00"}, "name"`, 1), 3},
		{"a List", `{"kind": "List", "items": [` + asJSON + "]}", 3},
		{"among other kinds", "---\n# Source: a\n---\napiVersion: v1\nkind: Node\n---\n" + misspelt + "---\n", 10},
		{"from the server", group + "kind: NodeRepairer\nmetadata:\n  name: a\n  namespace: kube-system\n  creationTimestamp: 2026-01-05T03:00:00Z\n" +
			"  managedFields: [{fieldsV1: {'f:spec': {}}}]\nspec: {mode: obsrve, limits: null}\nstatus: {activeRules: 0, conditions: [{type: Valid}]}\n", 8},
		{"anchors and YAML 1.1", rules + "  - &a {name: a, detector: {type: cause, cause: disk-full, paused: yes}, nodeSelector: {matchLabels: {a: b}}}\n" +
			"  - {<<: *a, name: b, nodeSelector: null, mode: obsrve}\n", 7},
	} {
		t.Run(tc.name, func(t *testing.T) { expect(t, tc.text, fmt.Sprintf(`%d mistake .*did you mean "observe"`, tc.line)) })
	}
}

func TestUnreadableFiles(t *testing.T) {
	for _, tc := range []struct{ name, text, want string }{
		{"empty", "", "no NodeRepairer"},
		{"prose", "hello there", "no NodeRepairer"},
		{"another kind", "apiVersion: v1\nkind: Pod\n", "no NodeRepairer"},
		{"binary", "\x7fELF\x00", "not UTF-8"},
		{"a tab", repairer + "spec:\n\tmode: repair\n", "f.yaml:5: this line is indented with a tab"},
		{"a template", "{{- if .Values.on -}}\n" + repairer, "helm template"},
		{"a no-break space", strings.Replace(repairer, "kind: ", "kind:\u00a0", 1), "f.yaml:2: this line has a no-break space"},
		{"a code fence", "```yaml\n" + repairer + "```\n", "f.yaml:1: this is a Markdown code fence"},
		{"cut off", repairer + "spec: {mode: 'rep", "not valid YAML or JSON: line 4"},
		{"an alias of itself", repairer + "spec: &a {rules: [*a]}", "aliases"},
		{"too large", strings.Repeat("#", MaxBytes+1), "limit of 4 MiB"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			if _, err := check(tc.text); err == nil || !strings.Contains(err.Error(), tc.want) {
				t.Errorf("error = %v, want %q", err, tc.want)
			}
		})
	}
}

func TestEveryCELRuleIsCheckedInGo(t *testing.T) {
	var got []string
	var visit func(schema spec.Schema, path string)
	visit = func(schema spec.Schema, path string) {
		if rules, has := schema.Extensions["x-kubernetes-validations"]; has {
			got = append(got, path)
			if text := fmt.Sprint(rules); !strings.Contains(text, percentage.String()) || !strings.Contains(text, fmt.Sprint("<= ", maxCount, " ")) {
				t.Errorf("checkLimits does not match the rule of %s: %s", path, text)
			}
		}
		for name, property := range schema.Properties {
			visit(property, join(path, name))
		}
		if schema.Items != nil {
			visit(*schema.Items.Schema, path)
		}
	}
	chart := embeddedChart(t)
	visit(*chart.repairerSchema, "")
	visit(*chart.operationSchema, "")
	var checked []string
	for _, share := range sharesOf(&v1beta1.Limits{}) {
		checked = append(checked, "spec.limits."+share.field)
	}
	slices.Sort(got)
	if diff := cmp.Diff(checked, got); diff != "" {
		t.Errorf("fields with CEL rules (-checked +in the CRDs):\n%s", diff)
	}
}

func TestDiagnosisKnowsEverySuggestedCondition(t *testing.T) {
	for _, name := range commonConditions {
		if !diagnosis.KnowsCondition(name) {
			t.Errorf("diagnosis does not know %s", name)
		}
	}
}

func TestTheManualsExamplesAreClean(t *testing.T) {
	page, err := os.ReadFile("../../docs/rules.md")
	if err != nil {
		t.Fatal(err)
	}
	examples := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(string(page), -1)
	if len(examples) == 0 {
		t.Fatal("the page has no examples")
	}
	for _, example := range examples {
		result, err := check(example[1])
		if err != nil || result.Count(Mistake)+result.Count(Warning) > 0 {
			t.Errorf("%s\ngave %+v, %v", example[1], result, err)
		}
	}
}

func FuzzCheck(f *testing.F) {
	f.Add(rules + "  - &a {" + clock + ", healers: [{nodeOperation: mine, approvers: 2}], nodeSelector: {matchLabels: {a: b}}}\n  - <<: *a\n")
	f.Add(operation + "spec: {script: date, timeout: 60}\nstatus: {conditions: [{type: Valid}]}")
	f.Add(asJSON)
	f.Fuzz(func(t *testing.T, text string) {
		result, err := check(text)
		if err != nil {
			return
		}
		for _, p := range result.Problems {
			if p.Line < 1 {
				t.Errorf("%+v has no line", p)
			}
		}
	})
}
