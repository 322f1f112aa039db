package bot

import (
	"fmt"
	"net/http"
	"path"
	"strconv"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// pacedTransport keeps Slack's rate limits. slack-go redials a socket that
// ended with no pause at all, and leaves Retry-After to its callers.
type pacedTransport struct {
	dials *rate.Limiter

	mu sync.Mutex
	// blockedUntil holds, by method, the end of the wait that Slack asked for.
	blockedUntil map[string]time.Time
}

func newPacedTransport() *pacedTransport {
	return &pacedTransport{dials: rate.NewLimiter(rate.Every(2*time.Second), 3), blockedUntil: map[string]time.Time{}}
}

func (t *pacedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	method := path.Base(request.URL.Path)
	if err := t.admit(request, method); err != nil {
		if request.Body != nil {
			_ = request.Body.Close() // a RoundTripper must, and the request has failed anyway
		}
		return nil, err
	}
	response, err := http.DefaultTransport.RoundTrip(request)
	if err == nil && response.StatusCode == http.StatusTooManyRequests {
		seconds, _ := strconv.Atoi(response.Header.Get("Retry-After"))
		t.mu.Lock()
		t.blockedUntil[method] = time.Now().Add(time.Duration(max(seconds, 1)) * time.Second)
		t.mu.Unlock()
	}
	return response, err
}

func (t *pacedTransport) admit(request *http.Request, method string) error {
	t.mu.Lock()
	left := time.Until(t.blockedUntil[method])
	t.mu.Unlock()
	if left > 0 {
		return fmt.Errorf("rate-limited by Slack for another %s", left.Round(time.Second))
	}
	if method == "apps.connections.open" {
		return t.dials.Wait(request.Context())
	}
	return nil
}
