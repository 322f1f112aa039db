package bot

import (
	"context"
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
)

// spent returns a budget of one call a second, of which only the reserve of two is left.
func spent(t *testing.T) *budget {
	b := newBudget("method", allowance{perMinute: 60, burst: 5, reserve: 2})
	for range 3 {
		wantWait(NoWait(t.Context()), t, b, 0)
	}
	return b
}

func wantWait(ctx context.Context, t *testing.T, b *budget, want time.Duration) {
	t.Helper()
	err := b.spend(ctx)
	if busy, _ := errors.AsType[*BusyError](err); want == 0 && err != nil || want > 0 && (busy == nil || busy.Wait != want) {
		t.Fatalf("got %v, want a wait of %s", err, want)
	}
}

func TestUrgentCallsSpendTheReserveAndThenGoFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, began := spent(t), time.Now()
		turns := make([]time.Duration, 5)
		var calls sync.WaitGroup
		for i, ctx := range []context.Context{t.Context(), t.Context(), Urgent(t.Context()), NoWait(Urgent(t.Context())), Urgent(NoWait(t.Context()))} {
			calls.Go(func() {
				if b.spend(ctx) == nil {
					turns[i] = time.Since(began)
				}
			})
			synctest.Wait()
		}
		calls.Wait()
		if diff := cmp.Diff([]time.Duration{4 * time.Second, 5 * time.Second, 0, 0, time.Second}, turns); diff != "" {
			t.Errorf("turns on the fake clock (-want +got):\n%s", diff)
		}
	})
}

func TestACallThatCannotWaitIsToldHowLongAndCostsNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := spent(t)
		brief, cancel := context.WithTimeout(t.Context(), time.Second/2)
		defer cancel()
		wantWait(brief, t, b, time.Second)
		wantWait(NoWait(t.Context()), t, b, time.Second)
		<-time.After(time.Second - moment)
		wantWait(NoWait(t.Context()), t, b, 0)
	})
}

func TestRetryAfterIsObeyedAndEndsTheBurst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBudget("method", allowance{perMinute: 60, burst: 50, reserve: 2})
		b.backOff(2 * time.Second)
		brief, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		wantWait(Urgent(brief), t, b, 2*time.Second)
		<-time.After(2 * time.Second)
		for _, want := range []time.Duration{0, 0, time.Second} {
			wantWait(NoWait(t.Context()), t, b, want)
		}
	})
}
