package fakeslack_test

import (
	"testing"

	"github.com/slack-go/slack"

	"github.com/noderepair/noderepair/test/internal/fakeslack"
)

func texts(messages []slack.Message) (all []string) {
	for _, m := range messages {
		all = append(all, m.Text)
	}
	return all
}

func (w *workspace) history(params slack.GetConversationHistoryParameters) (*slack.GetConversationHistoryResponse, error) {
	params.ChannelID = fakeslack.Channel
	return w.client.GetConversationHistoryContext(w.t.Context(), &params)
}

func TestHistoryIsNewestFirstAndBounded(t *testing.T) {
	w := start(t, fakeslack.Config{})
	a, b, c := w.post(say("a")), w.post(say("b")), w.post(say("c"))
	w.post(say("reply", slack.MsgOptionTS(a)))
	w.whisper("UVIEWER", say("ephemeral"))
	for name, tc := range map[string]struct {
		params slack.GetConversationHistoryParameters
		want   []string
	}{
		"all":           {want: []string{"c", "b", "a"}},
		"limit":         {slack.GetConversationHistoryParameters{Limit: 1}, []string{"c"}},
		"between":       {slack.GetConversationHistoryParameters{Oldest: a, Latest: c}, []string{"b"}},
		"inclusive":     {slack.GetConversationHistoryParameters{Oldest: b, Inclusive: true}, []string{"c", "b"}},
		"whole seconds": {slack.GetConversationHistoryParameters{Oldest: "999"}, []string{"c", "b", "a"}},
	} {
		page, err := w.history(tc.params)
		must(t, err)
		equal(t, name, texts(page.Messages), tc.want)
	}
	_, err := w.history(slack.GetConversationHistoryParameters{Oldest: "-1"})
	wantCode(t, err, "invalid_ts_oldest")
	_, err = w.history(slack.GetConversationHistoryParameters{Cursor: "made-up"})
	wantCode(t, err, "invalid_cursor")
}

func TestHistoryGivesThePayloadOnlyOnRequest(t *testing.T) {
	w := start(t, fakeslack.Config{})
	w.post(say("card", tagged("a")))
	identity, err := w.client.AuthTestContext(t.Context())
	must(t, err)
	for _, asked := range []bool{false, true} {
		page, err := w.history(slack.GetConversationHistoryParameters{IncludeAllMetadata: asked})
		must(t, err)
		m := page.Messages[0]
		equal(t, "author and type", []string{m.BotID, m.Metadata.EventType}, []string{identity.BotID, "card"})
		equal(t, "has the payload", m.Metadata.EventPayload["id"] == "a", asked)
	}
}

func TestRepliesArePagedBehindTheirParent(t *testing.T) {
	w := start(t, fakeslack.Config{PageSize: 2})
	ts := w.post(say("card"))
	for _, text := range []string{"a", "b", "c"} {
		w.post(say(text, slack.MsgOptionTS(ts)))
	}
	w.whisper("UVIEWER", say("ephemeral", slack.MsgOptionTS(ts)))

	var pages [][]string
	params := slack.GetConversationRepliesParameters{ChannelID: fakeslack.Channel, Timestamp: ts}
	for more := true; more; {
		page, hasMore, cursor, err := w.client.GetConversationRepliesContext(t.Context(), &params)
		must(t, err)
		pages, more, params.Cursor = append(pages, texts(page)), hasMore, cursor
	}
	equal(t, "pages", pages, [][]string{{"card", "a", "b"}, {"card", "c"}})
}
