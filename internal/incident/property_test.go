package incident_test

import (
	"cmp"
	"flag"
	"os"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func init() {
	// Flags on the command line still win, since they are parsed later.
	for name, value := range map[string]string{"seed": "1", "checks": "100", "nofailfile": "true", "shrinktime": "10s"} {
		_ = flag.Set("rapid."+name, cmp.Or(os.Getenv("RAPID_"+strings.ToUpper(name)), value))
	}
}

const movesPerRun = 60

// worthReaching are the waits and events without which a pass would prove little.
var worthReaching = strings.Fields(`
	too-many-sick too-many-disrupted control-plane-busy too-many-parked too-many-jobs too-many-jobs-per-hour too-many-attempts
	waiting-again resuming blind cannot-read protected-pods taken snoozed observing paused opted-out shared-instance
	scheduled ask-expired denied unknown-result out-of-healers healed recovered gone
	two-yeses window-yes waived extended rebooted uncordoned released refused-click called-off`)

// TestPromisesHoldForAFleet plays random moves against the pure core, while an oracle that knows only the true state of
// the world judges all that is done to a node. For a longer search: go test -run Promises -rapid.checks 5000 -rapid.seed 0
func TestPromisesHoldForAFleet(t *testing.T) {
	reached := map[string]int{}
	t.Run("promises", rapid.MakeCheck(func(t *rapid.T) {
		f := newFleet(t, reached)
		mix := f.mix()
		for range movesPerRun {
			f.play(mix)
		}
		f.mendEverything()
		f.checkNothingIsLeft()
	}))
	t.Run("reach", func(t *testing.T) {
		for _, state := range worthReaching {
			if reached[state] == 0 {
				t.Errorf("no run reached %s", state)
			}
		}
	})
}

// evenly is uniform, where rapid's integers favour the small. It still shrinks towards zero.
var evenly = rapid.Custom(func(t *rapid.T) int {
	n := 0
	for range 10 {
		if n *= 2; coin.Draw(t, "bit") {
			n++
		}
	}
	return n
})

var coin = rapid.Bool()

func oneOf[T any](f *fleet, options ...T) T {
	return options[evenly.Draw(f.t, "choice")%len(options)]
}

func (f *fleet) oneIn(n int) bool { return evenly.Draw(f.t, "chance")%n == n-1 }
