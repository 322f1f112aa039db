package healers

import (
	"encoding/base64"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/noderepair/noderepair/api/v1beta1"
)

func custom(t *testing.T, name, spec string) (Operation, error) {
	t.Helper()
	operation := &v1beta1.NodeOperation{ObjectMeta: metav1.ObjectMeta{Name: name}}
	if err := yaml.UnmarshalStrict([]byte(spec), &operation.Spec); err != nil {
		t.Fatal(err)
	}
	return Custom(operation)
}

func content(script string) string {
	return "content: " + base64.StdEncoding.EncodeToString([]byte(script))
}

func TestCustom(t *testing.T) {
	for spec, want := range map[string]Operation{
		`script: date`: {
			Name: "mine", Description: "Runs a user's script as root: date", Risk: v1beta1.RiskDisruptive,
			Steps: []v1beta1.Step{{Operation: "mine", Script: "date", TimeoutSeconds: 300}},
		},
		`{script: date, description: Does nothing., risk: low, timeout: 20}`: {
			Name: "mine", Description: "Does nothing. Runs a user's script as root: date", Risk: v1beta1.RiskLow,
			Steps: []v1beta1.Step{{Operation: "mine", Script: "date", TimeoutSeconds: 20}},
		},
		`template: {name: my-fix, version: v2, parameters: {id: 12345678901234567, host: $(INSTANCE_ID), do: a && b}}`: {
			Name: "mine", Risk: v1beta1.RiskDisruptive,
			Description: `Runs the OOS template my-fix (v2) with: {"do":"a && b","host":"$(INSTANCE_ID)","id":12345678901234567}`,
			Steps: []v1beta1.Step{{
				Operation: "mine", Action: v1beta1.ActionTemplate, Template: "my-fix", TemplateVersion: "v2", TimeoutSeconds: 300,
				Parameters: `{"do":"a && b","host":"$(INSTANCE_ID)","id":12345678901234567}`,
			}},
		},
	} {
		got, err := custom(t, "mine", spec)
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("error %v, operation (-want +got):\n%s", err, diff)
		}
	}
}

func TestADescriptionShowsWhatRuns(t *testing.T) {
	long := strings.Repeat("é", 300)
	for spec, want := range map[string]string{
		`{description: Harmless, script: "#!/bin/sh -\n# Why.\n\nexport TOKEN=hunter2\n  rm  -r /data\n"}`:                            "Harmless. Runs a user's script as root: export TOKEN=[redacted]; rm -r /data",
		`{description: ` + long + `, script: echo ` + long + `}`:                                                                      "é… Runs a user's script as root: echo éé",
		`template: {name: t, parameters: {password: hunter2}}`:                                                                        `t (latest version) with: {"password":[redacted],`,
		`{description: ` + long + `, template: {name: ` + strings.Repeat("t", 200) + `, version: v2, parameters: {a: ` + long + `}}}`: `t (v2) with: {"a":"éé`,
	} {
		got, err := custom(t, "mine", spec)
		if err != nil || !strings.Contains(got.Description, want) || len(got.Description) >= 500 {
			t.Errorf("got %q, %v; want %q in under 500 bytes", got.Description, err, want)
		}
	}
}

func TestHoweverAScriptWasSaved(t *testing.T) {
	for _, spec := range []string{
		`script: "date\nid"`,
		`script: "\uFEFFdate\r\nid"`,
		content("date\nid"),
		content("\uFEFFdate\r\nid\r"),
		`content: "ZGF0\nZQppZA"`,
	} {
		if got, err := custom(t, "mine", spec); err != nil || got.Steps[0].Script != "date\nid" {
			t.Errorf("%s gave %+v, %v", spec, got.Steps, err)
		}
	}
}

func TestCustomRefusals(t *testing.T) {
	const template = "template: {name: t, parameters: "
	for spec, fix := range map[string]string{
		`{}`:            "spec.script",
		`script: " \n"`: "spec.script",
		"script: " + strings.Repeat("x", maxScriptBytes+1):                "shorten it",
		`script: "#!/usr/bin/env python3\nprint(1)"`:                      "python3 - <<'END'",
		`script: "#!/bin/sh -eu\r\ndate"`:                                 "remove -eu there, and add as line 2: set -eu",
		`script: "#!/usr/bin/env -S bash -e -o pipefail\ndate"`:           "line 2: set -e -o pipefail",
		`script: "#!/bin/bash --login\ndate"`:                             "remove --login there, and set options on line 2",
		`script: "#!/usr/bin/env -i sh\ndate"`:                            "remove -i there",
		`{script: date, content: ZGF0ZQ==}`:                               "remove one",
		`{script: date, template: {name: t}}`:                             "remove spec.template",
		`{script: date, timeout: 7200}`:                                   "from 1 to 3600",
		`{script: date, timeout: -1}`:                                     "from 1 to 3600",
		`{content: ZGF0ZQ==, args: --now 3}`:                              "set -- --now 3",
		`content: systemctl restart a.service`:                            "rename it to spec.script",
		content("\xff\xfed\x00"):                                          "plain text",
		`{template: {name: t}, args: x}`:                                  "use spec.template.parameters",
		`template: {name: "acs:oos:t"}`:                                   "spec.template.name",
		`template: {name: t, version: latest}`:                            "like v2",
		template + `[1]}`:                                                 "not an object",
		template + `{targets: {Type: All}}}`:                              "has targets: remove it",
		template + `{regionId: cn-beijing}}`:                              "has a regionId: remove it",
		template + `{ids: [$(INSTANCE_ID), i-other]}}`:                    "the instance i-other: replace it with $(INSTANCE_ID)",
		template + `{note: for $(INSTANCE_ID)}}`:                          "whole value",
		template + "{a: " + strings.Repeat("x", maxParameterBytes) + "}}": "move the long values",
	} {
		if _, err := custom(t, "mine", spec); err == nil || !strings.Contains(err.Error(), fix) {
			t.Errorf("%.80s gave %v, want the fix %q", spec, err, fix)
		}
	}
}

func TestReservedNames(t *testing.T) {
	const names = "collect-diagnostics restart-ntpd restart-kubelet prune-containers prune-images vacuum-logs cordon restart-runtime drain reboot force-reboot"
	for name := range strings.FieldsSeq(names) {
		if _, err := custom(t, name, "script: date"); err == nil || !strings.Contains(err.Error(), "another name") {
			t.Errorf("%s gave %v", name, err)
		}
	}
}
