package paste

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Pieces of the patterns that find rows.
const (
	dateStart = `(?:[A-Z][a-z]{2}, \d|\d{4}-\d\d-\d\d)`
	ageCell   = `(?:(?:\d+[ydhms])+|<invalid>|<unknown>)`
	repeats   = `\(x(\d+) over (` + ageCell + `)\)`
)

var (
	describedTime = regexp.MustCompile(`^(?:[A-Z][a-z]{2},? )?(\d\d? [A-Z][a-z]{2} \d{4}) (\d\d:\d\d:\d\d)(?: ([+-]\d{4})| UTC| GMT)?`)
	isoTime       = regexp.MustCompile(`^(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d:\d\d)(?:\.\d+)?(?:Z| ?([+-]\d\d:?\d\d))?(?: (?:UTC|[A-Z]{1,3}T)\b)?(?: m=\S+)?`)
	shortAge      = regexp.MustCompile(`^(` + ageCell + `)(?: ago)?(?: |$)`)
	spokenAge     = regexp.MustCompile(`^(\d+)(?:\.\d+)? ([smhd])(?:ec|econd|in|inute|our|ay)s?(?: ago)?(?: |$)`)
	agePart       = regexp.MustCompile(`(\d+)([ydhms])`)
)

var ageUnits = map[string]time.Duration{"s": time.Second, "m": time.Minute, "h": time.Hour, "d": 24 * time.Hour, "y": 365 * 24 * time.Hour}

// cutTime reads the timestamp that text starts with, as kubectl describe, the API or Go prints it.
func cutTime(text string) (at time.Time, rest string, ok bool) {
	layout := "2006-01-02"
	groups, rest := cutMatch(isoTime, text)
	if groups == nil {
		layout = "2 Jan 2006"
		if groups, rest = cutMatch(describedTime, text); groups == nil {
			return time.Time{}, text, false
		}
	}
	zone := cmp.Or(strings.ReplaceAll(groups[3], ":", ""), "+0000")
	at, err := time.Parse(layout+" 15:04:05 -0700", groups[1]+" "+groups[2]+" "+zone)
	if err != nil || at.Year() <= 1 {
		return time.Time{}, rest, true
	}
	return at.UTC(), rest, true
}

func parseTime(text string) time.Time {
	at, _, _ := cutTime(text)
	return at
}

// cutAge reads the age that text starts with, as kubectl ("2m35s") or a console ("5 mins ago") prints it.
func cutAge(text string) (age, rest string, ok bool) {
	if groups, rest := cutMatch(shortAge, text); groups != nil {
		return groups[1], rest, true
	}
	if groups, rest := cutMatch(spokenAge, text); groups != nil {
		return groups[1] + groups[2], rest, true
	}
	return "", text, false
}

// parseAge takes kubectl's <invalid>, a time just ahead of its own clock, as now.
func parseAge(age string) (total time.Duration, known bool) {
	for _, part := range agePart.FindAllStringSubmatch(age, -1) {
		total += time.Duration(parseCount(part[1])) * ageUnits[part[2]]
	}
	return total, age != "<unknown>"
}

func parseCount(text string) int32 {
	count, err := strconv.ParseInt(text, 10, 32)
	if err != nil {
		return 0
	}
	return int32(count)
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
