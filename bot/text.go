package bot

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"
)

// Slack's limits. It does not say what it counts, so bytes are counted, which is the most.
const (
	maxText     = 3000
	maxSentence = 600
	maxFenced   = 1200
)

var entities = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

// escape keeps text from mentioning anyone, making a link or ending a code span.
func escape(text string) string {
	return entities.Replace(strings.ReplaceAll(replaceHidden(text, -1), "`", "'"))
}

// replaceHidden replaces the characters that cannot be seen or that reorder their neighbours. With -1 it drops them.
func replaceHidden(text string, with rune) string {
	return strings.Map(func(r rune) rune {
		if r != '\n' && r != '\t' && unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) {
			return with
		}
		return r
	}, text)
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

// Slack has no escape for emphasis, so a marker that could open it becomes a look-alike.
var (
	opener     = regexp.MustCompile(`(^|[^\pL\pN])[*_~]+`)
	lookAlikes = strings.NewReplacer("*", "∗", "_", "＿", "~", "∼")
)

// inert makes one line without markup, so that a node cannot add a line of its own to a card.
func inert(text string) string {
	return escape(opener.ReplaceAllStringFunc(oneLine(text), lookAlikes.Replace))
}

func plain(text string) string { return plainWithin(text, maxSentence) }

// plainWithin clips first, so that no time goes on text that cannot be shown.
func plainWithin(text string, limit int) string {
	return fit(inert(clip(oneLine(text), limit+1)), limit)
}

func code(text string) string { return codeWithin(text, maxSentence) }

func codeWithin(text string, limit int) string { return "`" + fit(escape(oneLine(text)), limit) + "`" }

func fenced(text string) string { return fence(fit(escape(text), maxFenced)) }

func fence(escaped string) string { return "```\n" + escaped + "\n```" }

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
	return wholePrefix(text, limit-len("…")) + "…"
}

func wholePrefix(text string, size int) string {
	text = strings.ToValidUTF8(text[:size], "")
	for _, pair := range []string{"&;", "<>"} {
		if open := strings.LastIndexByte(text, pair[0]); open > strings.LastIndexByte(text, pair[1]) {
			text = text[:open]
		}
	}
	return text
}

// clip cuts text that is not yet escaped to a number of characters.
func clip(text string, limit int) string {
	if runes := []rune(text); len(runes) > limit {
		return string(runes[:limit-1]) + "…"
	}
	return text
}

// joinPresent joins the parts that are not empty.
func joinPresent(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), separator)
}

// captioned is empty if text is.
func captioned(caption, text string) string {
	if text == "" {
		return ""
	}
	return caption + " " + text
}

func firstOf[T any](list []T, limit int) (shown []T, hidden int) {
	n := min(len(list), limit)
	return list[:n], len(list) - n
}

// clock shows a time in the reader's own zone.
func clock(t time.Time) string {
	return fmt.Sprintf("<!date^%d^{time}|%s>", t.Unix(), t.UTC().Format("15:04 UTC"))
}

const utcDateAndClock = "Jan 2 15:04 UTC"

func dateAndClock(t time.Time) string {
	return fmt.Sprintf("<!date^%d^{date_short_pretty} {time}|%s>", t.Unix(), t.UTC().Format(utcDateAndClock))
}

// clockNear adds the date where the hour alone would mislead.
func clockNear(t, reference time.Time) string {
	if t.Sub(reference).Abs() > 12*time.Hour {
		return dateAndClock(t)
	}
	return clock(t)
}

func link(url, escaped string) string { return "<" + escape(url) + "|" + escaped + ">" }

// bold is empty if text is.
func bold(text string) string {
	if text = strings.TrimSpace(text); text == "" {
		return ""
	}
	return "*" + text + "*"
}
