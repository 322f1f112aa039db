package sandbox_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/slack-go/slack"
	"github.com/slack-go/slack/socketmode"

	"github.com/noderepair/noderepair/test/internal/fakeslack"
	"github.com/noderepair/noderepair/test/internal/sandbox"
)

// runStubBot stands in for `noderepair run`: it posts one message, connects, and dies on the first click.
func runStubBot(flags []string) int {
	if slices.Contains(flags, writeFlag) {
		return writeUntilRecovered(filepath.Join(os.Getenv("HOME"), "scratch"))
	}
	var apiURL string
	for _, flag := range flags {
		if value, ok := strings.CutPrefix(flag, "--slack-api-url="); ok {
			apiURL = value
		}
	}
	api := slack.New(os.Getenv("NODEREPAIR_SLACK_BOT_TOKEN"), slack.OptionAPIURL(apiURL), slack.OptionAppLevelToken(os.Getenv("NODEREPAIR_SLACK_APP_TOKEN")))
	if _, _, err := api.PostMessage(fakeslack.Channel, slack.MsgOptionText("started", false)); err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	client := socketmode.New(api)
	go func() { _ = client.Run() }()
	for event := range client.Events {
		if event.Type == socketmode.EventTypeInteractive {
			break
		}
	}
	return 0
}

// writeFlag has the stub write to a file until that has failed and worked again.
const writeFlag = "--write"

func writeUntilRecovered(path string) int {
	failed := false
	for range time.Tick(10 * time.Millisecond) {
		if err := os.WriteFile(path, []byte("data"), 0o600); err != nil {
			fmt.Println(err)
			failed = true
		} else if failed {
			break
		}
	}
	fmt.Println("recovered")
	return 0
}

func wantBot(t *testing.T, want sandbox.BotState) {
	t.Helper()
	if got := box.State().Bot; got != want {
		t.Fatalf("the bot is %+v, want %+v", got, want)
	}
}

func TestStartingAndKillingTheBot(t *testing.T) {
	t.Cleanup(box.KillBot)
	before := len(box.Messages())

	post(t, "/sandbox/bot", `{"do": "start"}`)
	post(t, "/sandbox/bot", `{"do": "start"}`)
	wantBot(t, sandbox.BotState{Running: true, Connected: true})
	if starts := len(box.Messages()) - before; starts != 1 {
		t.Errorf("the bot started %d times, want once", starts)
	}

	post(t, "/sandbox/bot", `{"do": "kill"}`)
	wantBot(t, sandbox.BotState{})
	post(t, "/sandbox/bot", `{"do": "kill"}`)
}

func TestAClickSucceedsIfItReachesTheBot(t *testing.T) {
	t.Cleanup(box.KillBot)
	must(t, box.StartBot(t.Context()))
	ts := box.Messages()[0].TS

	must(t, box.Click(t.Context(), "viewer", ts, "approve", "1"))

	eventually(t, "the bot has died of the click", func() bool { return !box.BotRunning() })
	ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
	defer cancel()
	wantError(t, box.Click(ctx, "viewer", ts, "approve", "1"), "not running")
}

func TestABotThatExitsIsReportedWithItsLog(t *testing.T) {
	t.Cleanup(box.KillBot)
	wantError(t, box.RestartBot(t.Context(), nil, []string{"NODEREPAIR_SLACK_BOT_TOKEN=xoxb-wrong"}), "invalid_auth")
	must(t, box.RestartBot(t.Context(), nil, nil))
}

func TestWipeDeletesTheStateFileIfThereIsOne(t *testing.T) {
	must(t, os.WriteFile(box.BotStateFile, nil, 0o600))
	post(t, "/sandbox/bot", `{"do": "wipe"}`)
	if _, err := os.Stat(box.BotStateFile); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v, want the file gone", err)
	}
	post(t, "/sandbox/bot", `{"do": "wipe"}`)
}

func TestTheBotInheritsNothingAndExtraFlagsReplace(t *testing.T) {
	for _, name := range []string{"ALIBABA_CLOUD_PROFILE", "NODEREPAIR_NAMESPACE", "HTTPS_PROXY", "KUBECONFIG"} {
		t.Setenv(name, "inherited")
	}
	cmd := box.BotCommand("--approvers=UVIEWER")

	if env := strings.Join(cmd.Env, " "); strings.Contains(env, "=inherited") || !strings.Contains(env, "ALIBABA_CLOUD_ECS_METADATA_DISABLED=true") {
		t.Errorf("got the environment %s", env)
	}
	got := slices.DeleteFunc(cmd.Args, func(arg string) bool { return !strings.HasPrefix(arg, "--approvers") })
	if diff := cmp.Diff([]string{"--approvers=UVIEWER"}, got); diff != "" {
		t.Error(diff)
	}
}

func TestTheBotRunsUnderTheChart(t *testing.T) {
	asBot := "--kubeconfig=" + box.BotKubeconfig
	waits := kubectl(t, asBot, "get", "noderepairers", "--namespace", sandbox.Namespace, "--output=jsonpath={..detector.for}")
	if diff := cmp.Diff([]string{"2s"}, slices.Compact(strings.Fields(waits))); diff != "" {
		t.Errorf("the default rules' waits: %s", diff)
	}
	_, err := box.RunKubectl(t.Context(), "", asBot, "get", "secrets")
	wantError(t, err, `"system:serviceaccount:kube-system:noderepair" cannot list`)
}
