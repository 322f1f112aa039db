package schedule

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func parse(t *testing.T, expression, zoneName string) Schedule {
	t.Helper()
	zone, err := Zone(zoneName)
	if err != nil {
		t.Fatal(err)
	}
	s, err := Parse(expression, zone)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestDaysOnWhichTheClocksChange(t *testing.T) {
	for _, tc := range []struct{ name, expression, zone, after, want string }{
		{"skipped", "30 2 * * *", "Europe/Berlin", "2026-03-28T12:00:00Z", "29 03:00+0200, 30 02:30+0200"},
		{"repeated", "30 2 * * *", "Europe/Berlin", "2026-10-24T12:00:00Z", "25 02:30+0200, 26 02:30+0100"},
		{"asked within the repeat", "30 2 * * *", "Europe/Berlin", "2026-10-25T01:10:00Z", "26 02:30+0100"},
		{"several in one gap", "0,30 2,3 * * *", "America/New_York", "2026-03-08T00:00:00Z", "08 03:00-0400, 08 03:30-0400, 09 02:00-0400"},
		{"hourly over a gap", "30 * * * *", "Europe/Berlin", "2026-03-29T00:00:00Z", "29 01:30+0100, 29 03:30+0200"},
		{"half-hourly over a repeat", "*/30 0-23 * * *", "Europe/Berlin", "2026-10-25T00:00:00Z", "25 02:30+0200, 25 02:00+0100, 25 02:30+0100, 25 03:00+0100"},
		{"half an hour skipped", "15 2 * * *", "Australia/Lord_Howe", "2026-10-03T00:00:00Z", "04 02:30+1100, 05 02:15+1100"},
		{"half an hour repeated", "45 1 * * *", "Australia/Lord_Howe", "2026-04-04T00:00:00Z", "05 01:45+1100, 06 01:45+1030"},
		{"after half an hour's change", "0 9 * * *", "Australia/Lord_Howe", "2026-10-03T00:00:00Z", "04 09:00+1100"},
		{"midnight skipped", "@daily", "America/Santiago", "2026-09-05T12:00:00Z", "06 01:00-0300, 07 00:00-0300"},
		{"midnight repeated", "@daily", "America/Havana", "2026-10-31T12:00:00Z", "01 00:00-0400, 02 00:00-0500"},
		{"a weekday with no midnight", "0 9 * * SUN", "Asia/Beirut", "2026-03-25T12:00:00Z", "29 09:00+0300"},
		{"a whole day skipped", "0 9 * * *", "Pacific/Apia", "2011-12-29T20:00:00Z", "31 00:00+1400, 31 09:00+1400"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			s := parse(t, tc.expression, tc.zone)
			at, _ := time.Parse(time.RFC3339, tc.after)
			var got []string
			for range strings.SplitSeq(tc.want, ", ") {
				at = s.Next(at)
				got = append(got, at.In(s.zone).Format("02 15:04-0700"))
			}
			if diff := cmp.Diff(tc.want, strings.Join(got, ", ")); diff != "" {
				t.Error(diff)
			}
		})
	}
}

const quarter = 15 * time.Minute

// The oracle watches a wall clock by the quarter of an hour. A time of day fires when the
// clock first reaches or passes it, and an hourly schedule whenever the clock shows it.
func TestNextAgreesWithWatchingTheClock(t *testing.T) {
	zones := []string{"Europe/Berlin", "America/New_York", "Australia/Lord_Howe", "America/Santiago", "America/Havana", "Asia/Beirut", "Pacific/Chatham", "Antarctica/Troll"}
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		minute, hour, hourly, sundays := random.IntN(4)*15, (23+random.IntN(6))%24, random.IntN(3) == 0, random.IntN(3) == 0
		expression := fmt.Sprintf("%d %s * * %s", minute, map[bool]string{true: "*", false: fmt.Sprint(hour)}[hourly], map[bool]string{true: "SUN", false: "*"}[sundays])
		matches := func(wall time.Time) bool {
			return wall.Minute() == minute && (hourly || wall.Hour() == hour) && (!sundays || wall.Weekday() == time.Sunday)
		}
		s := parse(t, expression, zones[random.IntN(len(zones))])
		_, change := time.Date(2024+random.IntN(20), time.Month(1+6*random.IntN(2)), 15, 0, 0, 0, 0, s.zone).ZoneBounds()

		last := change.Add(-2 * day).Truncate(quarter)
		for _, want := range watch(s.zone, last, change.Add(2*day), hourly, matches) {
			for _, from := range []time.Time{last, last.Add(time.Duration(random.Int64N(int64(want.Sub(last))))), want.Add(-time.Nanosecond)} {
				if got := s.Next(from); !got.Equal(want) {
					t.Fatalf("seed %d: %q in %s after %s = %s, want %s", seed, expression, s.zone, from, got, want)
				}
			}
			last = want
		}
	}
}

func watch(zone *time.Location, from, to time.Time, hourly bool, matches func(wall time.Time) bool) (fires []time.Time) {
	read := func(t time.Time) time.Time {
		t = t.In(zone)
		return time.Date(t.Year(), t.Month(), t.Day(), t.Hour(), t.Minute(), 0, 0, time.UTC)
	}
	reached := read(from)
	for at := from.Add(quarter); at.Before(to); at = at.Add(quarter) {
		wall, passed := read(at), false
		for reached.Before(wall) {
			reached = reached.Add(quarter)
			passed = passed || matches(reached)
		}
		if hourly && matches(wall) || !hourly && passed {
			fires = append(fires, at)
		}
	}
	return fires
}
