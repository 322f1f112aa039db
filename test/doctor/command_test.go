package doctor_test

import (
	"bytes"
	"encoding/json"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/noderepair/noderepair/internal/doctor"
	"github.com/noderepair/noderepair/test/internal/fakeslack"
)

// asBot is the doctor command with the bot's flags and environment.
func asBot(args ...string) *exec.Cmd {
	cmd := world.BotCommand(args...)
	cmd.Args[1] = "doctor"
	return cmd
}

func output(t *testing.T, cmd *exec.Cmd, wantCode int) string {
	t.Helper()
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	t.Logf("%s%s", stdout, &stderr)
	if code := cmd.ProcessState.ExitCode(); code != wantCode {
		t.Errorf("exit code %d (%v), want %d", code, err, wantCode)
	}
	id, secret := accessKey()
	for _, hidden := range []string{fakeslack.BotToken, fakeslack.AppToken, id, secret} {
		if strings.Contains(string(stdout)+stderr.String(), hidden) {
			t.Errorf("the output shows the secret %q", hidden)
		}
	}
	return string(stdout)
}

func hasLines(t *testing.T, text string, patterns ...string) {
	t.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile("(?m)^" + pattern).MatchString(text) {
			t.Errorf("no line matches %q", pattern)
		}
	}
}

func TestAHealthyInstallPassesEveryCheckAndOnlyTheProbeRuns(t *testing.T) {
	create(t, workload("noderepair", "noderepair", 1, ""))
	expect(t, onLaptop(t), finding{"pods", doctor.OK, "noderepair-0", ""})
	executions, violations := len(world.Executions()), len(world.Slack.Violations())

	var report struct {
		OK     bool
		Checks []doctor.Result
	}
	must(t, json.Unmarshal([]byte(output(t, asBot("--output=json", "--probe=node-1"), 0)), &report))
	for _, r := range report.Checks {
		if r.Status != doctor.OK {
			t.Errorf("%+v, want ok", r)
		}
	}
	if !report.OK || !slices.ContainsFunc(report.Checks, finding{"probe", doctor.OK, "node-1", ""}.matches) {
		t.Error("the report is not ok, or lacks the probe")
	}
	if started := world.Executions()[executions:]; len(started) != 1 || started[0].Node != "node-1" {
		t.Errorf("OOS ran %+v, want one script on node-1", started)
	}
	if jobs := kubectl(t, "", "get", "nodejobs", "-o", "name"); jobs != "" || len(world.Messages()) > 0 {
		t.Errorf("doctor left the jobs %q and the messages %v", jobs, world.Messages())
	}
	if refused := world.Slack.Violations()[violations:]; len(refused) > 0 {
		t.Errorf("Slack refused %q", refused)
	}
}

func TestALaptopNeedsOnlyAKubeconfig(t *testing.T) {
	cmd := exec.CommandContext(t.Context(), binary, "doctor", "--state-file", onLaptop(t).StateFile)
	cmd.Env = []string{"KUBECONFIG=" + world.Kubeconfig, "ALIBABA_CLOUD_ECS_METADATA_DISABLED=true"}
	hasLines(t, output(t, cmd, 0),
		`ok +rbac .*yours, not the bot's`, `ok +leader`,
		`skipped +slack-bot-token .*\n +→ .*kubectl -n kube-system exec`, `skipped +oos-credentials .*\n +→ .*exec`)
}

func TestWrongSettingsAreFindingsAndHideNothing(t *testing.T) {
	cmd := asBot("--slack-channel=", "--digest=0 9 * * * UTC "+fakeslack.UnjoinedChannel, "--approvers="+fakeslack.BotToken)
	cmd.Env = append(cmd.Env, "NODEREPAIR_SLACK_APP_TOKEN=", "NODEREPAIR_ASK_TIMEOUT=soon")
	hasLines(t, output(t, cmd, 1),
		`FAILED +settings .*NODEREPAIR_ASK_TIMEOUT`, `FAILED +slack-app-token .*missing\n +→ Make an app-level token`,
		`FAILED +slack-channels .*no Slack channel is set.*--digest: .*not a member`, `ok +slack-bot-token`, `ok +oos-credentials`)
}
