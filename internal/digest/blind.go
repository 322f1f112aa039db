package digest

import (
	"slices"
	"time"

	"github.com/noderepair/noderepair/bot"
	"github.com/noderepair/noderepair/internal/store"
)

const (
	outageDown = "down"
	outageAPI  = "api"
)

var outageKinds = []struct{ what, text string }{
	{outageDown, "Not running"},
	{outageAPI, "Blind (API server unreachable)"},
	{"slack", "Slack unreachable"},
	{"oos", "OOS unreachable"},
}

func (r *report) blindSpots() []bot.Line {
	var lines []bot.Line
	for _, kind := range outageKinds {
		gaps := r.gaps(kind.what)
		if len(gaps) == 0 {
			continue
		}
		var total time.Duration
		for _, gap := range gaps {
			total += gap.To.Sub(gap.From)
		}
		words := bot.Text("%s for %s from ", kind.text, roughly(total))
		if len(gaps) > 1 {
			words = bot.Text("%s %d times, %s in all, last from ", kind.text, len(gaps), roughly(total))
		}
		lines = append(lines, bot.Say(words, bot.At(gaps[len(gaps)-1].From), bot.Text(".")))
	}
	if r.began.After(r.from) {
		lines = append(lines, bot.Say(bot.Text("The bot's records were lost, so what ended before "), bot.At(r.began), bot.Text(" may be missing.")))
	}
	if r.closedChannel != "" {
		lines = append(lines, say("This digest is meant for the channel %s, where the bot cannot post. Invite it there, or change --digest.", r.closedChannel))
	}
	return lines
}

// gaps returns the outages of one kind, oldest first and joined where they overlap.
// One that began before the period counts in full, since it was not on file for the last digest.
func (r *report) gaps(what string) []store.Outage {
	var gaps []store.Outage
	for _, o := range slices.SortedFunc(slices.Values(r.outages), func(a, b store.Outage) int { return a.From.Compare(b.From) }) {
		switch last := len(gaps) - 1; {
		case o.What != what || !o.To.After(r.from):
		case last >= 0 && !o.From.After(gaps[last].To):
			gaps[last].To = latest(gaps[last].To, o.To)
		default:
			gaps = append(gaps, o)
		}
	}
	return gaps
}
