package fakeslack_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/slack-go/slack"

	"github.com/noderepair/noderepair/test/internal/fakeslack"
)

func TestMessagesAsJSON(t *testing.T) {
	w := start(t, fakeslack.Config{})
	ts := w.post(say("card", tagged("a"), slack.MsgOptionBlocks(slack.NewDividerBlock())))
	w.post(say("reply", slack.MsgOptionTS(ts)))
	w.whisper("UVIEWER", say("no", slack.MsgOptionTS(ts)))

	got, err := json.Marshal(w.Messages())
	must(t, err)
	equal(t, "messages", string(got), `[`+
		`{"channel":"C0REPAIRS","ts":"1800000000.000000","thread_ts":"","text":"card","blocks":[{"type":"divider","block_id":"auto=0"}]},`+
		`{"channel":"C0REPAIRS","ts":"1800000000.000001","thread_ts":"1800000000.000000","text":"reply","blocks":[]},`+
		`{"channel":"C0REPAIRS","ts":"1800000000.000002","thread_ts":"1800000000.000000","user":"viewer","text":"no","blocks":[]}]`)
	w.wantViolations()
}

func TestUpdateReplacesContentAndKeepsWhatItOmits(t *testing.T) {
	w := start(t, fakeslack.Config{})
	ts := w.post(say("ask", card("<@UAPPROVER> may I?"), tagged("a")))
	m := w.Messages()[0]
	equal(t, "shown", m.Shown, "<@UAPPROVER> may I?")
	equal(t, "buttons", m.Buttons, []fakeslack.Button{{BlockID: "auto=1", ActionID: "approve", Label: "Approve", Value: "ask-1"}})

	must(t, w.update(ts, say("done, <@UVIEWER>")))
	equal(t, "after an update with text alone", w.Messages(), []fakeslack.Message{{
		Channel: fakeslack.Channel,
		TS:      ts, Text: "done, <@UVIEWER>", Shown: "done, <@UVIEWER>", Blocks: []byte("[]"), Edits: 1,
		Notified: []string{"approver"}, Metadata: fakeslack.Metadata{EventType: "card", EventPayload: []byte(`{"id":"a"}`)},
	}})

	must(t, w.update(ts, say("done", tagged("b"))))
	equal(t, "replaced metadata", string(w.Messages()[0].Metadata.EventPayload), `{"id":"b"}`)
	w.wantViolations()
}

func TestRefusedWrites(t *testing.T) {
	w := start(t, fakeslack.Config{})
	ts := w.post(say("card"))
	reply := w.post(say("reply", slack.MsgOptionTS(ts)))
	for code, message := range map[string]slack.MsgOption{
		"no_text":                 say(""),
		"msg_too_long":            say(strings.Repeat("x", 4001)),
		"thread_not_found":        say("x", slack.MsgOptionTS("1.000000")),
		"cannot_reply_to_message": say("x", slack.MsgOptionTS(reply)),
		"invalid_metadata_schema": say("x", slack.MsgOptionMetadata(slack.SlackMetadata{EventType: "card"})),
		"invalid_arguments":       say("x", slack.MsgOptionBroadcast()),
	} {
		_, err := w.tryPost(message)
		wantCode(t, err, code)
	}
	_, err := w.client.PostEphemeralContext(t.Context(), fakeslack.Channel, "UNOBODY", say("x"))
	wantCode(t, err, "user_not_in_channel")
	equal(t, "messages", len(w.Messages()), 2)

	wantCode(t, w.update(ts, say("x", card(""))), "invalid_blocks")
	wantCode(t, w.update(w.whisper("UVIEWER", say("x")), say("y")), "message_not_found")
}

func TestPostsThatSlackTakesButReadersSufferFrom(t *testing.T) {
	loose := slack.NewSectionBlock(slack.NewTextBlockObject(slack.MarkdownType, "x", false, false), nil, nil)
	for want, message := range map[string]slack.MsgOption{
		"<!channel> alerts":   say("<!channel>"),
		"<!here|here> alerts": say("x", card("`<!here|here>`")),
		"<!everyone> alerts":  say("x", card("<!everyone>")),
		"mentions nobody":     say("<@UNOBODY>"),
		"without verbatim":    say("x", slack.MsgOptionBlocks(loose)),
		"no fallback text":    say("", card("x")),
		"unfurl_links":        say("x", slack.MsgOptionEnableLinkUnfurl()),
		"parse=none":          say("x", slack.MsgOptionParse(true)),
		"no link_names":       say("x", slack.MsgOptionLinkNames(true)),
	} {
		t.Run(want, func(t *testing.T) {
			w := start(t, fakeslack.Config{})
			w.post(message)
			w.wantViolations(want)
		})
	}
}

func TestDefaultOptionsAreViolations(t *testing.T) {
	w := start(t, fakeslack.Config{})
	must(t, w.update(w.post(slack.MsgOptionText("x", false)), slack.MsgOptionText("y", false)))
	w.wantViolations("parse=none", "unfurl_links", "unfurl_media", "chat.update: send parse=none")
}

func TestEscapedPlainAndEphemeralMentionsAlertNobody(t *testing.T) {
	w := start(t, fakeslack.Config{})
	header := slack.NewHeaderBlock(slack.NewTextBlockObject(slack.PlainTextType, "<!here> <@UVIEWER>", false, false))
	w.post(say("&lt;!channel&gt; &lt;@UVIEWER&gt;", slack.MsgOptionBlocks(header)))
	w.whisper("UVIEWER", say("ask <@UAPPROVER>"))
	for _, m := range w.Messages() {
		equal(t, "notified by "+m.Text, m.Notified, nil)
	}
	w.wantViolations()
}

func TestEphemeralInAnEmptyThreadIsNeverSeen(t *testing.T) {
	w := start(t, fakeslack.Config{})
	w.whisper("UVIEWER", say("no", slack.MsgOptionTS(w.post(say("card")))))
	equal(t, "messages", len(w.Messages()), 1)
	w.wantViolations("no replies")
}

func TestPermalink(t *testing.T) {
	w := start(t, fakeslack.Config{})
	link, err := w.client.GetPermalinkContext(t.Context(), &slack.PermalinkParameters{Channel: fakeslack.Channel, Ts: w.post(say("x"))})
	must(t, err)
	equal(t, "permalink", link, "https://sandbox.slack.invalid/archives/C0REPAIRS/p1800000000000000")
	_, err = w.client.GetPermalinkContext(t.Context(), &slack.PermalinkParameters{Channel: fakeslack.Channel, Ts: "1.000000"})
	wantCode(t, err, "message_not_found")
}
