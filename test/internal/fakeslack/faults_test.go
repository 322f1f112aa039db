package fakeslack_test

import (
	"io"
	"net/http"
	"testing"
	"time"

	"github.com/gorilla/websocket"
	"github.com/slack-go/slack"

	"github.com/noderepair/noderepair/test/internal/fakeslack"
)

func TestOutage(t *testing.T) {
	w := start(t, fakeslack.Config{})
	l := w.connect()
	equal(t, "connected", w.Connected(), true)
	w.SetDown(true)
	equal(t, "connected", w.Connected(), false)
	if _, _, err := l.ReadMessage(); !websocket.IsCloseError(err, websocket.CloseAbnormalClosure) {
		t.Errorf("got %v, want a dropped socket", err)
	}
	equal(t, "reply", w.send(w.url+"/api/auth.test", fakeslack.BotToken, formType, ""), rawReply{Status: http.StatusServiceUnavailable})

	w.SetDown(false)
	w.connect()
	w.wantViolations()
}

func TestDisconnectGivesItsReason(t *testing.T) {
	w := start(t, fakeslack.Config{})
	l := w.connect()
	w.Disconnect("refresh_requested")
	equal(t, "frame", l.next(), frame{Type: "disconnect", Reason: "refresh_requested"})
	equal(t, "connected", w.Connected(), false)
}

func TestOnePostIsStoredAndItsReplyLost(t *testing.T) {
	w := start(t, fakeslack.Config{})
	ts := w.post(say("card"))
	w.LoseNextPostReply()
	must(t, w.update(ts, say("an update is spared")))
	_, err := w.tryPost(say("lost"))
	wantIs(t, err, io.EOF)
	w.post(say("answered"))
	equal(t, "messages", len(w.Messages()), 3)
	w.wantViolations()
}

func TestHookRunsBetweenStoreAndAnswer(t *testing.T) {
	w := start(t, fakeslack.Config{})
	seen := make(chan []fakeslack.Message, 1)
	w.OnStored(func(m fakeslack.Message) { seen <- append(w.Messages(), m) })
	wantSeen := func() {
		t.Helper()
		if len(seen) == 0 {
			t.Fatal("the call was answered before the hook ran")
		}
		now := w.Messages()[0]
		equal(t, "stored and passed", <-seen, []fakeslack.Message{now, now})
	}
	ts := w.post(say("card"))
	wantSeen()
	must(t, w.update(ts, say("edited")))
	wantSeen()
}

func TestOneMessageWithBlocksIsRefused(t *testing.T) {
	w := start(t, fakeslack.Config{})
	w.RefuseNextBlocks()
	w.post(say("plain text is spared"))
	_, err := w.tryPost(say("ask", card("may I?")))
	wantCode(t, err, "invalid_blocks")
	w.post(say("ask", card("may I?")))
	equal(t, "messages", len(w.Messages()), 2)
	w.wantViolations()
}

func TestCallsOnADeletedMessageOrAnArchivedChannelFailWithoutBlame(t *testing.T) {
	w := start(t, fakeslack.Config{})
	ts := w.post(say("card"))
	equal(t, "deleted twice", []bool{w.DeleteMessage(ts), w.DeleteMessage(ts)}, []bool{true, false})
	wantCode(t, w.update(ts, say("edit")), "message_not_found")
	_, err := w.tryPost(say("reply", slack.MsgOptionTS(ts)))
	wantCode(t, err, "thread_not_found")
	w.SetArchived(fakeslack.Channel, true)
	_, err = w.tryPost(say("card"))
	wantCode(t, err, "is_archived")
	w.SetArchived(fakeslack.Channel, false)
	wantCode(t, w.update("1.000001", say("never was")), "message_not_found")
	w.wantViolations("message_not_found")
}

func TestEachCopyOfARepeatedEnvelopeNeedsAnAck(t *testing.T) {
	w := start(t, fakeslack.Config{})
	l, ts := w.connect(), w.post(say("card"))
	w.RepeatNextEnvelope()
	f, done := w.click(l, ts)
	equal(t, "the second copy", l.next(), f)
	for range 3 {
		l.ack(f.EnvelopeID, "null")
	}
	must(t, <-done)
	w.ackedClick(l, ts)
	w.wantViolations("already acked")
}

func TestASocketThatAnswersNoPingsIsDropped(t *testing.T) {
	w := start(t, fakeslack.Config{PingInterval: time.Millisecond, PongTimeout: 3 * time.Millisecond})
	l := w.connect()
	l.SetPingHandler(func(string) error { return nil })
	if _, _, err := l.ReadMessage(); !websocket.IsCloseError(err, websocket.CloseAbnormalClosure) {
		t.Errorf("got %v, want a dropped socket", err)
	}
}
