package doctor_test

import (
	"context"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/noderepair/noderepair/bot"
	"github.com/noderepair/noderepair/deploy"
	"github.com/noderepair/noderepair/internal/doctor"
	"github.com/noderepair/noderepair/test/internal/fakeoos"
	"github.com/noderepair/noderepair/test/internal/fakeslack"
	"github.com/noderepair/noderepair/test/internal/fleet"
)

// ownSlack gives the test a workspace of its own, which has its own rate limits and no bot.
func ownSlack(t *testing.T, config *doctor.Config, manifest []byte) *fakeslack.Server {
	t.Helper()
	slack, err := fakeslack.New(fakeslack.Config{Manifest: manifest})
	must(t, err)
	server := httptest.NewServer(slack)
	t.Cleanup(server.Close)
	t.Cleanup(slack.Close)
	config.Slack.APIURL = server.URL + "/api/"
	return slack
}

func TestSlack(t *testing.T) {
	type findings = []finding
	for name, c := range map[string]struct {
		spoil func(*doctor.Config, *fakeslack.Server)
		want  findings
	}{
		"swapped tokens": {func(c *doctor.Config, _ *fakeslack.Server) {
			c.Slack.BotToken, c.Slack.AppToken = c.Slack.AppToken, c.Slack.BotToken
		}, findings{{"slack-bot-token", doctor.Failed, "swapped", "Exchange"}, {"slack-app-token", doctor.Failed, "swapped", ""}, {"slack-scopes", doctor.Skipped, "needs slack-bot-token", ""}}},
		"no tokens": {func(c *doctor.Config, _ *fakeslack.Server) { c.Slack.BotToken, c.Slack.AppToken = "", "" },
			findings{{"slack-bot-token", doctor.Failed, "missing", "OAuth"}, {"slack-app-token", doctor.Failed, "missing", "connections:write"}}},
		"wrong bot token": {func(c *doctor.Config, _ *fakeslack.Server) { c.Slack.BotToken = "xoxb-old" },
			findings{{"slack-bot-token", doctor.Failed, "invalid_auth", "OAuth"}, {"slack-app-token", doctor.OK, "", ""}}},
		"wrong app token": {func(c *doctor.Config, _ *fakeslack.Server) { c.Slack.AppToken = "xapp-old" },
			findings{{"slack-app-token", doctor.Failed, "invalid_auth", "connections:write"}, {"slack-channels", doctor.OK, "", ""}}},
		"outage": {func(_ *doctor.Config, s *fakeslack.Server) { s.SetDown(true) },
			findings{{"slack-bot-token", doctor.Failed, "503", "proxy"}, {"slack-app-token", doctor.Failed, "503", "proxy"}}},
		"not invited": {func(c *doctor.Config, _ *fakeslack.Server) { c.Slack.Channel = fakeslack.UnjoinedChannel },
			findings{{"slack-channels", doctor.Failed, "not a member", "/invite"}}},
		"channel by name": {func(c *doctor.Config, _ *fakeslack.Server) { c.Slack.Channel = "#repairs" },
			findings{{"slack-channels", doctor.Failed, "not a Slack channel id", "Copy the id"}}},
		"bad command": {func(c *doctor.Config, _ *fakeslack.Server) { c.Slack.Command = "/Two Words" },
			findings{{"settings", doctor.Failed, "not a slash command", "manifest"}}},
		"no approvers": {func(c *doctor.Config, _ *fakeslack.Server) { c.Approvers = nil },
			findings{{"slack-approvers", doctor.Warning, "none are set", "--approvers"}}},
		"approvers who cannot": {func(c *doctor.Config, s *fakeslack.Server) {
			s.SetGroup("SEMPTY")
			c.Approvers = []string{fakeslack.OnCall, "UNOBODY", "UROBOT", "ULEAVER", "UOUTSIDER", "SEMPTY"}
		}, findings{
			{"slack-approvers", doctor.Failed, "UNOBODY", "Copy member ID"}, {"slack-approvers", doctor.Failed, "it is a bot", ""},
			{"slack-approvers", doctor.Failed, "deactivated", ""}, {"slack-approvers", doctor.Failed, "another workspace", ""},
			{"slack-approvers", doctor.Failed, "group is empty", "Add people"},
		}},
	} {
		t.Run(name, func(t *testing.T) {
			config := inPod(t)
			c.spoil(&config, ownSlack(t, &config, deploy.SlackManifest))
			expect(t, config, c.want...)
		})
	}
}

