package bot_test

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/noderepair/noderepair/bot"
	"github.com/noderepair/noderepair/test/internal/fakeslack"
)

func errorOf[T any](_ T, err error) error { return err }

func upload(ctx context.Context, w *workspace) error {
	return w.bot.Upload(ctx, w.card, "log", "", "text")
}

// callers makes a call of each method. The workspace has a card.
var callers = map[string]func(context.Context, *workspace) error{
	openMethod:                     func(ctx context.Context, w *workspace) error { return w.bot.Check(ctx) },
	"auth.test":                    func(ctx context.Context, w *workspace) error { return w.bot.Check(ctx) },
	"conversations.info":           func(ctx context.Context, w *workspace) error { return w.bot.Check(ctx) },
	"chat.postMessage":             func(ctx context.Context, w *workspace) error { return errorOf(w.bot.PostCard(ctx, bot.Card{})) },
	"chat.update":                  func(ctx context.Context, w *workspace) error { return w.bot.UpdateCard(ctx, w.card, bot.Card{}) },
	"chat.getPermalink":            func(ctx context.Context, w *workspace) error { return errorOf(w.bot.Link(ctx, w.card)) },
	"conversations.history":        func(ctx context.Context, w *workspace) error { return errorOf(w.bot.FindCards(ctx, "", time.Time{})) },
	"conversations.replies":        func(ctx context.Context, w *workspace) error { return errorOf(w.bot.ReplyKeys(ctx, w.card)) },
	"views.publish":                func(ctx context.Context, w *workspace) error { return w.bot.RefreshHome(ctx, "UVIEWER", bot.Page{}) },
	"users.info":                   func(ctx context.Context, w *workspace) error { return errorOf(w.bot.Member(ctx, "UVIEWER", nil, 0)) },
	"usergroups.users.list":        func(ctx context.Context, w *workspace) error { return errorOf(w.bot.Member(ctx, "UVIEWER", onCall, 0)) },
	"files.getUploadURLExternal":   upload,
	"files.completeUploadExternal": upload,
}

func (w *workspace) postCard() {
	var err error
	w.card, err = w.bot.PostCard(w.t.Context(), bot.Card{CardTag: bot.CardTag{Incident: "one"}})
	must(w.t, err)
}

func TestABrokenReplyIsAnErrorThatPasses(t *testing.T) {
	for name, kind := range map[string]fakeslack.Breakage{
		"hang": fakeslack.Hang, "HTML": fakeslack.HTMLError, "bare 429": fakeslack.BareRateLimit,
		"bare refusal": fakeslack.BareRefusal, "internal error": fakeslack.ErrorAfterEffect,
	} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, func(t *testing.T, w *workspace) {
				w.postCard()
				for method, call := range callers {
					w.renew()
					w.Break(method, kind)
					ctx := w.soon()
					err := call(ctx, w)
					_, lasting := errors.AsType[*bot.SetupError](err)
					_, busy := errors.AsType[*bot.BusyError](err)
					if err == nil || lasting || ctx.Err() != nil || errors.Is(err, bot.ErrMessageGone) || busy != (kind == fakeslack.BareRateLimit) {
						t.Errorf("%s: %v", method, err)
					}
					w.Break(method, fakeslack.Mended)
					pass(time.Minute)
					must(t, call(w.soon(), w))
				}
				w.wantNoViolations()
			})
		})
	}
}

func TestRevokedTokensAreNamedByEveryCall(t *testing.T) {
	w := newWorkspace(t)
	w.postCard()
	must(t, w.bot.Check(w.soon()))
	w.SetRevoked(true)
	for method, call := range callers {
		err := call(w.soon(), w)
		if _, lasting := errors.AsType[*bot.SetupError](err); !lasting {
			t.Fatalf("%s: %v", method, err)
		}
		wantText(t, err.Error(), "token (token_revoked)")
	}
}

func TestAnUnclearPostIsNotRepeatedAndIsFound(t *testing.T) {
	for name, obscure := range map[string]func(*workspace){
		"reply lost":     (*workspace).LoseNextPostReply,
		"internal error": func(w *workspace) { w.Break("chat.postMessage", fakeslack.ErrorAfterEffect) },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorkspace(t)
			must(t, w.bot.Check(w.soon())) // net/http is readier to repeat a request on a connection that has been used
			obscure(w)
			_, unclear := w.bot.PostCard(w.soon(), bot.Card{CardTag: bot.CardTag{Incident: "one"}})
			cards, err := w.bot.FindCards(w.soon(), "", time.Time{})
			if unclear == nil || err != nil || len(cards) != 1 || cards[0].Incident != "one" {
				t.Errorf("the post: %v; found %+v, %v", unclear, cards, err)
			}
		})
	}
}

