package bot_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/noderepair/noderepair/bot"
	"github.com/noderepair/noderepair/test/internal/fakeslack"
)

const openMethod = "apps.connections.open"

func (w *workspace) wantSockets(when string, want int) {
	w.t.Helper()
	if got := w.Sockets(); got != want {
		w.t.Fatalf("%s the bot has %d sockets, want %d", when, got, want)
	}
}

func breakOpen(kind fakeslack.Breakage) func(*workspace, bool) {
	return func(w *workspace, on bool) {
		if w.Break(openMethod, fakeslack.Mended); on {
			w.Break(openMethod, kind)
		}
	}
}

func stallHandshakes(w *workspace, on bool) {
	if w.replaced.Delete("/link"); on {
		w.replace("/link", func(_ http.ResponseWriter, request *http.Request) { <-request.Context().Done() })
	}
}

func TestRedialsBackOffAndEndWithTheOutage(t *testing.T) {
	for name, outage := range map[string]struct {
		set    func(*workspace, bool)
		logged string
	}{
		"down":                {(*workspace).SetDown, "503"},
		"too many websockets": {(*workspace).SetCrowded, "may have too many sockets"},
		"tokens revoked":      {(*workspace).SetRevoked, "Slack rejected the app token (token_revoked). Make"},
		"hangs":               {breakOpen(fakeslack.Hang), "no answer came from Slack within 10s"},
		"handshake hangs":     {stallHandshakes, "timeout"},
		"bare 429":            {breakOpen(fakeslack.BareRateLimit), "rate limit"},
		"bare refusal":        {breakOpen(fakeslack.BareRefusal), "empty reply"},
	} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, func(t *testing.T, w *workspace) {
				log := w.keepLog()
				w.echo()
				pass(0)
				w.wantSockets("at once", 1)

				outage.set(w, true)
				w.Disconnect("refresh_requested")
				pass(2 * time.Hour)
				if dials, most := w.Opens(), 2*60*3+15; dials > most {
					t.Errorf("%d dials in two hours, want at most %d", dials, most)
				}
				wantText(t, log.String(), outage.logged)
				if warnings := strings.Count(log.String(), "WARN"); warnings > 3 {
					t.Errorf("%d warnings of one outage:\n%s", warnings, log)
				}

				outage.set(w, false)
				pass(30 * time.Second)
				w.wantSockets("30 s after the outage", 1)
				wantText(t, w.answerTo(fakeslack.Typing{User: "viewer", Text: "status"}), "heard status")
			})
		})
	}
}

func TestASteadySocketIsReplacedAtOnceAndAFlappingOneIsNot(t *testing.T) {
	inBubble(t, func(t *testing.T, w *workspace) {
		w.echo()
		for _, reason := range []string{"warning", "refresh_requested", "link_disabled"} {
			pass(time.Minute)
			w.Disconnect(reason)
			pass(0)
			w.wantSockets("right after "+reason, 1)
		}
		for range 600 {
			w.Disconnect("warning")
			pass(time.Second)
		}
		if dials := w.Opens(); dials > 45 {
			t.Errorf("%d dials in ten minutes", dials)
		}
	})
}

func TestALinkWithoutPingsIsReplacedWithinAMinute(t *testing.T) {
	inBubble(t, func(t *testing.T, w *workspace) {
		w.echo()
		pass(10*time.Minute + time.Second)
		w.StopPings()
		pass(time.Minute)
		if dials := w.Opens(); dials != 2 {
			t.Errorf("%d dials, want the first and one more", dials)
		}
		w.wantSockets("afterwards", 1)
	})
}

func TestANewLeaderDialsAtOnceWhateverItsLastTermMet(t *testing.T) {
	inBubble(t, func(_ *testing.T, w *workspace) {
		w.SetCrowded(true)
		stop := w.serveAll(bot.Handlers{})
		pass(5 * time.Second)
		stop()
		w.SetCrowded(false)
		w.echo()
		pass(0)
		w.wantSockets("at once", 1)
	})
}

