package bot

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path"
	"strconv"
	"sync"
	"time"
)

const (
	postMethod = "chat.postMessage"
	// maxReply holds a page of history in which every message is as long as Slack allows.
	maxReply = 16 << 20
	// maxRetryAfter keeps one wild header from silencing a method for good.
	maxRetryAfter = 10 * time.Minute
)

var (
	errLongReply = fmt.Errorf("a reply from Slack was refused for being over %d MiB", maxReply>>20)
	errNoAnswer  = fmt.Errorf("no answer came from Slack within %s", callTimeout)
)

// Slack publishes its rates but not its bursts. Where a burst proves too large, a 429 ends it.
var (
	tier2    = allowance{perMinute: 20, burst: 20, reserve: 2}
	tier3    = allowance{perMinute: 50, burst: 90, reserve: 8}
	tier4    = allowance{perMinute: 100, burst: 90, reserve: 8}
	hundreds = allowance{perMinute: 300, burst: 90, reserve: 8}
)

var allowances = map[string]allowance{
	"apps.connections.open":        {perMinute: 30, burst: 15},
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
	if limit == nil {
		return c.client.Do(request)
	}
	if err := limit.spend(request.Context()); err != nil {
		return nil, err
	}
	if c.fences(request) {
		return nil, errFenced
	}
	return c.call(request, limit)
}

// call fails on the replies that slack-go would misread.
func (c *pacedClient) call(request *http.Request, limit *budget) (*http.Response, error) {
	response, err := c.client.Do(request)
	var said outcome
	if err == nil {
		said, err = readReply(response)
	}
	if c.called != nil && request.Context().Err() == nil {
		c.called(said.OK)
	}
	switch {
	case os.IsTimeout(err) && request.Context().Err() == nil:
		return nil, errNoAnswer
	case err != nil:
		return nil, err
	case response.StatusCode == http.StatusTooManyRequests || said.Error == "ratelimited" || said.Error == "rate_limited":
		wait := retryAfter(response.Header)
		limit.backOff(wait)
		return nil, &BusyError{Method: limit.method, Wait: wait}
	case response.StatusCode == http.StatusOK && !said.OK && said.Error == "":
		return nil, errEmptyReply
	}
	return response, nil
}

// outcome is what every reply says, since Slack refuses most calls with a 200. It is empty for one that is not JSON.
type outcome struct {
	OK    bool   `json:"ok"`
	Error string `json:"error"`
}

// readReply takes in the whole body, and leaves it to be read again.
func readReply(response *http.Response) (said outcome, err error) {
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxReply+1))
	switch {
	case err != nil:
		return said, fmt.Errorf("the reply from Slack broke off: %w", err)
	case len(body) > maxReply:
		return said, errLongReply
	}
	response.Body = io.NopCloser(bytes.NewReader(body))
	_ = json.Unmarshal(body, &said)
	return said, nil
}

// retryAfter is a second where Slack does not say.
func retryAfter(header http.Header) time.Duration {
	seconds, _ := strconv.Atoi(header.Get("Retry-After"))
	return time.Duration(min(max(seconds, 1), int(maxRetryAfter.Seconds()))) * time.Second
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
