package incident

import (
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"
)

// EntryKind says what sort of news an entry is.
type EntryKind string

// The kinds of entry.
const (
	EntryFound     EntryKind = "found"
	EntryAsk       EntryKind = "ask"
	EntryWithdrawn EntryKind = "withdrawn"
	EntryDenied    EntryKind = "denied"
	EntryStarted   EntryKind = "started"
	EntryProgress  EntryKind = "progress"
	EntrySucceeded EntryKind = "succeeded"
	EntryFailed    EntryKind = "failed"
	EntryStuck     EntryKind = "stuck"
	EntryOver      EntryKind = "over"
)

// Entry is one line of an incident's history, and one reply in its thread.
type Entry struct {
	// Key names the news, so that it is told once however often a pass comes to it.
	Key  string    `json:"key"`
	At   time.Time `json:"at"`
	Kind EntryKind `json:"kind"`
	Text string    `json:"text"`
	// Detail says where to look further.
	Detail string `json:"detail,omitempty"`
	// Output is what a script printed.
	Output string `json:"output,omitempty"`
	// Job names the NodeJob whose start or result the entry tells.
	Job string `json:"job,omitempty"`
	// Problem is the key of the problem that needs a person.
	Problem string `json:"problem,omitempty"`
	// Ask is the id of the request that the entry announces.
	Ask string `json:"ask,omitempty"`
}

func (p *pass) note(e Entry) {
	if !p.told(e.Key) {
		e.At = p.now
		p.inc.Timeline = append(p.inc.Timeline, e)
	}
}

func (p *pass) told(key string) bool {
	return slices.ContainsFunc(p.inc.Timeline, func(e Entry) bool { return e.Key == key })
}

func entryKey(news, problem string, firstSeen time.Time) string {
	return fmt.Sprintf("%s/%s/%d", news, problem, firstSeen.UnixMilli())
}

// Span writes a length of time as kubectl does, such as 45s or 3m10s.
func Span(d time.Duration) string {
	return duration.HumanDuration(max(d, 0))
}
