package fakeslack_test

import (
	"testing"

	"github.com/slack-go/slack"

	"github.com/noderepair/noderepair/test/internal/fakeslack"
)

func (w *workspace) upload(channel, threadTS string) error {
	_, err := w.client.UploadFileContext(w.t.Context(), slack.UploadFileParameters{
		Filename: "log.txt", Title: "Log", Content: "é\n", FileSize: 3, Channel: channel, ThreadTimestamp: threadTS,
	})
	return err
}

func (w *workspace) openDirect(userID string) error {
	_, _, _, err := w.client.OpenConversationContext(w.t.Context(), &slack.OpenConversationParameters{Users: []string{userID}})
	return err
}

func TestAFileGoesToAChannelAThreadOrAPerson(t *testing.T) {
	w := start(t, fakeslack.Config{})
	must(t, w.openDirect("UVIEWER"))
	for i, to := range [][2]string{
		{fakeslack.SecondChannel, ""}, {fakeslack.Channel, w.post(say("card"))}, {fakeslack.DirectChannel("UVIEWER"), ""},
	} {
		must(t, w.upload(to[0], to[1]))
		got := w.Files()[i]
		equal(t, "file", got, fakeslack.File{ID: got.ID, Name: "log.txt", Title: "Log", Channel: to[0], ThreadTS: to[1], Text: "é\n"})
	}
	w.wantViolations()
}

func TestWhereAFileCannotGo(t *testing.T) {
	w := start(t, fakeslack.Config{})
	for to, want := range map[[2]string]string{
		{fakeslack.UnjoinedChannel}:                    "not_in_channel",
		{fakeslack.ArchivedChannel}:                    "is_archived",
		{"UVIEWER"}:                                    "channel_not_found",
		{fakeslack.DirectChannel("UVIEWER")}:           "channel_not_found",
		{fakeslack.SecondChannel, w.post(say("card"))}: "thread_not_found",
	} {
		wantCode(t, w.upload(to[0], to[1]), "CompleteUploadExternal: "+want)
	}
	equal(t, "files", len(w.Files()), 0)

	w = start(t, fakeslack.Config{})
	must(t, w.upload("", ""))
	w.wantViolations("nobody can see the file")
}

func TestUploadStepsComeInOrderAndOnce(t *testing.T) {
	w, ctx := start(t, fakeslack.Config{}), t.Context()
	for body, want := range map[string]string{
		"filename=a&length=0": "missing_argument", "length=1": "missing_argument",
		"filename=a&length=1000001&snippet_type=text": "snippet_too_large",
	} {
		equal(t, body, w.send(w.url+"/api/files.getUploadURLExternal", fakeslack.BotToken, formType, body).Error, want)
	}

	w = start(t, fakeslack.Config{})
	begun, err := w.client.GetUploadURLExternalContext(ctx, slack.GetUploadURLExternalParameters{FileName: "a", FileSize: 2})
	must(t, err)
	send := func(text string) bool {
		return w.client.UploadToURL(ctx, slack.UploadToURLParameters{UploadURL: begun.UploadURL, Filename: "a", Content: text}) == nil
	}
	complete := func(channels ...string) bool {
		_, err := w.client.CompleteUploadExternalContext(ctx, slack.CompleteUploadExternalParameters{
			Files: []slack.FileSummary{{ID: begun.FileID}}, Channel: fakeslack.Channel, Channels: channels,
		})
		return err == nil
	}
	equal(t, "accepted",
		[]bool{complete(), send("éé"), send("é"), send("é"), complete("UVIEWER"), complete(), complete()},
		[]bool{false, false, true, false, false, true, false})
	w.wantViolations("file_not_found", "4 bytes", "spent", "invalid_arguments", "file_not_found")
}

func TestDirectMessageRefusals(t *testing.T) {
	w := without(t, "messages_tab_enabled: true")
	for id, want := range map[string]string{"UNOBODY": "user_not_found", "UROBOT": "cannot_dm_bot", "ULEAVER": "user_disabled"} {
		wantCode(t, w.openDirect(id), want)
	}
	must(t, w.openDirect("UVIEWER"))
	direct := fakeslack.DirectChannel("UVIEWER")
	_, _, err := w.client.PostMessageContext(t.Context(), direct, say("hello"))
	wantCode(t, err, "messages_tab_disabled")
	_, err = w.client.GetConversationHistoryContext(t.Context(), &slack.GetConversationHistoryParameters{ChannelID: direct})
	wantCode(t, err, "missing_scope")
}
