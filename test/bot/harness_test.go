// Package bot_test runs package bot against the strict Slack stand-in.
package bot_test

import (
	"context"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/noderepair/noderepair/bot"
	"github.com/noderepair/noderepair/deploy"
	"github.com/noderepair/noderepair/test/internal/fakeslack"
)

const patience = 20 * time.Second

type workspace struct {
	*fakeslack.Server
	t      *testing.T
	bot    *bot.Bot
	config bot.Config
	// replaced holds, by method, an http.HandlerFunc that answers in the stand-in's place.
	replaced sync.Map
	card     bot.Ref
}

func newWorkspace(t *testing.T) *workspace {
	t.Helper()
	t.Parallel()
	return workspaceOn(t, httptest.NewUnstartedServer(nil))
}

func workspaceOn(t *testing.T, server *httptest.Server) *workspace {
	t.Helper()
	slack, err := fakeslack.New(fakeslack.Config{Manifest: deploy.SlackManifest})
	must(t, err)
	w := &workspace{Server: slack, t: t}
	server.Config.Handler = http.HandlerFunc(w.route)
	server.Start()
	t.Cleanup(func() {
		slack.Close()
		server.Close()
	})
	w.config = bot.Config{
		BotToken: fakeslack.BotToken, AppToken: fakeslack.AppToken, Channel: fakeslack.Channel,
		Cluster: "prod", APIURL: server.URL + "/api/", Log: slog.New(slog.DiscardHandler),
	}
	w.renew()
	return w
}

// renew replaces the bot with one that has w.config and remembers nothing.
func (w *workspace) renew() {
	var err error
	w.bot, err = bot.New(w.config)
	must(w.t, err)
}

func (w *workspace) route(response http.ResponseWriter, request *http.Request) {
	if handler, found := w.replaced.Load(strings.TrimPrefix(request.URL.Path, "/api/")); found {
		handler.(http.HandlerFunc)(response, request)
		return
	}
	w.ServeHTTP(response, request)
}

func (w *workspace) replace(method string, handler http.HandlerFunc) {
	w.replaced.Store(method, handler)
}

func (w *workspace) reply(method, body string) {
	w.replace(method, func(response http.ResponseWriter, _ *http.Request) { _, _ = response.Write([]byte(body)) })
}

// serve posts a card and answers clicks. The test fails if the bot does anything that Slack would refuse.
func (w *workspace) serve(click func(context.Context, bot.Click) bot.Answer) {
	w.serveAll(bot.Handlers{Click: click})
}

func (w *workspace) serveAll(handlers bot.Handlers) (stop func()) {
	var err error
	w.card, err = w.bot.PostCard(w.t.Context(), bot.Card{Headline: "a card"})
	must(w.t, err)
	ctx, cancel := context.WithCancel(w.t.Context())
	var serving sync.WaitGroup
	serving.Go(func() { w.bot.Serve(ctx, handlers) })
	w.t.Cleanup(func() {
		serving.Wait()
		w.wantNoViolations()
	})
	return func() {
		cancel()
		serving.Wait()
	}
}

func (w *workspace) wantNoViolations() {
	if violations := w.Violations(); len(violations) > 0 {
		w.t.Errorf("Slack would object: %q", violations)
	}
}

// soon is a context for something that should not take long.
func (w *workspace) soon() context.Context {
	ctx, cancel := context.WithTimeout(w.t.Context(), patience)
	w.t.Cleanup(cancel)
	return ctx
}

func (w *workspace) last() fakeslack.Message {
	messages := w.Messages()
	return messages[len(messages)-1]
}

// click returns once the click is acknowledged.
func (w *workspace) click(user string, action bot.Action) {
	if err := w.Click(w.soon(), user, w.card.TS, string(action), "value"); err != nil {
		w.t.Errorf("%s's click on %s: %v", user, action, err)
	}
}

func (w *workspace) whispers(user string) (shown []string) {
	for _, message := range w.Messages() {
		if message.User == user {
			shown = append(shown, message.Shown)
		}
	}
	return shown
}

func (w *workspace) awaitWhisper(user string) string {
	return awaitFirst(w.t, func() []string { return w.whispers(user) })
}

func (w *workspace) awaitView(user string) fakeslack.View {
	return awaitFirst(w.t, func() []fakeslack.View { return w.Views(user) })
}

func awaitFirst[T any](t testingT, list func() []T) T {
	t.Helper()
	for deadline := time.Now().Add(patience); len(list()) == 0; <-time.After(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("no %T came", *new(T))
		}
	}
	return list()[0]
}

// testingT is what a test and a property share.
type testingT interface {
	Helper()
	Fatalf(format string, args ...any)
}

func must(t testingT, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

func wantText(t testingT, got string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(got, want) {
			t.Fatalf("%q is missing from %q", want, got)
		}
	}
}
