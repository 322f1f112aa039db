package fakeslack_test

import (
	"bytes"
	"errors"
	"net/http"
	"testing"
	"time"

	"github.com/slack-go/slack"

	"github.com/noderepair/noderepair/deploy"
	"github.com/noderepair/noderepair/test/internal/fakeslack"
)

func TestWireFormsAndTokens(t *testing.T) {
	const bot, app = fakeslack.BotToken, fakeslack.AppToken
	for name, c := range map[string]struct{ path, bearer, contentType, body, want string }{
		"token in a form":      {"auth.test", "", formType, "token=" + bot, ""},
		"JSON with a bearer":   {"conversations.info", bot, jsonType, `{"channel":"` + fakeslack.Channel + `"}`, ""},
		"no token":             {"auth.test", "", formType, "", "not_authed"},
		"wrong token":          {"auth.test", "xoxb-other", formType, "", "invalid_auth"},
		"app token for bot's":  {"auth.test", app, formType, "", "not_allowed_token_type"},
		"bot token for app's":  {"apps.connections.open", bot, jsonType, "", "not_allowed_token_type"},
		"app token in a form":  {"apps.connections.open", "", formType, "token=" + app, "invalid_auth"},
		"token in the query":   {"auth.test?token=" + bot, bot, formType, "", "invalid_auth"},
		"token in a JSON body": {"auth.test", bot, jsonType, `{"token":"` + bot + `"}`, "not_authed"},
		"broken JSON":          {"auth.test", bot, jsonType, "{", "invalid_json"},
		"other media type":     {"auth.test", bot, "text/xml", "<a/>", "invalid_post_type"},
		"unknown method":       {"views.push", bot, jsonType, "{}", "unknown_method"},
	} {
		t.Run(name, func(t *testing.T) {
			w := start(t, fakeslack.Config{})
			equal(t, "reply", w.send(w.url+"/api/"+c.path, c.bearer, c.contentType, c.body), rawReply{Status: http.StatusOK, Error: c.want})
			equal(t, "is a violation", len(w.Violations()) == 1, c.want != "")
		})
	}
}

func TestScopesComeFromTheManifest(t *testing.T) {
	w := start(t, fakeslack.Config{Manifest: bytes.Replace(deploy.SlackManifest, []byte("- chat:write"), nil, 1)})
	equal(t, "reply", w.send(w.url+"/api/chat.postMessage", fakeslack.BotToken, jsonType, "{}"), rawReply{
		Status: http.StatusOK, Error: "missing_scope", Needed: "chat:write",
		Provided: "commands,app_mentions:read,files:write,im:write,channels:read,groups:read,channels:history,groups:history,users:read,usergroups:read",
	})
}

func TestManifestMustAllowWhatTheBotNeeds(t *testing.T) {
	for _, line := range []string{"socket_mode_enabled: true", "is_enabled: true", "- commands", "- app_mentions:read"} {
		if _, err := fakeslack.New(fakeslack.Config{Manifest: bytes.Replace(deploy.SlackManifest, []byte(line), nil, 1)}); err == nil {
			t.Errorf("a manifest without %q was accepted", line)
		}
	}
}

func TestChannels(t *testing.T) {
	w := start(t, fakeslack.Config{})
	for id, want := range map[string]string{
		"C0MISSING": "channel_not_found", fakeslack.ArchivedChannel: "is_archived", fakeslack.UnjoinedChannel: "not_in_channel",
	} {
		_, _, err := w.client.PostMessageContext(t.Context(), id, say("hello"))
		wantCode(t, err, want)
	}
	type state struct{ Member, Archived bool }
	for id, want := range map[string]state{
		fakeslack.Channel: {Member: true}, fakeslack.ArchivedChannel: {Member: true, Archived: true}, fakeslack.UnjoinedChannel: {},
	} {
		info, err := w.client.GetConversationInfoContext(t.Context(), &slack.GetConversationInfoInput{ChannelID: id})
		must(t, err)
		equal(t, id, state{info.IsMember, info.IsArchived}, want)
	}
	equal(t, "messages", len(w.Messages()), 0)
}

func TestRateLimitLiftsAfterRetryAfter(t *testing.T) {
	w := start(t, fakeslack.Config{Burst: 1})
	ts := w.post(say("one"))
	must(t, w.update(ts, say("another method has its own limit")))

	limited, ok := errors.AsType[*slack.RateLimitedError](w.update(ts, say("too soon")))
	if !ok {
		t.Fatal("the second update was not limited")
	}
	equal(t, "Retry-After", limited.RetryAfter, 2*time.Second)
	w.elapsed.Add(int64(limited.RetryAfter))
	must(t, w.update(ts, say("in time")))
	w.wantViolations("chat.update: ratelimited")
}

func TestChannelsKeepTheirMessagesApart(t *testing.T) {
	w := start(t, fakeslack.Config{})
	w.post(say("first"))
	channel, ts, err := w.client.PostMessageContext(t.Context(), fakeslack.SecondChannel, say("second"))
	must(t, err)
	history, err := w.client.GetConversationHistoryContext(t.Context(), &slack.GetConversationHistoryParameters{ChannelID: channel})
	must(t, err)
	equal(t, "messages", len(history.Messages), 1)
	equal(t, "text", history.Messages[0].Text, "second")
	wantCode(t, w.update(ts, say("in the wrong channel")), "message_not_found")
	_, err = w.client.PostEphemeralContext(t.Context(), channel, "UOUTSIDER", say("x"))
	wantCode(t, err, "user_not_in_channel")
	wantIs(t, w.Click(t.Context(), "outsider", ts, "approve", ""), fakeslack.ErrUnknownMessage)
}
