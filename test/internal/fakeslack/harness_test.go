package fakeslack_test

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/gorilla/websocket"
	"github.com/slack-go/slack"

	"github.com/noderepair/noderepair/deploy"
	"github.com/noderepair/noderepair/test/internal/fakeslack"
)

// workspace is a stand-in on a listener, with a client and a clock that stands still.
type workspace struct {
	*fakeslack.Server
	t       *testing.T
	url     string
	client  *slack.Client
	elapsed atomic.Int64
}

func start(t *testing.T, config fakeslack.Config) *workspace {
	t.Helper()
	w := &workspace{t: t}
	if config.Manifest == nil {
		config.Manifest = deploy.SlackManifest
	}
	if config.AckTimeout == 0 {
		config.AckTimeout = time.Minute
	}
	config.Now = func() time.Time { return time.Unix(1_800_000_000, w.elapsed.Load()) }
	var err error
	w.Server, err = fakeslack.New(config)
	must(t, err)
	listener := httptest.NewServer(w)
	t.Cleanup(listener.Close)
	t.Cleanup(w.Close)
	w.url = listener.URL
	w.client = slack.New(fakeslack.BotToken, slack.OptionAPIURL(w.url+"/api/"), slack.OptionAppLevelToken(fakeslack.AppToken))
	return w
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func wantIs(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("got error %v, want %v", err, want)
	}
}

func wantCode(t *testing.T, err error, code string) {
	t.Helper()
	if err == nil || err.Error() != code {
		t.Errorf("got error %v, want %s", err, code)
	}
}

// wantViolations requires exactly one violation for each fragment, in order.
func (w *workspace) wantViolations(fragments ...string) {
	w.t.Helper()
	got := w.Violations()
	if len(got) != len(fragments) {
		w.t.Fatalf("got violations %q, want %q", got, fragments)
	}
	for i, fragment := range fragments {
		if !strings.Contains(got[i], fragment) {
			w.t.Errorf("violation %q does not say %q", got[i], fragment)
		}
	}
}

// say is a well-behaved message.
func say(text string, more ...slack.MsgOption) slack.MsgOption {
	return slack.MsgOptionCompose(
		slack.MsgOptionText(text, false), slack.MsgOptionParse(false),
		slack.MsgOptionDisableLinkUnfurl(), slack.MsgOptionDisableMediaUnfurl(), slack.MsgOptionCompose(more...))
}

func card(text string) slack.MsgOption {
	approve := slack.NewButtonBlockElement("approve", "ask-1", slack.NewTextBlockObject(slack.PlainTextType, "Approve", false, false))
	return slack.MsgOptionBlocks(
		slack.NewSectionBlock(slack.NewTextBlockObject(slack.MarkdownType, text, false, true), nil, nil),
		slack.NewActionBlock("", approve))
}

func tagged(id string) slack.MsgOption {
	return slack.MsgOptionMetadata(slack.SlackMetadata{EventType: "card", EventPayload: map[string]any{"id": id}})
}

func (w *workspace) tryPost(message slack.MsgOption) (string, error) {
	_, ts, err := w.client.PostMessageContext(w.t.Context(), fakeslack.Channel, message)
	return ts, err
}

func (w *workspace) post(message slack.MsgOption) string {
	w.t.Helper()
	ts, err := w.tryPost(message)
	must(w.t, err)
	return ts
}

func (w *workspace) update(ts string, message slack.MsgOption) error {
	_, _, _, err := w.client.UpdateMessageContext(w.t.Context(), fakeslack.Channel, ts, message)
	return err
}

func (w *workspace) whisper(userID string, message slack.MsgOption) string {
	w.t.Helper()
	ts, err := w.client.PostEphemeralContext(w.t.Context(), fakeslack.Channel, userID, message)
	must(w.t, err)
	return ts
}

const (
	formType = "application/x-www-form-urlencoded"
	jsonType = "application/json"
)

type rawReply struct {
	Status                  int
	Error, Needed, Provided string
}

// send posts a body as it is, for what slack-go cannot be made to say.
func (w *workspace) send(url, bearer, contentType, body string) rawReply {
	w.t.Helper()
	request, err := http.NewRequestWithContext(w.t.Context(), http.MethodPost, url, strings.NewReader(body))
	must(w.t, err)
	request.Header.Set("Content-Type", contentType)
	if bearer != "" {
		request.Header.Set("Authorization", "Bearer "+bearer)
	}
	response, err := http.DefaultClient.Do(request)
	must(w.t, err)
	defer func() { must(w.t, response.Body.Close()) }()
	raw, err := io.ReadAll(response.Body)
	must(w.t, err)
	reply := rawReply{Status: response.StatusCode}
	if strings.HasPrefix(response.Header.Get("Content-Type"), jsonType) {
		must(w.t, json.Unmarshal(raw, &reply))
	}
	return reply
}

// link is the app's end of a socket, worked by hand.
type link struct {
	*websocket.Conn
	t *testing.T
}

type frame struct {
	Type, Reason string
	EnvelopeID   string `json:"envelope_id"`
	Payload      struct {
		ResponseURL string `json:"response_url"`
		TriggerID   string `json:"trigger_id"`
	}
}

func (w *workspace) ticket() string {
	w.t.Helper()
	_, url, err := w.client.StartSocketModeContext(w.t.Context())
	must(w.t, err)
	return url
}

func (w *workspace) dial(url string) (link, error) {
	conn, response, err := websocket.DefaultDialer.DialContext(w.t.Context(), url, nil)
	if err != nil {
		return link{}, err
	}
	w.t.Cleanup(func() { _ = conn.Close() })
	return link{conn, w.t}, errors.Join(response.Body.Close(), conn.SetReadDeadline(time.Now().Add(time.Minute)))
}

func (w *workspace) connect() link {
	w.t.Helper()
	l, err := w.dial(w.ticket())
	must(w.t, err)
	equal(w.t, "first frame", l.next().Type, "hello")
	return l
}

func (l link) next() (f frame) {
	l.t.Helper()
	must(l.t, l.ReadJSON(&f))
	return f
}

func (l link) ack(id, payload string) {
	l.t.Helper()
	must(l.t, l.WriteMessage(websocket.TextMessage, []byte(`{"envelope_id":"`+id+`","payload":`+payload+`}`)))
}

func inBackground(work func() error) <-chan error {
	done := make(chan error, 1)
	go func() { done <- work() }()
	return done
}

// click has the viewer press Approve, and returns the envelope and what Click will say.
func (w *workspace) click(l link, ts string) (frame, <-chan error) {
	w.t.Helper()
	done := inBackground(func() error { return w.Click(w.t.Context(), "viewer", ts, "approve", "ask-1") })
	return l.next(), done
}

// ackedClick returns the response URL of a click. By then all earlier frames from l have been read.
func (w *workspace) ackedClick(l link, ts string) string {
	w.t.Helper()
	f, done := w.click(l, ts)
	l.ack(f.EnvelopeID, "null")
	must(w.t, <-done)
	return f.Payload.ResponseURL
}
