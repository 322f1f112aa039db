package clock

import (
	"net/http"
	"testing"
	"testing/synctest"
	"time"
)

// server answers with a clock that is ahead by so much, after a delay.
type server struct{ ahead, delay time.Duration }

func (s server) RoundTrip(*http.Request) (*http.Response, error) {
	date := time.Now().Add(s.ahead).UTC().Format(http.TimeFormat)
	<-time.After(s.delay)
	return &http.Response{StatusCode: http.StatusOK, Header: http.Header{"Date": {date}}, Body: http.NoBody}, nil
}

func TestClockAgreesWithTheAPIServer(t *testing.T) {
	const day = 24 * time.Hour
	for name, tc := range map[string]struct {
		local          time.Duration
		server         server
		want, earliest time.Duration
		jumps          bool
	}{
		"the node's clock jumps ahead":    {local: day},
		"the node's clock jumps back":     {local: -day, earliest: -day},
		"the node's clock is nudged":      {local: 2 * time.Second, want: 2 * time.Second, earliest: 2 * time.Second},
		"the API server's jumps ahead":    {server: server{ahead: day}, want: day, jumps: true},
		"both go back":                    {local: -day, server: server{ahead: -day}, want: -day, earliest: -day, jumps: true},
		"a reply was held up by a freeze": {server: server{delay: time.Minute}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				c := New()
				jumped := c.Jumped()
				c.local = func() time.Time { return time.Now().Add(tc.local) }
				if got := time.Until(c.Now()); got != 0 {
					t.Errorf("before any reply it is %s ahead", got)
				}
				response, err := c.Follow(tc.server).RoundTrip(nil)
				if err != nil {
					t.Fatal(err)
				}
				defer response.Body.Close()
				if now, earliest := time.Until(c.Now()), time.Until(c.Earliest()); now != tc.want || earliest != tc.earliest {
					t.Errorf("Now and Earliest are %s and %s ahead, want %s and %s", now, earliest, tc.want, tc.earliest)
				}
				if jumps := jumped != c.Jumped(); jumps != tc.jumps {
					t.Errorf("jumped = %t", jumps)
				}
			})
		})
	}
}
