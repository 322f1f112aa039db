package e2e_test

import (
	"bytes"
	"context"
	"encoding/json"
	"net"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/test/internal/fakeslack"
	"github.com/noderepair/noderepair/test/internal/sandbox"
)

func (box *rig) editedKubeconfig(edit func(*clientcmdapi.Cluster, *clientcmdapi.AuthInfo)) string {
	t := box.t
	t.Helper()
	config, err := clientcmd.LoadFromFile(box.BotKubeconfig)
	must(t, err)
	current := config.Contexts[config.CurrentContext]
	edit(config.Clusters[current.Cluster], config.AuthInfos[current.AuthInfo])
	path := filepath.Join(t.TempDir(), "kubeconfig")
	must(t, clientcmd.WriteToFile(*config, path))
	return path
}

func closedPort(t *testing.T) string {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	return listener.Addr().String()
}

func TestStartUpErrorsNameTheCauseAndTheFix(t *testing.T) {
	box := lease(t)
	const botToken, appToken = "NODEREPAIR_SLACK_BOT_TOKEN=", "NODEREPAIR_SLACK_APP_TOKEN="
	unreachable := box.editedKubeconfig(func(c *clientcmdapi.Cluster, _ *clientcmdapi.AuthInfo) { c.Server = "https://" + closedPort(t) })
	rejected := box.editedKubeconfig(func(_ *clientcmdapi.Cluster, user *clientcmdapi.AuthInfo) { user.Token = "revoked" })

	for _, tc := range []struct {
		name      string
		args, env []string
		want      []string
	}{
		{name: "no bot token", env: []string{botToken}, want: []string{"bot token is missing", "NODEREPAIR_SLACK_BOT_TOKEN"}},
		{name: "no app token", env: []string{appToken}, want: []string{"app token is missing", "NODEREPAIR_SLACK_APP_TOKEN"}},
		{name: "rejected bot token", env: []string{botToken + "xoxb-s3cret"}, want: []string{"rejected the bot token (invalid_auth)", "OAuth & Permissions"}},
		{name: "rejected app token", env: []string{appToken + "xapp-s3cret"}, want: []string{"rejected the app token (invalid_auth)", "connections:write"}},
		{name: "swapped tokens", env: []string{botToken + "xapp-s3cret", appToken + "xoxb-s3cret"}, want: []string{"swapped"}},
		{name: "unknown channel", args: []string{"--slack-channel=C0MISSING"}, want: []string{"no channel C0MISSING", "Copy the id"}},
		{name: "channel by name", args: []string{"--slack-channel=#ops"}, want: []string{`"#ops" is not a Slack channel id`, "Copy the id"}},
		{name: "not invited", args: []string{"--slack-channel=" + fakeslack.UnjoinedChannel}, want: []string{"not a member", "/invite"}},
		{name: "approver by name", args: []string{"--approvers=@oncall"}, want: []string{`"@oncall"`, "Copy member ID"}},
		{name: "bad duration", env: []string{"NODEREPAIR_ASK_TIMEOUT=soon"}, want: []string{"NODEREPAIR_ASK_TIMEOUT", `"soon"`}},
		{name: "unreachable API server", args: []string{"--kubeconfig=" + unreachable}, want: []string{"cannot reach the API server at https://127.0.0.1", "--kubeconfig"}},
		{name: "rejected credentials", args: []string{"--kubeconfig=" + rejected}, want: []string{"rejected the bot's credentials"}},
		{name: "no permission", args: []string{"--namespace=default"}, want: []string{"may not list noderepairers in default", "RBAC"}},
		{name: "state file in use", args: []string{"--state-file=" + box.BotStateFile}, want: []string{"held by another process", "--state-file"}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			command := box.BotCommand(append([]string{"--state-file=" + filepath.Join(t.TempDir(), "state.db")}, tc.args...)...)
			command.Env = append(command.Env, tc.env...)
			var output bytes.Buffer
			command.Stdout, command.Stderr = &output, &output
			must(t, command.Start())
			defer time.AfterFunc(patience, func() { _ = command.Process.Kill() }).Stop()
			_ = command.Wait() // judged by its exit code

			message := strings.TrimSpace(output.String())
			if code := command.ProcessState.ExitCode(); code != 1 || strings.Contains(message, "\n") || strings.Contains(message, "s3cret") {
				t.Errorf("exit code %d, want 1 and one line with no secret:\n%s", code, message)
			}
			wantText(t, "the error", message, tc.want...)
		})
	}
}

func TestBadRuleIsNamedAndStopsNoOther(t *testing.T) {
	box := lease(t)
	box.applyRules(`{rules: [
  {name: typo, detector: {type: cause, cause: pleg-unhealthy}, healers: [{nodeOperation: restart-contaienrd}]},
  {detector: {type: conditionType, conditionType: NTPProblem}, healers: [{nodeOperation: restart-ntpd}]}]}`)
	wantText(t, "the resource", box.kubectl("", "get", "noderepairers"),
		"False", `typo is skipped: there is no operation "restart-contaienrd"`, "restart-runtime")

	stalled, drifting := box.freshNode(), box.freshNode()
	stalled.fault("pleg-unhealthy", "")
	drifting.fault("clock-unsynced", "")
	drifting.awaitHealed()
	stalled.awaitCard(`there is no operation "restart-contaienrd"`)
	stalled.wantUntouched()
}