func TestAnEndlessReplyIsRefused(t *testing.T) {
	w := newWorkspace(t)
	w.Break("conversations.history", fakeslack.EndlessReply)
	_, err := w.bot.FindCards(w.soon(), "", time.Time{})
	if err == nil {
		t.Fatal("it was taken")
	}
	wantText(t, err.Error(), "over 16 MiB")
}

func TestEveryFormOfRateLimitSaysHowLong(t *testing.T) {
	for name, test := range map[string]struct {
		status           int
		retryAfter, body string
		wait             time.Duration
	}{
		"a wild header": {http.StatusTooManyRequests, "99999999999999", "", 10 * time.Minute},
		"a date":        {http.StatusTooManyRequests, "Wed, 21 Oct 2015 07:28:00 GMT", "", time.Second},
		"only a code":   {http.StatusOK, "", `{"ok":false,"error":"rate_limited"}`, time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorkspace(t)
			w.replace("chat.postMessage", func(response http.ResponseWriter, _ *http.Request) {
				response.Header().Set("Retry-After", test.retryAfter)
				response.WriteHeader(test.status)
				_, _ = response.Write([]byte(test.body))
			})
			_, err := w.bot.PostCard(w.soon(), bot.Card{})
			if busy, held := errors.AsType[*bot.BusyError](err); !held || busy.Wait != test.wait {
				t.Errorf("got %v, want a wait of %s", err, test.wait)
			}
		})
	}
}

func TestACardThatCannotBeEditedSaysWhy(t *testing.T) {
	for name, test := range map[string]struct {
		spoil func(*workspace)
		want  error
	}{
		"deleted":       {func(w *workspace) { w.DeleteMessage(w.card.TS) }, bot.ErrMessageGone},
		"another app's": {func(w *workspace) { w.Fail("chat.update", "cant_update_message") }, bot.ErrMessageGone},
		"archived":      {func(w *workspace) { w.SetArchived(fakeslack.Channel, true) }, bot.ErrChannel},
		"frozen":        {func(w *workspace) { w.Fail("chat.update", "is_inactive") }, bot.ErrChannel},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorkspace(t)
			w.postCard()
			test.spoil(w)
			if err := w.bot.UpdateCard(w.soon(), w.card, bot.Card{}); !errors.Is(err, test.want) {
				t.Errorf("got %v, want %v", err, test.want)
			}
			w.wantNoViolations()
		})
	}
}

func TestTheFenceStopsWritesAndNothingElse(t *testing.T) {
	w := newWorkspace(t)
	w.postCard()
	w.config.MayWrite = func() bool { return false }
	w.renew()
	writes := []string{"chat.postMessage", "chat.update", "files.getUploadURLExternal", "files.completeUploadExternal"}
	for method, call := range callers {
		if err := call(w.soon(), w); (err != nil) != slices.Contains(writes, method) {
			t.Errorf("%s: %v", method, err)
		}
	}
	if len(w.Messages()) != 1 || w.last().Edits > 0 {
		t.Errorf("Slack shows %+v", w.Messages())
	}
	for _, method := range writes {
		must(t, callers[method](bot.Unfenced(w.soon()), w))
	}
}

func TestTheFenceIsAskedAfterTheWaitForARateLimit(t *testing.T) {
	inBubble(t, func(t *testing.T, w *workspace) {
		var deposed atomic.Bool
		w.config.MayWrite = func() bool { return !deposed.Load() }
		w.renew()
		w.Fail("chat.postMessage", "ratelimited")
		_, _ = w.bot.PostCard(w.soon(), bot.Card{}) // the next post has to wait
		w.Fail("chat.postMessage", "")
		time.AfterFunc(time.Millisecond, func() { deposed.Store(true) })
		if _, err := w.bot.PostCard(w.soon(), bot.Card{}); err == nil || len(w.Messages()) > 0 {
			t.Errorf("got %v, and %d messages", err, len(w.Messages()))
		}
	})
}
