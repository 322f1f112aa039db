package runner_test

import (
	"errors"
	"os"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/healers"
	"github.com/noderepair/noderepair/test/internal/fakeoos"
	"github.com/noderepair/noderepair/test/internal/machine"
)

// newCustom returns a world whose job is a user's NodeOperation.
func newCustom(t *testing.T, manifest string) *world {
	var custom v1beta1.NodeOperation
	custom.Name = "mine"
	if err := yaml.UnmarshalStrict([]byte(manifest), &custom); err != nil {
		t.Fatal(err)
	}
	operation, err := healers.Custom(&custom)
	if err != nil {
		t.Fatal(err)
	}
	return newWorldFor(t, operation)
}

func TestAnOperationSavedFromACK(t *testing.T) {
	manifest, err := os.ReadFile("testdata/ack-operation.yaml")
	if err != nil {
		t.Fatal(err)
	}
	w := newCustom(t, string(manifest))
	w.finish(v1beta1.PhaseSucceeded, "restart-ntpd-20200905220953")
	w.expectEffects(1, restartChronyd)
}

func TestAScriptFromWindowsThatFailsIsNotRetried(t *testing.T) {
	w := newCustom(t, `spec: {retry: 3, script: "\uFEFF#!/bin/bash\r\n`+restartKubelet+`\r\nexit 3\r\n"}`)
	w.finish(v1beta1.PhaseFailed, "exit code 3")
	w.expectEffects(1, restartKubelet)
}

func TestABashScriptFailsOnANodeWithoutBash(t *testing.T) {
	w := newCustom(t, `spec: {script: "#!/bin/bash\n`+restartKubelet+`"}`)
	w.machine = machine.NewWith("node-1", machine.Config{Missing: []string{"bash"}})
	w.oos.AddInstance(instanceID, w.machine)
	if status := w.finish(v1beta1.PhaseFailed, "exit code 127"); !strings.Contains(status.Output, "bash") {
		t.Errorf("output %q", status.Output)
	}
	w.expectEffects(1)
}

func TestATemplateIsAimedAtTheNode(t *testing.T) {
	for name, test := range map[string]struct {
		parameters, sent string
		template         fakeoos.Template
	}{
		"by targets": {
			`{level: 2, dry: false}`,
			`{"dry":false,"level":2,"regionId":"cn-hangzhou","targets":{"Type":"ResourceIds","ResourceIds":["i-bp1node1"],"RegionId":"cn-hangzhou"}}`,
			fakeoos.Template{Parameters: []string{"regionId", "targets", "level", "dry"}},
		},
		"by a name of its own": {
			`{host: $(INSTANCE_ID), where: [$(REGION_ID)]}`,
			`{"host":"i-bp1node1","where":["cn-hangzhou"]}`,
			fakeoos.Template{Parameters: []string{"host", "where"}, InstanceParameter: "host"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newCustom(t, `spec: {template: {name: my-fix, version: v2, parameters: `+test.parameters+`}}`)
			test.template.Name, test.template.Versions = "my-fix", []string{"v2"}
			test.template.Run = func(sent string) (string, error) {
				if sent != test.sent {
					t.Errorf("sent %s, want %s", sent, test.sent)
				}
				return `{"fixed":3,"login":{"passwords":["hunter2"]},"log":"one\nLTAI5tAbCdEfGhIjKlMnOp"}`, nil
			}
			w.oos.AddTemplate(test.template)

			status := w.finish(v1beta1.PhaseSucceeded, "my-fix")
			if status.Output != "fixed: 3\nlog: one\n[redacted]\nlogin.passwords: [redacted]" || status.ExitCode != nil {
				t.Errorf("result %+v", status.StepResult)
			}
			w.expectEffects(1)
		})
	}
}

func TestTheEndsOfATemplate(t *testing.T) {
	for name, test := range map[string]struct {
		template string
		faults   []fakeoos.Fault
		phase    v1beta1.Phase
		says     string
		effects  []fakeoos.Effect
	}{
		"it fails":          {"{name: my-fix}", nil, v1beta1.PhaseFailed, "the disk is busy", []fakeoos.Effect{fakeoos.RanTemplate}},
		"the reply is lost": {"{name: my-fix}", []fakeoos.Fault{fakeoos.LostReply}, v1beta1.PhaseFailed, "the disk is busy", []fakeoos.Effect{fakeoos.RanTemplate}},
		"the call is lost":  {"{name: my-fix}", []fakeoos.Fault{fakeoos.InternalError}, v1beta1.PhaseUnknown, "will not send it again", nil},
		"no such template":  {"{name: my-fox}", nil, v1beta1.PhaseCancelled, "Check its name and version", nil},
		"no such version":   {"{name: my-fix, version: v9}", nil, v1beta1.PhaseCancelled, "no version v9", nil},
		"a public one":      {"{name: ACS-ECS-BulkyRebootInstances}", nil, v1beta1.PhaseSucceeded, "succeeded", []fakeoos.Effect{fakeoos.Rebooted}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newCustom(t, "spec: {template: "+test.template+"}")
			w.oos.Inject(fakeoos.StartExecution, test.faults...)
			w.oos.AddTemplate(fakeoos.Template{
				Name: "my-fix", Parameters: []string{"regionId", "targets"},
				Run: func(string) (string, error) { return "", errors.New("the disk is busy") },
			})
			w.finish(test.phase, test.says)
			if effects := w.oos.Effects(instanceID); !slices.Equal(effects, test.effects) || w.oos.Calls(fakeoos.StartExecution) != 1 {
				t.Errorf("effects %q after %d calls", effects, w.oos.Calls(fakeoos.StartExecution))
			}
		})
	}
}
