// Package schedule reads cron expressions, and tells when they next come round in a time zone.
package schedule

import (
	"fmt"
	"strings"
	"time"
	_ "time/tzdata" // the image has no zone files

	"github.com/robfig/cron/v3"
)

// Schedule is a cron expression in a time zone.
type Schedule struct {
	// spec is in UTC, where it counts wall-clock readings: the library loses and repeats days and hours in a zone whose clocks change.
	spec *cron.SpecSchedule
	zone *time.Location
}

// Zone returns the time zone of that IANA name, or UTC for none.
func Zone(name string) (*time.Location, error) {
	zone, err := time.LoadLocation(name)
	if err != nil || name == "Local" {
		return nil, fmt.Errorf("there is no time zone %q; write an IANA name such as Asia/Shanghai", name)
	}
	return zone, nil
}

// Parse reads five fields, or a name such as @daily.
func Parse(expression string, zone *time.Location) (Schedule, error) {
	const fix = `write minute, hour, day of month, month and day of week, such as "0 2 * * SAT"`
	expression = strings.TrimSpace(expression)
	if strings.Contains(expression, "TZ=") {
		return Schedule{}, fmt.Errorf("the schedule %q holds a time zone; give that in its own field", expression)
	}
	parsed, err := cron.ParseStandard(expression)
	if err != nil {
		return Schedule{}, fmt.Errorf("cannot read the schedule %q (%w); %s", expression, err, fix)
	}
	spec, ok := parsed.(*cron.SpecSchedule)
	if !ok {
		return Schedule{}, fmt.Errorf("the schedule %q names no time of day; %s", expression, fix)
	}
	spec.Location = time.UTC
	// The library looks five years ahead, which from here takes in a 29 February.
	if spec.Next(time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC)).IsZero() {
		return Schedule{}, fmt.Errorf("the schedule %q never comes round; %s", expression, fix)
	}
	return Schedule{spec, zone}, nil
}

// Next returns the first time after t, or zero if there is none within five years.
//
// A time of day comes once even on a day when the clocks change: at the end of the gap if they
// skip it, and the first time if they repeat it. A schedule that names every hour keeps its rhythm.
func (s Schedule) Next(t time.Time) time.Time {
	var repeat time.Time
	// If the clocks are about to go back, readings from before t will come again.
	reading := t.UTC().Add(min(s.offset(t), s.offset(t.Add(day))))
	for reading = s.spec.Next(reading); !reading.IsZero(); reading = s.spec.Next(reading) {
		first, again := s.instants(reading)
		if first.After(t) {
			if repeat.IsZero() || first.Before(repeat) {
				return first.In(t.Location())
			}
			break
		}
		if repeat.IsZero() && again.After(t) {
			repeat = again.In(t.Location())
		}
	}
	return repeat
}

// day is more than any zone's offset, and less than the time between two of its changes.
const day = 24 * time.Hour

// instants returns when the schedule fires for a wall-clock reading. Either can be zero.
func (s Schedule) instants(reading time.Time) (first, again time.Time) {
	before, after := s.offset(reading.Add(-day)), s.offset(reading.Add(day))
	byOld, byNew := reading.Add(-before), reading.Add(-after)
	showsOld, showsNew := s.offset(byOld) == before, before != after && s.offset(byNew) == after
	switch {
	case showsOld && showsNew && s.everyHour():
		return byOld, byNew
	case showsOld:
		first = byOld
	case showsNew:
		first = byNew
	case !s.everyHour():
		first, _ = byOld.In(s.zone).ZoneBounds() // the end of the gap
	}
	return first, time.Time{}
}

func (s Schedule) offset(t time.Time) time.Duration {
	_, seconds := t.In(s.zone).Zone()
	return time.Duration(seconds) * time.Second
}

func (s Schedule) everyHour() bool {
	const hours = 1<<24 - 1
	return s.spec.Hour&hours == hours
}
