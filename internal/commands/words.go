package commands

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/approvals"
	"github.com/noderepair/noderepair/bot"
	"github.com/noderepair/noderepair/internal/incident"
	"github.com/noderepair/noderepair/internal/policy"
)

// sentence builds a line from left to right, and leaves out the parts that are not known.
type sentence struct{ bot.Line }

func say(spans ...bot.Span) sentence    { return sentence{bot.Say(spans...)} }
func bullet(spans ...bot.Span) sentence { return sentence{bot.Bullet(spans...)} }

func toned(tone bot.Tone, spans ...bot.Span) sentence {
	return sentence{bot.Line{Tone: tone, Spans: spans}}
}

func (s sentence) add(spans ...bot.Span) sentence {
	s.Spans = slices.Concat(s.Spans, spans)
	return s
}

func (s sentence) text(format string, args ...any) sentence { return s.add(bot.Text(format, args...)) }

func (s sentence) time(lead string, t time.Time) sentence {
	if t.IsZero() {
		return s
	}
	return s.add(text(lead), bot.At(t))
}

// until names the time, or else the event that will end it.
func (s sentence) until(t time.Time, event string) sentence {
	if t.IsZero() {
		return s.text(", until %s", event)
	}
	return s.time(", until ", t)
}

// by does not use a mention, which would notify the person each time someone asks in a thread.
func (s sentence) by(who approvals.Person) sentence {
	if who.Name == "" {
		return s
	}
	return s.text(" by @%s", who.Name)
}

// list adds the items with commas, and says how many of the total are not among them.
func (s sentence) list(items []bot.Span, total int) sentence {
	for i, item := range items {
		if i > 0 {
			s = s.text(", ")
		}
		s = s.add(item)
	}
	if total > len(items) {
		return s.text(" and %d more", total-len(items))
	}
	return s
}

func text(s string) bot.Span { return bot.Span{Text: s} }

func plain(s string) bot.Line { return bot.Say(text(s)) }

func quoted(typed string) string { return fmt.Sprintf("“%.64s”", typed) }

func example(command string) bot.Line { return bot.Say(text("Try "), bot.Code(command), text(".")) }

func mentionOf(id string) bot.Span { return bot.Person(bot.User{ID: id}) }

func spansOf[T any](items []T, span func(T) bot.Span) []bot.Span {
	spans := make([]bot.Span, len(items))
	for i, item := range items {
		spans[i] = span(item)
	}
	return spans
}

func first[T any](items []T, n int) []T { return items[:min(len(items), n)] }

func nodeLink(inc *incident.Incident, link linker) bot.Span {
	return bot.Span{Text: inc.Node.Name, Bold: true, Link: link(inc.ID)}
}

func riskOf(op policy.Operation) string {
	if op.Risk == v1beta1.RiskLow {
		return "low risk"
	}
	return "disruptive"
}

// question answers a command that was not clear enough to act on.
func question(headline string, lines ...bot.Line) bot.Page {
	return bot.Page{Tone: bot.ToneAsk, Headline: headline, Sections: []bot.Section{{Lines: lines}}}
}

func unreadable(what string, err error) bot.Page {
	return bot.Page{Tone: bot.ToneFailed, Headline: what + " could not be read", Subline: plain(err.Error())}
}

// refused says why a change was not made, and who could make it. A node's rules can add approvers.
func (d *Desk) refused(what string, err error, ruleApprovers ...string) bot.Page {
	page := bot.Page{Tone: bot.ToneFailed, Headline: fmt.Sprintf("could not %s: %v", what, err)}
	approvers := slices.Compact(slices.Sorted(slices.Values(slices.Concat(d.Approvers, ruleApprovers))))
	switch {
	case errors.Is(err, approvals.ErrUnchecked):
		page.Subline = plain("Try again. If it lasts, the bot's log says what Slack answered.")
	case !errors.Is(err, approvals.ErrNotApprover):
	case len(approvers) == 0:
		page.Subline = plain("No approvers are set. Add Slack user ids or user group ids to --approvers, and restart the bot.")
	default:
		page.Subline = say(text("Ask one of the approvers: ")).list(spansOf(first(approvers, maxNamed), mentionOf), len(approvers)).text(".").Line
	}
	return page
}

func joined(words []string) string { return strings.Join(words, " ") }

func outsiderPage() bot.Page {
	return bot.Page{Tone: bot.ToneFailed, Headline: "people from another workspace cannot use this bot"}
}
