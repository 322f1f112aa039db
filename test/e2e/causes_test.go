package e2e_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/internal/diagnosis"
	"github.com/noderepair/noderepair/test/internal/fakeoos"
)

// noderepair runs the command line against the sandbox's cluster.
func (box *rig) noderepair(stdin string, args ...string) string {
	t := box.t
	t.Helper()
	command := exec.CommandContext(t.Context(), filepath.Join(binDir, "noderepair"), args...)
	command.Env, command.Stdin = append(os.Environ(), "KUBECONFIG="+box.Kubeconfig), strings.NewReader(stdin)
	output, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("noderepair %v: %v\n%s", args, err, output)
	}
	return string(output)
}

func causesIn(t *testing.T, output string) map[string]string {
	t.Helper()
	var report struct {
		Nodes []struct{ Name, Cause string }
	}
	must(t, json.Unmarshal([]byte(output), &report))
	causes := map[string]string{}
	for _, n := range report.Nodes {
		causes[n.Name] = n.Cause
	}
	return causes
}

func TestEveryCauseReadsTheSameLivePastedAndOnTheCard(t *testing.T) {
	box := lease(t)
	box.applyRules(`{mode: observe, limits: {maxUnhealthy: 100%}}`)
	want, nodes := map[string]string{}, []*node{}
	for _, cause := range slices.DeleteFunc(diagnosis.Causes(), func(c diagnosis.Cause) bool { return c == diagnosis.Unknown }) {
		n := box.freshNode()
		n.fault(string(cause), "")
		want[n.name], nodes = string(cause), append(nodes, n)
		if len(nodes)%7 == 0 { // any more at once would be one storm message
			for _, earlier := range nodes {
				earlier.awaitCard()
			}
		}
	}
	well := box.freshNode()
	want[well.name] = "healthy"

	names := slices.Collect(maps.Keys(want))
	yaml := box.kubectl("", append([]string{"get", "nodes", "-o", "yaml"}, names...)...) + "---\n" + box.kubectl("", "get", "events", "-n", "default", "-o", "yaml")
	for source, got := range map[string]map[string]string{
		"--all":    causesIn(t, box.noderepair("", "diagnose", "--all", "-o", "json")),
		"describe": causesIn(t, box.noderepair(box.kubectl("", append([]string{"describe", "nodes"}, names...)...), "diagnose", "-o", "json")),
		"YAML":     causesIn(t, box.noderepair(yaml, "diagnose", "-o", "json")),
	} {
		for name, cause := range want {
			if got[name] != cause {
				t.Errorf("%s: %s has %q, want %s", source, name, got[name], cause)
			}
		}
	}
	for _, n := range nodes {
		n.awaitCard("· " + want[n.name] + " ·")
		n.wantUnvisited()
	}
	wantText(t, "diagnose --node", box.noderepair("", "diagnose", "--node", nodes[0].name), nodes[0].name, want[nodes[0].name])
}

func TestProbeFindsTheOversizedReplyThatNoEventShows(t *testing.T) {
	box := share(t)
	n := box.freshNode()
	n.fault("runtime-message-too-large-silent", "")

	card := n.awaitHealed()
	wantText(t, "the card", card.Shown, "over 16 MiB", "The stalled PLEG is the symptom")
	if told := shown(n.thread(card)); strings.Contains(told, "Approve") {
		t.Errorf("someone was asked:\n%s", told)
	}
	n.wantRepairs("prune-containers")
}

func TestDefaultRulesHeal(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct {
		cause, curedBy string
		repairs        []string
	}{
		{"disk-full", "", []string{"prune-images"}},
		{"kubelet-unreachable", "", []string{"restart-kubelet"}},
		{"csi-not-ready", "", []string{"restart-kubelet"}},
		{"disk-full", "vacuum-logs", []string{"prune-images", "vacuum-logs"}},
	} {
		t.Run(tc.cause+" "+tc.curedBy, func(t *testing.T) {
			box := share(t)
			n := box.freshNode()
			n.fault(tc.cause, tc.curedBy)
			n.awaitHealed()
			n.wantRepairs(tc.repairs...)
		})
	}
}

func TestDetectorRestartIsNoRecoveryAndARebootIs(t *testing.T) {
	box := share(t)
	n := box.freshNode()
	n.run(1, barePod("name: web"))
	pods := n.pods()
	n.fault("kernel-deadlock", "")
	ask := n.awaitAsk("reboot")

	must(t, box.RestartDetector(t.Context(), n.name))
	n.awaitReply("only because its detector restarted")
	ask.click("approver", "approve")

	n.awaitHealed()
	n.wantRepairs("reboot")
	steps := n.awaitCure().Status.Steps
	if steps[0].Operation != "collect-diagnostics" || !strings.Contains(steps[0].Output, "check kernel-deadlock bad") {
		t.Errorf("the first step is %+v, want the evidence that the reboot destroyed", steps[0])
	}
	if left := n.pods(); len(pods) == 0 || slices.Contains(left, pods[0]) || n.cordoned() {
		t.Errorf("pods before: %v, after: %v, cordoned: %v", pods, left, n.cordoned())
	}
}

