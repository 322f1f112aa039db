package commands

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const (
	day = 24 * time.Hour
	// maxLength bounds a snooze, and a pause that is to end by itself.
	maxLength = 30 * day
)

var units = map[string]time.Duration{
	"s": time.Second, "sec": time.Second, "second": time.Second,
	"m": time.Minute, "min": time.Minute, "minute": time.Minute,
	"h": time.Hour, "hr": time.Hour, "hour": time.Hour,
	"d": day, "day": day, "w": 7 * day, "wk": 7 * day, "week": 7 * day,
}

var term = regexp.MustCompile(`^ ?(\d+(?:\.\d+)? ?|an? )([a-z]+)`)

// readDuration reads a length of time as people type it: 90m, 1h30m, 1.5h, 1d, "2 hours", "for an hour".
// Any length above maxLength is returned as one that is just above it.
func readDuration(words []string) (length time.Duration, ok bool) {
	var total float64
	for rest := strings.TrimPrefix(joined(words), "for "); rest != ""; {
		match := term.FindStringSubmatch(rest)
		if match == nil {
			return 0, false
		}
		unit, known := unitOf(match[2])
		if !known {
			return 0, false
		}
		count := 1.0
		if match[1][0] != 'a' {
			count, _ = strconv.ParseFloat(strings.TrimSpace(match[1]), 64) // too large a number reads as infinity
		}
		total, rest = total+count*float64(unit), rest[len(match[0]):]
	}
	length = time.Duration(min(total, float64(maxLength+time.Second))).Round(time.Second)
	return length, length > 0
}

func unitOf(word string) (time.Duration, bool) {
	if len(word) > len("ms") {
		word = strings.TrimSuffix(word, "s")
	}
	unit, known := units[word]
	return unit, known
}

// leadingDuration reads as many of the first words as make a length of time.
func leadingDuration(words []string) (length time.Duration, used int) {
	const mostWords = 7 // "for 1 day 2 hours 30 minutes"
	for used = min(len(words), mostWords); used > 0; used-- {
		if length, ok := readDuration(words[:used]); ok {
			return length, used
		}
	}
	return 0, 0
}

// spell writes a length exactly, as in 1d or 1h30m.
func spell(length time.Duration) string {
	var spelt strings.Builder
	for _, unit := range []string{"d", "h", "m", "s"} {
		if count := int64(length / units[unit]); count > 0 {
			fmt.Fprintf(&spelt, "%d%s", count, unit)
		}
		length %= units[unit]
	}
	if spelt.Len() == 0 {
		return "0s"
	}
	return spelt.String()
}
