package bot

import (
	"fmt"
	"regexp"
	"strings"
	"time"
	"unicode"

	"github.com/slack-go/slack"
)

// Slack's limits. It does not say what it counts, so bytes are counted, which is the most.
const (
	maxText     = 3000
	maxSentence = 600
	maxFenced   = 1200
)

var entities = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "`", "'")

// escape keeps text from mentioning anyone, making a link or ending a code span.
func escape(text string) string {
	return entities.Replace(strings.Map(func(r rune) rune {
		if r != '\n' && r != '\t' && unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) {
			return -1
		}
		return r
	}, text))
}

// Slack has no escape for emphasis, so a marker that could open it becomes a look-alike.
var (
	opener     = regexp.MustCompile(`(^|[^\pL\pN])[*_~]+`)
	lookAlikes = strings.NewReplacer("*", "∗", "_", "＿", "~", "∼")
)

// plain makes one line of inert text, so that a node cannot add a line of its own to a card.
func plain(text string) string {
	line := opener.ReplaceAllStringFunc(strings.Join(strings.Fields(text), " "), lookAlikes.Replace)
	return fit(escape(line), maxSentence)
}

func code(text string) string {
	return "`" + fit(escape(strings.Join(strings.Fields(text), " ")), maxSentence) + "`"
}

func fenced(text string) string {
	return "```\n" + fit(escape(text), maxFenced) + "\n```"
}

// fencedTail keeps the last lines, which is where a script says how it went.
func fencedTail(text string) string {
	lines := strings.Split(strings.TrimSpace(text), "\n")
	first, size := len(lines)-1, len(escape(lines[len(lines)-1]))
	for first > 0 && size+len(escape(lines[first-1]))+len("\n…\n") <= maxFenced {
		first--
		size += len(escape(lines[first])) + 1
	}
	if first > 0 && size+len("…\n") <= maxFenced {
		return fenced("…\n" + strings.Join(lines[first:], "\n"))
	}
	return fenced(strings.Join(lines[first:], "\n"))
}

// fit cuts escaped text to a size in bytes, never inside a character, an entity or a <token>.
func fit(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	text = strings.ToValidUTF8(text[:limit-len("…")], "")
	for _, pair := range []string{"&;", "<>"} {
		if open := strings.LastIndexByte(text, pair[0]); open > strings.LastIndexByte(text, pair[1]) {
			text = text[:open]
		}
	}
	return text + "…"
}

// clip cuts text that is not yet escaped to a number of characters.
func clip(text string, limit int) string {
	if runes := []rune(text); len(runes) > limit {
		return string(runes[:limit-1]) + "…"
	}
	return text
}

func firstOf[T any](list []T, limit int) (shown []T, hidden int) {
	n := min(len(list), limit)
	return list[:n], len(list) - n
}

// clock shows a time in the reader's own zone.
func clock(t time.Time) string {
	return fmt.Sprintf("<!date^%d^{time}|%s>", t.Unix(), t.UTC().Format("15:04 UTC"))
}

func dateAndClock(t time.Time) string {
	return fmt.Sprintf("<!date^%d^{date_short_pretty} {time}|%s>", t.Unix(), t.UTC().Format("Jan 2 15:04 UTC"))
}

func link(url, label string) string { return "<" + escape(url) + "|" + escape(label) + ">" }

func mentions(userIDs []string, separator string) string {
	tokens := make([]string, len(userIDs))
	for i, id := range userIDs {
		tokens[i] = "<@" + escape(id) + ">"
	}
	return strings.Join(tokens, separator)
}

// markdown is verbatim, or Slack would make bare @here and host names live.
func markdown(text string) *slack.TextBlockObject {
	return slack.NewTextBlockObject(slack.MarkdownType, fit(text, maxText), false, true)
}

func label(text string) *slack.TextBlockObject {
	return slack.NewTextBlockObject(slack.PlainTextType, text, false, false)
}

func section(text string) slack.Block { return slack.NewSectionBlock(markdown(text), nil, nil) }

func note(text string) slack.Block { return slack.NewContextBlock("", markdown(text)) }