func TestTheBotIsConnectedOnlyAfterHello(t *testing.T) {
	inBubble(t, func(t *testing.T, w *workspace) {
		var most atomic.Int64
		w.config.Connected = func(sockets int) { most.Or(int64(sockets)) }
		w.renew()
		w.SetCrowded(true)
		w.echo()
		pass(time.Minute)
		turnedAway := most.Load()
		w.SetCrowded(false)
		pass(time.Minute)
		if turnedAway != 0 || most.Load() != 1 {
			t.Errorf("told of %d sockets while turned away, and of %d after", turnedAway, most.Load())
		}
	})
}

func TestAnAnswerOutlivesItsSocket(t *testing.T) {
	inBubble(t, func(t *testing.T, w *workspace) {
		w.serveAll(bot.Handlers{Command: func(ctx context.Context, _ bot.Command) bot.Page {
			w.Disconnect("refresh_requested")
			<-time.After(time.Second)
			return bot.Page{Headline: fmt.Sprint("done, cut short by ", ctx.Err())}
		}})
		pass(time.Second)
		if _, err := w.Command(w.soon(), "approver", "pause"); err == nil {
			t.Error("the ack came over a socket that had ended")
		}
		wantText(t, w.awaitWhisper("approver"), "done, cut short by &lt;nil&gt;")
	})
}

func TestServeEndsAfterItsHandlersAndClosesItsSocket(t *testing.T) {
	inBubble(t, func(t *testing.T, w *workspace) {
		var ended atomic.Bool
		stop := w.serveAll(bot.Handlers{Command: func(ctx context.Context, _ bot.Command) bot.Page {
			<-ctx.Done()
			<-time.After(time.Second)
			ended.Store(true)
			return bot.Page{}
		}})
		wantText(t, w.answerTo(fakeslack.Typing{User: "viewer", Text: "status"}), "Working on it")
		if stop(); !ended.Load() {
			t.Error("Serve returned before its handler")
		}
		w.wantSockets("afterwards", 0)
	})
}

func TestWhatCannotBeReadIsAcknowledgedAndHarmless(t *testing.T) {
	w := newWorkspace(t)
	w.echo()
	for _, frame := range []string{
		`{"envelope_id":"1","type":"hologram","payload":{}}`,
		`{"envelope_id":"2","type":"events_api","payload":{"type":"event_callback","event":{"type":"hologram"}}}`,
		`{"envelope_id":"3","type":"interactive","payload":{"type":"block_actions","actions":[{"action_id":"no block id"}]}}`,
		`{"envelope_id":"4","type":"interactive","payload":{"type":"block_actions","actions":7}}`,
		`{"envelope_id":"5","type":"slash_commands","payload":[]}`,
		`not JSON`,
	} {
		_, err := w.SendEnvelope(w.soon(), []byte(frame))
		must(t, err)
	}
	wantText(t, w.answerTo(fakeslack.Typing{User: "viewer", Text: "status"}), "heard status")
	if dials := w.Opens(); dials != 1 {
		t.Errorf("%d dials, want one", dials)
	}
}

func TestAFrameOverTheLimitIsRefused(t *testing.T) {
	w := newWorkspace(t)
	log := w.keepLog()
	w.echo()
	send := func(size int) error {
		_, err := w.SendEnvelope(w.soon(), fmt.Appendf(nil, `{"envelope_id":"%d","type":"hologram","payload":%q}`, size, strings.Repeat("x", size)))
		return err
	}
	must(t, send(1<<20-100))
	if send(1<<20) == nil {
		t.Error("it was acknowledged")
	}
	wantText(t, w.answerTo(fakeslack.Typing{User: "viewer", Text: "status"}), "heard status")
	wantText(t, log.String(), "of over 1 MiB")
}
