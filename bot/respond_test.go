package bot

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
)

func TestOnlySlackAndTheConfiguredAPIAreRespondedTo(t *testing.T) {
	for address, want := range map[string]bool{
		"https://hooks.slack.com/commands/1":      true,
		"http://127.0.0.1:8000/respond/1":         true,
		"http://127.0.0.1:8001/respond/1":         false,
		"http://hooks.slack.com/commands/1":       false,
		"https://notslack.com/":                   false,
		"https://hooks.slack.com.example.invalid": false,
		"https://hooks.slack.com@example.invalid": false,
	} {
		if u, err := url.Parse(address); err != nil || isSlack(u, "http://127.0.0.1:8000/api/") != want {
			t.Errorf("%s: want %t (%v)", address, want, err)
		}
	}
}

func TestRespondReadsTheReplyAndKeepsItsAddressSecret(t *testing.T) {
	text := func(status int, body string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) { http.Error(w, body, status) }
	}
	for name, test := range map[string]struct {
		reply http.HandlerFunc
		want  string
	}{
		"ok":        {text(http.StatusOK, "ok"), ""},
		"JSON":      {text(http.StatusOK, `{"ok":false,"error":"used_url"}`), "used_url"},
		"bare code": {text(http.StatusNotFound, "expired_url"), "expired_url"},
		"echo":      {text(http.StatusBadGateway, "<p>/secret</p>"), "HTTP 502"},
		"redirect":  {func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, "/", http.StatusTemporaryRedirect) }, "HTTP 307"},
		"hang-up":   {func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, "could not be reached"},
	} {
		t.Run(name, func(t *testing.T) {
			server := httptest.NewServer(test.reply)
			defer server.Close()
			b, got := Bot{config: Config{APIURL: server.URL}}, ""
			if err := b.respond(t.Context(), server.URL+"/secret", message{text: "Hello."}); err != nil {
				got = err.Error()
			}
			if !strings.Contains(got, test.want) || test.want == "" && got != "" || strings.Contains(got, "secret") {
				t.Errorf("got %q, want %q", got, test.want)
			}
		})
	}
}