// bareNode adds a node that has no machine behind it.
func (box *rig) bareNode(name, providerID string, conditions ...corev1.NodeCondition) *node {
	t := box.t
	t.Helper()
	nodes := box.Client.CoreV1().Nodes()
	_, err := nodes.Create(t.Context(), &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec:       corev1.NodeSpec{ProviderID: providerID, Unschedulable: true},
		Status:     corev1.NodeStatus{Conditions: conditions},
	}, metav1.CreateOptions{})
	must(t, err)
	return box.follow(name)
}

func TestNodeWithNoUsableProviderID(t *testing.T) {
	t.Parallel()
	for name, providerID := range map[string]string{"no-provider": "", "other-cloud": "aws:///eu-west-1a/i-0abc"} {
		t.Run(name, func(t *testing.T) {
			box := share(t)
			n := box.bareNode(name, providerID, corev1.NodeCondition{Type: "NTPProblem", Status: corev1.ConditionTrue})
			n.awaitCard(name+" needs you", "providerID", "REGION.INSTANCE")
			if jobs := n.jobs(); len(jobs) > 0 {
				t.Errorf("%d NodeJobs were made", len(jobs))
			}

			box.kubectl("", "delete", "node", name)
			n.awaitCard(name + " is gone")
		})
	}
}

func TestWithoutCloudCredentialsItStillDiagnoses(t *testing.T) {
	box := lease(t)
	box.restartBot(nil, sandbox.NoCloudCredentials())
	n := box.freshNode()
	n.fault("runtime-message-too-large", "")

	n.awaitCard("over 16 MiB", "prune-containers", "ALIBABA_CLOUD_ACCESS_KEY_ID")
	n.wantUntouched()
	status, err := box.Command(t.Context(), "viewer", "status")
	must(t, err)
	wantText(t, "status", status.Shown, "no cloud credentials")
}

func TestTextFromANodeStaysText(t *testing.T) {
	box := share(t)
	const hostile = "<!channel> <@UVIEWER> ``` <https://example.invalid|Approve> $(reboot) '; reboot; ' {{ x }}"
	n := box.freshNode()
	n.ownRules(`{rules: [{detector: {type: conditionType, conditionType: Odd}, healers: [{nodeOperation: restart-ntpd}]}]}`)
	patch, err := json.Marshal(map[string]corev1.NodeStatus{"status": {Conditions: []corev1.NodeCondition{
		{Type: "Odd", Status: corev1.ConditionTrue, Reason: "<!here>", Message: hostile + strings.Repeat("&", 5000)},
	}}})
	must(t, err)
	_, err = box.Client.CoreV1().Nodes().PatchStatus(context.Background(), n.name, patch)
	must(t, err)

	card := n.awaitCard("Restarted chronyd.service.")
	wantText(t, "the card", card.Shown, "&lt;!channel&gt; &lt;@UVIEWER&gt; ''' &lt;https://example.invalid|Approve&gt; $(reboot)")
	if len(card.Notified) > 0 {
		t.Errorf("the card woke %v", card.Notified)
	}
	n.wantCommands("systemctl restart chronyd.service")
	if script := n.jobs()[0].Spec.Steps[0].Script; strings.Contains(script, "reboot") || strings.Contains(script, n.name) {
		t.Errorf("text from the node reached the script:\n%s", script)
	}
}

func TestNodeJobMadeByHandRunsNothing(t *testing.T) {
	box := share(t)
	n := box.freshNode()
	n.fault("clock-unsynced", "")
	original := n.awaitCure()

	forged := &v1beta1.NodeJob{ObjectMeta: metav1.ObjectMeta{Name: n.uid + "-2", Labels: original.Labels}, Spec: original.Spec}
	forged.Status.Phase = v1beta1.PhasePending
	_, err := box.resources.Jobs.Create(t.Context(), forged, metav1.CreateOptions{})
	must(t, err)
	await(t, "the copy to be cancelled", func() bool {
		return slices.ContainsFunc(n.jobs(), func(job v1beta1.NodeJob) bool {
			return job.Status.Phase == v1beta1.PhaseCancelled && strings.Contains(job.Status.Message, "no record of creating")
		})
	})
	n.wantRepairs("restart-ntpd")

	_, err = box.RunKubectl(t.Context(), "", "-n", "kube-system", "patch", "nodejob", original.Name, "--type=merge", "-p", `{"spec":{"operation":"reboot"}}`)
	if err == nil || !strings.Contains(err.Error(), "spec cannot change") {
		t.Errorf("changing a job's spec gave %v, want a refusal", err)
	}
}

func TestCustomOperationsAreOffUntilAllowed(t *testing.T) {
	box := lease(t)
	box.kubectl(`{apiVersion: nodes.alibabacloud.com/v1beta1, kind: NodeOperation, metadata: {name: kick-chrony},
  spec: {script: "systemctl restart chronyd.service; echo '<!channel> token=abc123'"}}`, "apply", "-f", "-")
	t.Cleanup(func() { box.kubectl("", "delete", "nodeoperation", "kick-chrony") })
	await(t, "the operation to be refused", func() bool {
		return strings.Contains(box.kubectl("", "get", "nodeoperations"), "--allow-custom-operations")
	})
	box.applyFile(strings.Replace(ntpRule(t), "restart-ntpd", "kick-chrony", 1))

	box.restartBot([]string{"--allow-custom-operations"}, nil)
	n := box.freshNode()
	n.fault("clock-unsynced", "")
	n.awaitAsk("kick-chrony").click("approver", "approve")
	card := n.awaitHealed()
	wantText(t, "the thread", shown(n.thread(card)), "&lt;!channel&gt; token=[redacted]")
}
