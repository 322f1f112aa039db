package notify

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/noderepair/noderepair/internal/incident"
)

// staleAfter is how late an entry must be for later news to replace it.
const staleAfter = time.Minute

func (d *delivery) untold() []incident.Entry {
	return d.inc.Timeline[min(d.sent.Told, len(d.inc.Timeline)):]
}

// tellNews posts the entries that the thread lacks.
func (d *delivery) tellNews(ctx context.Context) error {
	untold := d.untold()
	if len(untold) == 0 {
		return nil
	}
	var present []string
	var err error
	if d.sent.Unsure {
		present, err = d.Slack.ReplyKeys(ctx, d.ref())
		err = d.unlessUnreadable(err)
	} else {
		d.sent.Unsure = true // so that a crash during a post leads to that look
		err = d.save()
	}
	if err != nil {
		return err
	}

	for _, entry := range worthTelling(d.inc, untold, present, d.Now()) {
		if err := d.heard(d.Slack.PostReply(ctx, d.ref(), d.reply(entry))); err != nil {
			return errors.Join(err, d.save())
		}
		d.sent.Told = 1 + slices.IndexFunc(d.inc.Timeline, func(e incident.Entry) bool { return e.Key == entry.Key })
	}
	d.sent.Told, d.sent.Unsure = len(d.inc.Timeline), false
	return d.save()
}

// worthTelling leaves out the entries whose keys are present, and those that came too late to matter.
// Results, refusals and endings are always told.
func worthTelling(inc *incident.Incident, untold []incident.Entry, present []string, now time.Time) []incident.Entry {
	var told []incident.Entry
	skipped := map[string]bool{}
	for i, entry := range untold {
		stale := now.Sub(entry.At) > staleAfter && overtaken(inc, entry, i == len(untold)-1)
		switch {
		case slices.Contains(present, entry.Key), skipped[entry.Key]:
		case stale && entry.Kind == incident.EntryAsk && entry.Key == "ask/"+entry.Ask:
			skipped["withdrawn/"+entry.Ask] = true // nobody saw the ask
		case !stale:
			told = append(told, entry)
		}
	}
	return told
}

func overtaken(inc *incident.Incident, entry incident.Entry, latest bool) bool {
	switch entry.Kind {
	case incident.EntryStarted, incident.EntryProgress:
		return !latest
	case incident.EntryAsk, incident.EntryStuck:
		return calledFor(inc, entry) == nil
	}
	return false
}

// toldBeforeCalls returns the place in the timeline from which a new thread has every call that still stands.
func toldBeforeCalls(inc *incident.Incident, told int) int {
	if i := slices.IndexFunc(inc.Timeline, func(e incident.Entry) bool { return calledFor(inc, e) != nil }); i >= 0 {
		return min(i, told)
	}
	return told
}
