// Package digest sums up, on a schedule, what the bot has done and what is left for people.
package digest

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/noderepair/noderepair/internal/schedule"
)

// DefaultSchedule is in force if none is given.
const DefaultSchedule = "0 9 * * * UTC"

const (
	off = "none"
	fix = `Write five cron fields, then optionally a time zone and a channel id, such as "0 9 * * MON-FRI Asia/Shanghai C0123ABCD". Put ";" between schedules`
)

// channelID is long enough that zones such as CET and GMT0 do not match.
var channelID = regexp.MustCompile(`^[CG][A-Z0-9]{6,}$`)

// Schedule says when a digest is sent, and where.
type Schedule struct {
	times      schedule.Schedule
	expression string
	zone       *time.Location
	// channel is empty for the default one.
	channel string
}

// Channel is empty for the default one.
func (s Schedule) Channel() string { return s.channel }

// String returns the schedule in a standard form, which also identifies it in the store and in Slack.
func (s Schedule) String() string {
	return strings.TrimSpace(s.expression + " " + s.zone.String() + " " + s.channel)
}

// ParseSchedules reads the values of --digest. Each holds schedules of the form
// "EXPRESSION [ZONE] [CHANNEL]", with ";" or a line break between them.
// No schedule at all means DefaultSchedule, and "none" means no digests.
func ParseSchedules(values []string) ([]Schedule, error) {
	texts := split(values)
	if slices.ContainsFunc(texts, func(text string) bool { return strings.EqualFold(text, off) }) {
		if len(texts) > 1 {
			return nil, fmt.Errorf("--digest %s turns digests off, but a schedule is given too. Remove one or the other", off)
		}
		return nil, nil
	}
	var schedules []Schedule
	for _, text := range texts {
		s, err := parse(text)
		if err != nil {
			return nil, fmt.Errorf("--digest %q: %w", text, err)
		}
		if slices.ContainsFunc(schedules, func(other Schedule) bool { return other.String() == s.String() }) {
			return nil, fmt.Errorf("--digest %q is given twice. Remove one", text)
		}
		schedules = append(schedules, s)
	}
	return schedules, nil
}

func split(values []string) []string {
	var texts []string
	for text := range strings.FieldsFuncSeq(strings.Join(values, ";"), func(r rune) bool { return r == ';' || r == '\n' }) {
		if text = strings.TrimSpace(text); text != "" {
			texts = append(texts, text)
		}
	}
	if len(texts) == 0 {
		return []string{DefaultSchedule}
	}
	return texts
}

func parse(text string) (Schedule, error) {
	words, fields := strings.Fields(text), 5
	if strings.HasPrefix(text, "@") {
		fields = 1
	}
	switch {
	case strings.Contains(text, "TZ="):
		return Schedule{}, errors.New("the time zone goes after the expression. " + fix)
	case words[0] == "@every":
		return Schedule{}, errors.New("@every names no time of day. " + fix)
	case len(words) < fields:
		return Schedule{}, errors.New("it has too few fields. " + fix)
	}
	zone, channel, err := parsePlace(words[fields:])
	if err != nil {
		return Schedule{}, err
	}
	expression := strings.ToLower(strings.Join(words[:fields], " "))
	times, err := schedule.Parse(expression, zone)
	return Schedule{times, expression, zone, channel}, err
}

func parsePlace(words []string) (zone *time.Location, channel string, err error) {
	if last := len(words) - 1; last >= 0 && channelID.MatchString(words[last]) {
		words, channel = words[:last], words[last]
	}
	name := strings.Join(words, " ")
	switch {
	case strings.Contains(name, "#"):
		return nil, "", errors.New("the channel is given by its name. Copy the id, such as C0123ABCD, from the bottom of the channel's details in Slack")
	case len(words) > 1 || strings.ContainsAny(name, "*?,"):
		return nil, "", fmt.Errorf("%q follows the expression, and is not a time zone and a channel id. %s", name, fix)
	}
	zone, err = schedule.Zone(cmp.Or(name, "UTC"))
	return zone, channel, err
}

// lastTimes returns the schedule's last n times that lie after from and not after to, newest first.
func (s Schedule) lastTimes(n int, from, to time.Time) []time.Time {
	// Cron only counts forwards, and a long gap must not be walked minute by minute.
	for reach := time.Hour; ; reach *= 2 {
		start := latest(from, to.Add(-reach))
		var times []time.Time
		for at := s.times.Next(start); !at.IsZero() && !at.After(to); at = s.times.Next(at) {
			times = append(times, at)
		}
		if len(times) >= n || start.Equal(from) {
			slices.Reverse(times)
			return times[:min(n, len(times))]
		}
	}
}

func latest(times ...time.Time) time.Time   { return slices.MaxFunc(times, time.Time.Compare) }
func earliest(times ...time.Time) time.Time { return slices.MinFunc(times, time.Time.Compare) }
