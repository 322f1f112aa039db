package bot

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"path"
	"strconv"
	"sync"
	"time"
)

const postMethod = "chat.postMessage"

// Slack publishes its rates but not its bursts. Where a burst proves too large, a 429 ends it.
var (
	tier2    = allowance{perMinute: 20, burst: 20, reserve: 2}
	tier3    = allowance{perMinute: 50, burst: 90, reserve: 8}
	tier4    = allowance{perMinute: 100, burst: 90, reserve: 8}
	hundreds = allowance{perMinute: 300, burst: 90, reserve: 8}
)

var allowances = map[string]allowance{
	// slack-go redials a socket that ended with no pause at all.
	"apps.connections.open":        {perMinute: 30, burst: 3},
	"auth.test":                    hundreds,
	"chat.getPermalink":            hundreds,
	"chat.postEphemeral":           tier4,
	postMethod:                     {perMinute: 60, burst: 90, reserve: 8}, // for each channel
	"chat.update":                  tier3,
	"conversations.history":        tier3,
	"conversations.info":           tier3,
	"conversations.open":           tier3,
	"conversations.replies":        tier3,
	"files.completeUploadExternal": tier4,
	"files.getUploadURLExternal":   tier4,
	"usergroups.users.list":        tier2,
	"users.info":                   tier4,
	"views.open":                   tier4,
	"views.publish":                tier4,
}

// pacedClient keeps Slack's rate limits, which slack-go leaves to its callers.
// The wait for a turn does not count against a call's time-out.
type pacedClient struct {
	client   *http.Client
	called   func(ok bool)
	mayWrite func() bool
	budgets  sync.Map // budgetKey → *budget
}

type budgetKey struct{ method, channel string }

func (c *pacedClient) Do(request *http.Request) (*http.Response, error) {
	limit := c.budgetFor(request)
	if limit != nil {
		if err := limit.spend(request.Context()); err != nil {
			return nil, err
		}
	}
	if c.fences(request) {
		return nil, errFenced
	}
	response, err := c.client.Do(request)
	if limit == nil {
		return response, err
	}
	if c.called != nil && request.Context().Err() == nil {
		c.called(err == nil && saysOK(response))
	}
	if err != nil || response.StatusCode != http.StatusTooManyRequests {
		return response, err
	}
	defer response.Body.Close()
	seconds, _ := strconv.Atoi(response.Header.Get("Retry-After"))
	wait := time.Duration(max(seconds, 1)) * time.Second
	limit.backOff(wait)
	return nil, &BusyError{Method: limit.method, Wait: wait}
}

// saysOK looks at the body and leaves it to be read, since Slack refuses most calls with a 200.
func saysOK(response *http.Response) bool {
	var seen bytes.Buffer
	var reply struct{ OK bool }
	err := json.NewDecoder(io.TeeReader(response.Body, &seen)).Decode(&reply)
	response.Body = struct {
		io.Reader
		io.Closer
	}{io.MultiReader(&seen, response.Body), response.Body}
	return err == nil && reply.OK
}

// budgetFor returns nil for what is no method, which is the body of an upload.
func (c *pacedClient) budgetFor(request *http.Request) *budget {
	key := budgetKey{method: path.Base(request.URL.Path)}
	allowed, limited := allowances[key.method]
	if !limited {
		return nil
	}
	if key.method == postMethod {
		key.channel = formOf(request).Get("channel")
	}
	limit, _ := c.budgets.LoadOrStore(key, newBudget(key.method, allowed))
	return limit.(*budget)
}

// formOf reads a copy of a form that slack-go has encoded in memory, so nothing here can fail.
func formOf(request *http.Request) url.Values {
	body, _ := request.GetBody()
	encoded, _ := io.ReadAll(body)
	form, _ := url.ParseQuery(string(encoded))
	return form
}
