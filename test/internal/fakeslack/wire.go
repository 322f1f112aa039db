package fakeslack

import (
	"encoding/json"
	"io"
	"mime"
	"net/http"
	"net/url"
	"strings"
)

// call is a Web API request, whichever wire form it came in.
type call struct {
	method    string
	host      string
	bearer    string
	formToken string
	args      url.Values
	channel   Conversation
}

func (c call) flag(name string) bool {
	return c.args.Get(name) == "1" || c.args.Get(name) == "true"
}

// readBody abandons a request that was cut short: a client that was killed has broken no rule.
func readBody(r *http.Request) []byte {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		panic(http.ErrAbortHandler)
	}
	return body
}

func mediaType(r *http.Request) string {
	media, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	return media
}

// decodeCall accepts a query, a form or a JSON object.
func decodeCall(r *http.Request, body []byte) (call, *refusal) {
	c := call{method: r.PathValue("method"), host: r.Host, args: r.URL.Query()}
	if token, ok := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer "); ok {
		c.bearer = token
	}
	if c.args.Has("token") {
		return c, refuse("invalid_auth", "a token may not be in the query")
	}
	if len(body) == 0 {
		return c, nil
	}
	var err error
	switch mediaType(r) {
	case "application/x-www-form-urlencoded":
		if c.args, err = url.ParseQuery(string(body)); err != nil {
			return c, refuse("invalid_form_data", err.Error())
		}
		c.formToken = c.args.Get("token")
	case "application/json":
		if c.args, err = flattenJSON(body); err != nil {
			return c, refuse("invalid_json", err.Error())
		}
		if c.args.Has("token") {
			return c, refuse("not_authed", "a token may not be in a JSON body")
		}
	default:
		return c, refuse("invalid_post_type")
	}
	return c, nil
}

// flattenJSON gives the form that says the same as a JSON object.
func flattenJSON(body []byte) (url.Values, error) {
	var members map[string]json.RawMessage
	if err := json.Unmarshal(body, &members); err != nil {
		return nil, err
	}
	args := url.Values{}
	for name, raw := range members {
		var text string
		if json.Unmarshal(raw, &text) != nil {
			text = string(raw)
		}
		args.Set(name, text)
	}
	return args, nil
}

// reply holds the members of every Web API answer.
type reply struct {
	OK               bool              `json:"ok"`
	Error            string            `json:"error,omitempty"`
	Needed           string            `json:"needed,omitempty"`
	Provided         string            `json:"provided,omitempty"`
	ResponseMetadata *responseMetadata `json:"response_metadata,omitempty"`
}

type responseMetadata struct {
	Messages   []string `json:"messages,omitempty"`
	NextCursor string   `json:"next_cursor,omitempty"`
}

var accepted = reply{OK: true}

// answer is a reply, or a method's own answer with a reply embedded.
type answer interface{ isAnswer() }

func (reply) isAnswer() {}

// refusal is Slack's no.
type refusal struct {
	reply
	retryAfter int  // seconds; set for a rate limit
	onDemand   bool // a fault that a test asked for
}

func refuse(code string, details ...string) *refusal {
	return &refusal{reply: reply{Error: code, ResponseMetadata: &responseMetadata{Messages: details}}}
}

func (r *refusal) String() string {
	return strings.Join(append([]string{r.Error}, r.ResponseMetadata.Messages...), ": ")
}

func writeAnswer(w http.ResponseWriter, status int, a answer) {
	w.Header().Set("Content-Type", "application/json; charset=utf-8")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(a) // the client may be gone
}

// encode marshals one of this package's own types, which cannot fail.
func encode[T any](value T) json.RawMessage {
	raw, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return raw
}
