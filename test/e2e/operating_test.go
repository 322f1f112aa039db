package e2e_test

import (
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/noderepair/noderepair/test/internal/fakeslack"
	"github.com/noderepair/noderepair/test/internal/sandbox"
)

func (box *rig) awaitStatus(part string) {
	box.t.Helper()
	await(box.t, "status to say "+part, func() bool {
		reply, err := box.Command(box.t.Context(), "viewer", "status")
		return err == nil && strings.Contains(reply.Shown, part)
	})
}

func (box *rig) awaitMessage(part string) {
	box.t.Helper()
	await(box.t, "a message that says "+part, func() bool {
		return slices.ContainsFunc(box.Messages(), func(m fakeslack.Message) bool { return m.User == "" && strings.Contains(m.Shown, part) })
	})
}

func TestBotThatLosesTheAPIServerSaysSo(t *testing.T) {
	box := lease(t)
	must(t, box.SetOutage(sandbox.ServiceAPI, true))
	t.Cleanup(func() { must(t, box.SetOutage(sandbox.ServiceAPI, false)) })
	box.awaitStatus("It has lost its Lease")
	box.awaitMessage("the bot is blind")
	must(t, box.SetOutage(sandbox.ServiceAPI, false))
	box.awaitMessage("the bot can see again")
	box.awaitStatus("no open incidents")
}

func freeAddress(t *testing.T) string {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	return listener.Addr().String()
}

// awaitServed waits for a 200 whose body has every part.
func awaitServed(t *testing.T, url string, parts ...string) (body string) {
	t.Helper()
	await(t, url+" to show "+strings.Join(parts, " and "), func() bool {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
		must(t, err)
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return false
		}
		defer response.Body.Close()
		data, _ := io.ReadAll(response.Body)
		body = string(data)
		for _, part := range parts {
			if !strings.Contains(body, part) {
				return false
			}
		}
		return response.StatusCode == http.StatusOK
	})
	return body
}

func TestMetricsAFailedCheckAndARotatedToken(t *testing.T) {
	box := lease(t)
	address, tokenFile := freeAddress(t), filepath.Join(t.TempDir(), "token")
	writeToken := func(token string) { must(t, os.WriteFile(tokenFile, []byte(token+"\n"), 0o600)) }
	writeToken(fakeslack.BotToken)
	box.restartBot([]string{"--listen=" + address, "--digest=0 9 29 2 * UTC C0UNJOINED"},
		[]string{"NODEREPAIR_SLACK_BOT_TOKEN=", "NODEREPAIR_SLACK_BOT_TOKEN_FILE=" + tokenFile})
	awaitServed(t, "http://"+address+"/readyz")
	box.awaitStatus("C0UNJOINED")
	wantText(t, "the log", box.botLog(), "a check failed")

	const rotated = "xoxb-rotated"
	box.Slack.RotateBotToken(rotated)
	t.Cleanup(func() { box.Slack.RotateBotToken("") })
	writeToken(rotated)
	await(t, "the bot to take the new token", func() bool { return strings.Contains(box.botLog(), "with the new Slack tokens") })
	box.awaitStatus("no open incidents")

	n := box.freshNode()
	n.fault("clock-unsynced", "")
	n.awaitHealed()
	scrape := awaitServed(t, "http://"+address+"/metrics",
		"noderepair_leader 1", "noderepair_slack_connected 1", `noderepair_check_failed{check="slack-channels"} 1`,
		`noderepair_jobs_finished_total{operation="restart-ntpd",phase="Succeeded"} 1`)
	for what, text := range map[string]string{"the metrics": scrape, "the log": box.botLog()} {
		if strings.Contains(text, rotated) || what == "the metrics" && strings.Contains(text, n.name) {
			t.Errorf("%s hold a token or name a node:\n%s", what, text)
		}
	}
}
