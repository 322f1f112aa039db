package bot

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// slowSlack answers with the number of the request, after a second on the bubble's clock.
type slowSlack struct {
	cache    cache[int32]
	requests atomic.Int32
	err      error
}

func (s *slowSlack) get(ctx context.Context, maxAge time.Duration) (int32, error) {
	return s.cache.get(ctx, "S1", maxAge, func(ctx context.Context, _ string) (int32, error) {
		n := s.requests.Add(1)
		<-time.After(time.Second)
		return n, errors.Join(s.err, ctx.Err())
	})
}

func (s *slowSlack) want(t *testing.T, maxAge time.Duration, want int32, wantErr error) {
	t.Helper()
	if got, err := s.get(t.Context(), maxAge); got != want || !errors.Is(err, wantErr) {
		t.Errorf("with maxAge %s: answer %d, %v; want answer %d, %v", maxAge, got, err, want, wantErr)
	}
}

func TestCache(t *testing.T) {
	outage, refusal := errors.New("down"), setupErrorf("no such group")
	for name, test := range map[string]func(*testing.T, *slowSlack){
		"a crowd shares one request": func(t *testing.T, s *slowSlack) {
			var crowd sync.WaitGroup
			for range 20 {
				crowd.Go(func() { s.want(t, time.Minute, 1, nil) })
			}
			crowd.Wait()
		},
		"age counts from the request": func(t *testing.T, s *slowSlack) {
			s.want(t, 0, 1, nil)
			s.want(t, time.Second, 1, nil)
			s.want(t, time.Second-1, 2, nil)
		},
		"a request under way can be too old": func(t *testing.T, s *slowSlack) {
			go s.want(t, time.Minute, 1, nil)
			<-time.After(time.Second / 4)
			s.want(t, time.Second/2, 2, nil)
		},
		"a caller who leaves fails nobody else": func(t *testing.T, s *slowSlack) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second/2)
			defer cancel()
			if _, err := s.get(ctx, time.Minute); !errors.Is(err, context.DeadlineExceeded) {
				t.Errorf("got %v, want the caller's deadline", err)
			}
			s.want(t, time.Minute, 1, nil)
		},
		"a failure is remembered for a while": func(t *testing.T, s *slowSlack) {
			s.err = outage
			s.want(t, 0, 0, outage)
			s.err = nil
			s.want(t, 0, 0, outage)
			<-time.After(rememberFailure)
			s.want(t, 0, 2, nil)
		},
		"an outage neither voids an answer nor prolongs it": func(t *testing.T, s *slowSlack) {
			s.want(t, 0, 1, nil)
			s.err = outage
			s.want(t, 0, 0, outage)
			s.want(t, time.Minute, 1, nil)
			<-time.After(time.Minute)
			s.want(t, time.Minute, 0, outage)
		},
		"a refusal voids an answer": func(t *testing.T, s *slowSlack) {
			s.want(t, 0, 1, nil)
			s.err = refusal
			s.want(t, 0, 0, refusal)
			s.want(t, time.Minute, 0, refusal)
		},
	} {
		t.Run(name, func(t *testing.T) { synctest.Test(t, func(t *testing.T) { test(t, &slowSlack{}) }) })
	}
}
