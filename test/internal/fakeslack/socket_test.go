package fakeslack_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/gorilla/websocket"

	"github.com/noderepair/noderepair/test/internal/fakeslack"
)

func TestTicketWorksOnce(t *testing.T) {
	w := start(t, fakeslack.Config{})
	url := w.ticket()
	_, err := w.dial(url)
	must(t, err)
	_, err = w.dial(url)
	wantIs(t, err, websocket.ErrBadHandshake)
	w.wantViolations("ticket")
}

func TestEleventhSocketIsTurnedAway(t *testing.T) {
	w := start(t, fakeslack.Config{})
	for range 10 {
		w.connect()
	}
	l, err := w.dial(w.ticket())
	must(t, err)
	equal(t, "first frame", l.next(), frame{Type: "disconnect", Reason: "too_many_websockets"})
	w.wantViolations("too_many_websockets")
}

func TestServerKeepsPinging(t *testing.T) {
	l := start(t, fakeslack.Config{PingInterval: time.Millisecond}).connect()
	enough, pings := errors.New("enough pings"), 0
	l.SetPingHandler(func(string) error {
		if pings++; pings == 3 {
			return enough
		}
		return nil
	})
	_, _, err := l.ReadMessage()
	wantIs(t, err, enough)
}

func TestMissingAck(t *testing.T) {
	w := start(t, fakeslack.Config{AckTimeout: time.Millisecond})
	_, done := w.click(w.connect(), w.post(say("card")))
	wantIs(t, <-done, fakeslack.ErrNoAnswer)
	w.wantViolations("no ack")
}

func TestBadAcks(t *testing.T) {
	for want, misbehave := range map[string]func(l link, id string){
		"already acked": func(l link, id string) { l.ack(id, "null"); l.ack(id, "null") },
		"unknown":       func(l link, id string) { l.ack("made-up", "null"); l.ack(id, "null") },
		"is dropped":    func(l link, id string) { l.ack(id, `"`+strings.Repeat("x", 20480)+`"`); l.ack(id, "null") },
		"not an ack":    func(l link, id string) { l.ack(id, "{"); l.ack(id, "null") },
		"accepts none":  func(l link, id string) { l.ack(id, `{"text":"x"}`) },
	} {
		t.Run(want, func(t *testing.T) {
			w := start(t, fakeslack.Config{})
			l, ts := w.connect(), w.post(say("card"))
			f, done := w.click(l, ts)
			misbehave(l, f.EnvelopeID)
			must(t, <-done)
			w.ackedClick(l, ts)
			w.wantViolations(want)
		})
	}
}

func TestSocketClosingBeforeTheAckIsNoViolation(t *testing.T) {
	w := start(t, fakeslack.Config{})
	l, ts := w.connect(), w.post(say("card"))
	f, done := w.click(l, ts)
	must(t, l.Close())
	wantIs(t, <-done, fakeslack.ErrNotConnected)
	equal(t, "connected", w.Connected(), false)

	l = w.connect()
	l.ack(f.EnvelopeID, "null")
	w.ackedClick(l, ts)
	w.wantViolations()
}

func TestSendEnvelopeReturnsTheAckAndKeepsResponsesHere(t *testing.T) {
	w := start(t, fakeslack.Config{})
	l := w.connect()
	var ack []byte
	done := inBackground(func() (err error) {
		ack, err = w.SendEnvelope(t.Context(), []byte(`{"envelope_id":"e1","type":"novel","accepts_response_payload":true,
			"payload":{"user_id":"USTRANGER","response_url": "https://hooks.slack.invalid/1"}}`))
		return err
	})
	f := l.next()
	l.ack(f.EnvelopeID, `{"text":"seen"}`)
	must(t, <-done)
	equal(t, "ack", string(ack), `{"text":"seen"}`)

	if !strings.HasPrefix(f.Payload.ResponseURL, w.url) {
		t.Fatalf("response_url %s leads elsewhere", f.Payload.ResponseURL)
	}
	w.send(f.Payload.ResponseURL, "", jsonType, `{"text":"later"}`)
	equal(t, "reader", w.Messages()[0].User, "USTRANGER")
	w.wantViolations()
}
