package schedule

import (
	"strings"
	"testing"
	"time"
)

func TestNextKeepsToTheWallClockOfItsZone(t *testing.T) {
	for _, tc := range []struct{ name, expression, zone, after, want string }{
		{"UTC by default", "0 2 * * SAT", "", "2026-01-05T03:00:00Z", "2026-01-10T02:00:00Z"},
		{"Saturday in Shanghai is Friday in UTC", "0 2 * * SAT", "Asia/Shanghai", "2026-01-05T03:00:00Z", "2026-01-09T18:00:00Z"},
		{"strictly after", "@daily", "", "2026-01-05T00:00:00Z", "2026-01-06T00:00:00Z"},
		{"winter time", "0 4 * * *", "Europe/Berlin", "2026-03-27T12:00:00Z", "2026-03-28T03:00:00Z"},
		{"summer time", "0 4 * * *", "Europe/Berlin", "2026-03-28T12:00:00Z", "2026-03-29T02:00:00Z"},
		{"a leap day", " 0 0 29 2 * ", "", "2026-01-05T00:00:00Z", "2028-02-29T00:00:00Z"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			zone, err := Zone(tc.zone)
			if err != nil {
				t.Fatal(err)
			}
			s, err := Parse(tc.expression, zone)
			if err != nil {
				t.Fatal(err)
			}
			after, _ := time.Parse(time.RFC3339, tc.after)
			if got := s.Next(after).UTC().Format(time.RFC3339); got != tc.want {
				t.Errorf("next = %s, want %s", got, tc.want)
			}
		})
	}
}

func TestMistakesNameTheFix(t *testing.T) {
	for expression, want := range map[string]string{
		"": "write minute, hour", "0 0 2 * * SAT": "write minute, hour", "@every 1h": "names no time of day",
		"0 0 30 2 *": "never comes round", "TZ=UTC": "its own field", "CRON_TZ=UTC 0 2 * * *": "its own field",
	} {
		if _, err := Parse(expression, time.UTC); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %q", expression, err, want)
		}
	}
	for _, name := range []string{"Local", "Shanghai"} {
		if _, err := Zone(name); err == nil || !strings.Contains(err.Error(), "IANA") {
			t.Errorf("zone %q gave %v", name, err)
		}
	}
}
