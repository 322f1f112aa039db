package e2e_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/yaml"

	"github.com/noderepair/noderepair/api/v1beta1"
)

const (
	patience = 90 * time.Second
	readOnly = "collect-diagnostics"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func await(t *testing.T, what string, done func() bool) {
	t.Helper()
	err := wait.PollUntilContextTimeout(context.Background(), 150*time.Millisecond, patience, true,
		func(context.Context) (bool, error) { return done(), nil })
	if err != nil {
		t.Fatalf("gave up waiting for %s", what)
	}
}

func wantText(t *testing.T, what, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%s lacks %q:\n%s", what, part, text)
		}
	}
}

func (box *rig) kubectl(stdin string, args ...string) string {
	t := box.t
	t.Helper()
	output, err := box.RunKubectl(context.Background(), stdin, append([]string{"-n", "kube-system"}, args...)...)
	must(t, err)
	return output
}

// applyRules replaces the spec of default-node-repairer, and puts the chart's back after the test.
func (box *rig) applyRules(spec string) {
	box.t.Helper()
	box.keepRules()
	box.setRules(parseRules(box.t, spec))
}

// applyFile is applyRules for a whole manifest, through kubectl as a user would.
func (box *rig) applyFile(manifest string) {
	box.t.Helper()
	box.keepRules()
	box.kubectl(manifest, "apply", "-f", "-")
	box.awaitRules(v1beta1.DefaultRepairerName)
}

func (box *rig) keepRules() {
	box.t.Helper()
	before, err := box.resources.Repairers.Get(box.t.Context(), v1beta1.DefaultRepairerName, metav1.GetOptions{})
	must(box.t, err)
	box.t.Cleanup(func() { box.setRules(before.Spec) })
}

func (box *rig) setRules(spec v1beta1.NodeRepairerSpec) {
	box.t.Helper()
	data, err := json.Marshal(spec)
	must(box.t, err)
	patch := fmt.Appendf(nil, `[{"op": "replace", "path": "/spec", "value": %s}]`, data)
	_, err = box.resources.Repairers.Patch(context.Background(), v1beta1.DefaultRepairerName, types.JSONPatchType, patch, metav1.PatchOptions{})
	must(box.t, err)
	box.awaitRules(v1beta1.DefaultRepairerName)
}

func parseRules(t *testing.T, text string) (spec v1beta1.NodeRepairerSpec) {
	t.Helper()
	must(t, yaml.UnmarshalStrict([]byte(text), &spec))
	return spec
}

func (box *rig) awaitRules(name string) {
	box.t.Helper()
	await(box.t, "the bot to read the rules", func() bool {
		r, err := box.resources.Repairers.Get(context.Background(), name, metav1.GetOptions{})
		return err == nil && len(r.Status.Conditions) == 1 && r.Status.Conditions[0].ObservedGeneration == r.Generation
	})
}

// ownRules adds a NodeRepairer that comes first and covers only this node, so the sandbox can be shared.
func (n *node) ownRules(spec string) {
	n.t.Helper()
	rules := &v1beta1.NodeRepairer{ObjectMeta: metav1.ObjectMeta{Name: "00-" + n.name}, Spec: parseRules(n.t, spec)}
	for i := range rules.Spec.Rules {
		rules.Spec.Rules[i].NodeSelector = &metav1.LabelSelector{MatchLabels: map[string]string{"kubernetes.io/hostname": n.name}}
	}
	repairers := n.box.resources.Repairers
	_, err := repairers.Create(n.t.Context(), rules, metav1.CreateOptions{})
	must(n.t, err)
	n.t.Cleanup(func() { must(n.t, repairers.Delete(context.Background(), rules.Name, metav1.DeleteOptions{})) })
	n.box.awaitRules(rules.Name)
}

// restartBot runs the bot with other flags or another environment until the test ends.
func (box *rig) restartBot(args, env []string) {
	t := box.t
	t.Helper()
	t.Cleanup(func() { must(t, box.RestartBot(context.Background(), nil, nil)) })
	must(t, box.RestartBot(t.Context(), args, env))
}