func TestStalledNodeClimbsToARebootWithoutDrain(t *testing.T) {
	box := share(t)
	n := box.freshNode()
	n.fault("pleg-unhealthy", "reboot")
	n.awaitAsk("restart-runtime").click("approver", "approve")

	ask := n.awaitAsk("reboot")
	wantText(t, "the card", ask.card.Shown, "No drain")
	ask.click("approver", "approve")
	n.awaitHealed()
	n.wantRepairs("restart-runtime", "restart-kubelet", "reboot")
	if n.cordoned() {
		t.Error("the cordon was left behind")
	}
}

func TestDeletingARebootInItsDrainStrandsNoCordon(t *testing.T) {
	box := share(t)
	n := box.freshNode()
	n.blockDrain()
	n.fault("kernel-deadlock", "")
	n.awaitAsk("reboot").click("approver", "approve")

	n.awaitCard("is held by the budget")
	if !n.cordoned() {
		t.Error("the node is drained without a cordon")
	}
	box.kubectl("", "delete", "nodejobs", "-l", v1beta1.LabelNodeUID+"="+n.uid)
	await(t, "the cordon to be lifted", func() bool { return !n.cordoned() })
	n.wantRepairs()
}

func TestEventRuleWithASelectorNeedsNoRestart(t *testing.T) {
	box := share(t)
	chosen, other := box.freshNode(), box.freshNode()
	rules := fmt.Sprintf(`{apiVersion: nodes.alibabacloud.com/v1beta1, kind: NodeRepairer, metadata: {name: 00-conntrack, namespace: kube-system}, spec: {rules: [
  {name: one, nodeSelector: {matchLabels: {kubernetes.io/hostname: %s}},
   detector: {type: event, reason: ConntrackFull, messagePattern: "over 90", minCount: 2}, healers: [{nodeOperation: restart-runtime}]}]}}`, chosen.name)
	box.kubectl(rules, "apply", "-f", "-")
	t.Cleanup(func() { box.kubectl("", "delete", "noderepairer", "00-conntrack") })
	chosen.fault("conntrack-full", "")
	other.fault("conntrack-full", "")

	chosen.awaitAsk("restart-runtime")
	other.awaitCard("No healer can help")
	wantText(t, "rules check", box.noderepair(rules, "rules", "check", "-", "--node", chosen.name), "00-conntrack/one", "restart-runtime")
}

func TestLadderOfATemplateAndAnOperationSavedFromACK(t *testing.T) {
	box := lease(t)
	given := make(chan string, 1)
	box.OOS.AddTemplate(fakeoos.Template{Name: "Nudge", Parameters: []string{"regionId", "targets", "times"}, Run: func(parameters string) (string, error) {
		given <- parameters
		return `{"nudged": true}`, nil
	}})
	box.kubectl(`{apiVersion: v1, kind: List, items: [
  {apiVersion: nodes.alibabacloud.com/v1beta1, kind: NodeOperation, metadata: {name: nudge}, spec: {risk: low, template: {name: Nudge, parameters: {times: 2}}}},
  {apiVersion: nodes.alibabacloud.com/v1beta1, kind: NodeOperation, metadata: {name: restart-ntpd-20240101},
   spec: {content: `+base64.StdEncoding.EncodeToString([]byte("systemctl restart chronyd.service"))+`,
     args: "", batch: [1, 5], forward: auto, internal: 30, retry: 2, timeout: 60, version: "20240101"}}]}`, "apply", "-f", "-")
	t.Cleanup(func() { box.kubectl("", "delete", "nodeoperations", "--all") })
	box.applyRules(`{rules: [{detector: {type: cause, cause: clock-unsynced}, healers: [{nodeOperation: nudge}, {nodeOperation: restart-ntpd-20240101}]}]}`)
	box.restartBot([]string{"--allow-custom-operations"}, nil)

	n := box.freshNode()
	n.fault("clock-unsynced", "")
	n.awaitAsk("restart-ntpd-20240101").click("approver", "approve")
	n.awaitHealed()
	n.wantRepairs("nudge", "restart-ntpd-20240101")
	wantText(t, "the template's parameters", <-given, `"times":2`, `"ResourceIds":["i-`)
}

func TestRebootThatCuresNothingIsNotHealed(t *testing.T) {
	n := share(t).freshNode()
	n.fault("kernel-deadlock", "nothing")
	n.awaitAsk("reboot").click("approver", "approve")
	n.awaitCard(n.name+" needs you", "no healer is left")
	n.wantRepairs("reboot")
}
