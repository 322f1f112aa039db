package e2e_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/noderepair/noderepair/test/internal/fakeslack"
)

// TestRecordedPayloads replays the Slack traffic that SDKs keep as test data.
// Those files are not ours, so it runs only when NODEREPAIR_SLACK_PAYLOADS names
// their folder: socket_*.json are whole frames, and bare_*.json payloads alone.
func TestRecordedPayloads(t *testing.T) {
	t.Parallel()
	dir := os.Getenv("NODEREPAIR_SLACK_PAYLOADS")
	if dir == "" {
		t.Skip("set NODEREPAIR_SLACK_PAYLOADS to the absolute path of a folder of recorded payloads")
	}
	files, err := filepath.Glob(filepath.Join(dir, "*.json"))
	if err != nil || len(files) == 0 {
		t.Fatalf("no .json files in %s (%v)", dir, err)
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			frame := recordedFrame(t, file)
			switch {
			case strings.Contains(frame, `"block_actions"`):
				share(t).replayClick(frame)
			case strings.Contains(frame, `"slash_commands"`):
				wantText(t, "the answer", string(share(t).send(frame)), "It answers to `/noderepair`")
			case strings.Contains(frame, `"view_submission"`):
				wantText(t, "the answer to another app's form", string(share(t).send(frame)), "did nothing")
			default:
				lease(t).replayOther(frame)
			}
		})
	}
}

// intoSandbox moves a recording to the sandbox's workspace, channel and approver.
var intoSandbox = strings.NewReplacer("TEXAMPLE01", fakeslack.TeamID, "CEXAMPLE01", fakeslack.Channel, "UEXAMPLE01", "UAPPROVER")

func recordedFrame(t *testing.T, file string) string {
	t.Helper()
	data, err := os.ReadFile(file)
	must(t, err)
	frame, name := intoSandbox.Replace(string(data)), filepath.Base(file)
	if !strings.HasPrefix(name, "bare_") {
		return frame
	}
	kind, isForm := "interactive", strings.Contains(frame, `"view_submission"`)
	if strings.Contains(frame, `"event_callback"`) {
		kind = "events_api"
	}
	return fmt.Sprintf(`{"envelope_id": %q, "type": %q, "accepts_response_payload": %t, "payload": %s}`, name, kind, isForm, frame)
}

func (box *rig) send(frame string) json.RawMessage {
	t := box.t
	t.Helper()
	answer, err := box.Slack.SendEnvelope(t.Context(), []byte(frame))
	must(t, err)
	return answer
}

// replayClick makes the recorded button the Approve of a real ask.
func (box *rig) replayClick(frame string) {
	t := box.t
	n := box.freshNode()
	n.fault("pleg-unhealthy", "")
	ask := n.awaitAsk("restart-runtime")
	frame = regexp.MustCompile(`"action_id":\s*"[^"]*"`).ReplaceAllString(frame, `"action_id": "approve"`)
	frame = regexp.MustCompile(`"value":\s*"[^"]*"`).ReplaceAllString(frame, fmt.Sprintf(`"value": %q`, ask.value))
	box.send(frame)
	wantText(t, "the card", n.awaitHealed().Shown, "approved by <@UAPPROVER>")
}

// replayOther requires an ack with no payload where one is due, and a bot that answers afterwards.
func (box *rig) replayOther(frame string) {
	t := box.t
	if answer := box.send(frame); len(answer) > 0 && string(answer) != "null" {
		t.Errorf("the ack carries %s", answer)
	}
	await(t, "the bot to answer a command", func() bool {
		reply, err := box.Command(t.Context(), "viewer", "help")
		return err == nil && strings.Contains(reply.Shown, "status")
	})
}

func TestUnreadableEnvelopeIsAcknowledged(t *testing.T) {
	share(t).replayOther(`{"envelope_id": "from-the-future", "type": "hologram", "payload": {}}`)
}
