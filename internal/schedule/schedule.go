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
	spec *cron.SpecSchedule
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
	spec.Location = zone
	// The library looks five years ahead, which from here takes in a 29 February.
	if spec.Next(time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC)).IsZero() {
		return Schedule{}, fmt.Errorf("the schedule %q never comes round; %s", expression, fix)
	}
	return Schedule{spec}, nil
}

// Next returns the first time after t.
func (s Schedule) Next(t time.Time) time.Time { return s.spec.Next(t) }