func TestAMissingScopeIsNamed(t *testing.T) {
	config := inPod(t)
	ownSlack(t, &config, regexp.MustCompile(`(?m)^ *- files:write.*\n`).ReplaceAll(deploy.SlackManifest, nil))
	expect(t, config, finding{"slack-scopes", doctor.Failed, "lacks files:write", "install the app again"})
}

func TestAnotherBotOnTheApp(t *testing.T) {
	config := inPod(t)
	other, err := bot.New(config.Slack)
	must(t, err)
	ctx, stop := context.WithCancel(t.Context())
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		other.Serve(ctx, bot.Handlers{})
	}()
	expect(t, config, finding{"slack-shared-app", doctor.Failed, "open 2, ours 1", "own Slack app"})
	stop()
	<-stopped
	expect(t, config, finding{"slack-shared-app", doctor.OK, "", ""})
}

func TestTheBotGoesByItsOwnSocket(t *testing.T) {
	config := inPod(t)
	config.Place = doctor.InBot
	for sockets, status := range []doctor.Status{doctor.Skipped, doctor.OK, doctor.Warning} {
		config.Sockets = sockets
		expect(t, config, finding{"slack-shared-app", status, "", ""})
	}
}

func TestOOS(t *testing.T) {
	id, secret := accessKey()
	for name, c := range map[string]struct {
		spoil  func(*fakeoos.Config)
		denied string
		want   finding
	}{
		"wrong secret":  {func(c *fakeoos.Config) { c.AccessKeySecret = "another" }, "", finding{"oos-credentials", doctor.Failed, "", ""}},
		"skew":          {func(c *fakeoos.Config) { c.Now = func() time.Time { return time.Now().Add(time.Hour) } }, "", finding{"oos-clock", doctor.Failed, "clock", ""}},
		"wrong region":  {func(c *fakeoos.Config) { c.Region = "eu-central-1" }, "", finding{"oos-region", doctor.Failed, "", ""}},
		"no permission": {func(*fakeoos.Config) {}, "ListExecutions", finding{"oos-permissions", doctor.Failed, "", "oos:ListExecutions"}},
	} {
		t.Run(name, func(t *testing.T) {
			account := fakeoos.Config{Region: fleet.Region, AccessKeyID: id, AccessKeySecret: secret}
			c.spoil(&account)
			oos := fakeoos.New(account)
			defer oos.Close()
			oos.SetDenied(c.denied, true)
			server := httptest.NewServer(oos)
			defer server.Close()
			config := inPod(t)
			config.Cloud.Endpoint = server.URL
			expect(t, config, c.want)
		})
	}
	config := inPod(t)
	config.Cloud.Credentials.AccessKey = nil
	expect(t, config, finding{"oos-credentials", doctor.Failed, "missing", "nodeRepairer.accessKey"}, finding{"oos-clock", doctor.Skipped, "needs oos-credentials", ""})
}

func TestAProbeThatFails(t *testing.T) {
	config := inPod(t)
	config.ProbeNode = "node-9"
	expect(t, config, finding{"probe", doctor.Failed, "no node", "kubectl get nodes"})

	world.OOS.SetECSDenied(true)
	defer world.OOS.SetECSDenied(false)
	config.ProbeNode = "node-2"
	expect(t, config, finding{"probe", doctor.Failed, "node-2", "ecs:RunCommand"})

	laptop := onLaptop(t)
	laptop.ProbeNode = "node-2"
	expect(t, laptop, finding{"probe", doctor.Failed, "no cloud credentials", "doctor --probe node-2"})
}

func TestState(t *testing.T) {
	config, dir := inPod(t), t.TempDir()
	expect(t, config, finding{"state", doctor.OK, "has format 1", ""}) // while the bot holds the lock

	config.StateFile = filepath.Join(dir, "new", "state.db")
	expect(t, config, finding{"state", doctor.OK, "yet to be made", ""})
	if made, _ := os.ReadDir(dir); len(made) > 0 {
		t.Errorf("doctor made %v", made)
	}

	config.StateFile = filepath.Join(dir, "notes")
	must(t, os.WriteFile(config.StateFile, []byte("not bbolt"), 0o600))
	expect(t, config, finding{"state", doctor.Failed, "no state file", "Move it aside"})

	config.StateFile = filepath.Join(config.StateFile, "state.db")
	expect(t, config, finding{"state", doctor.Failed, "not a directory", "can write to"})
}
