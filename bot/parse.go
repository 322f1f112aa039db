package bot

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
)

// MaxCommandLength is the most characters that a command may have, as Slack delivers it.
const MaxCommandLength = 1000

// Command is what a person typed after the slash command, or after a mention of the bot.
type Command struct {
	// Verb is one of status, why, diagnose, heal, history, pause, resume, snooze, unsnooze, rules,
	// digest and help. The bot answers help itself.
	Verb string
	// Args are the words after the verb, in lower case and without quotes.
	Args []string
	// Raw is the whole command on one line, with its case kept and Slack's markup undone.
	Raw              string
	UserID, UserName string
	// Outsider is set unless the user is known to belong to the bot's own workspace. The bot
	// has refused them, so the handler is called only to put that on record, and its page is dropped.
	Outsider bool
	// ThreadTS is set for a mention in a thread.
	Channel, ThreadTS string
	// Mention is set if the answer goes to a thread, where the whole channel can read it.
	Mention bool
}

// Rest returns the free text after the verb and the first skip Args, with its case kept.
func (c Command) Rest(skip int) string {
	_, rest := firstWords(c.Raw, 1+skip)
	return unquoteAll(rest)
}

// ParseCommand reads typed text into Verb, Args and Raw. No text at all is a call for help.
// The error is fit to show to whoever typed it.
func ParseCommand(text string) (Command, error) {
	if utf8.RuneCountInString(text) > MaxCommandLength {
		return Command{}, &typo{fmt.Sprintf("That is too long. A command has at most %d characters.", MaxCommandLength), ""}
	}
	raw := unquoteAll(undamage(text))
	words, _ := firstWords(raw, len(raw))
	if len(words) == 0 {
		return Command{Verb: helpVerb}, nil
	}
	verb := strings.Trim(words[0], "-")
	if !slices.ContainsFunc(usages, func(u usage) bool { return u.verb == verb }) {
		return Command{}, &typo{fmt.Sprintf("There is no command “%s”.", clip(words[0], maxName)), nearestVerb(verb)}
	}
	return Command{Verb: verb, Args: words[1:], Raw: raw}, nil
}

// typo is text that is no command.
type typo struct {
	complaint string
	// meant is the verb that it is close to, if any.
	meant string
}

func (t *typo) Error() string {
	if t.meant == "" {
		return t.complaint
	}
	return t.complaint + " Did you mean " + t.meant + "?"
}

var (
	// wrapped is a link, a user or a channel as Slack sends it: <target> or <target|label>.
	wrapped  = regexp.MustCompile(`<((?:[a-z]+:|[@#!])[^<>|\s]*)(?:\|([^<>]*))?>`)
	decoder  = strings.NewReplacer("&lt;", "<", "&gt;", ">", "&amp;", "&")
	keyboard = strings.NewReplacer("“", `"`, "”", `"`, "„", `"`, "‘", "'", "’", "'", "`", "", "‐", "-", "‑", "-", "–", "-")
	// smartDash is what a phone makes of two hyphens. One between spaces is punctuation.
	smartDash = regexp.MustCompile(`—(\S)`)
)

// undamage undoes what Slack, keyboards and pasting do to text.
func undamage(text string) string {
	text = decoder.Replace(wrapped.ReplaceAllStringFunc(text, unwrap))
	visible := strings.Map(func(r rune) rune {
		if !unicode.IsSpace(r) && unicode.In(r, unicode.Cc, unicode.Cf) {
			return -1
		}
		return r
	}, text)
	return smartDash.ReplaceAllString(oneLine(keyboard.Replace(visible)), "--$1")
}

// unwrap returns what was typed, as far as Slack has kept it.
func unwrap(token string) string {
	match := wrapped.FindStringSubmatch(token)
	switch target, shown := match[1], match[2]; {
	case shown != "" && strings.ContainsAny(target[:1], "@#"):
		return target[:1] + shown
	case shown != "":
		return shown
	case target[0] == '!':
		return "@" + target[1:]
	default:
		return strings.TrimPrefix(target, "http://")
	}
}

// firstWords returns up to n words, bare and in lower case, and the text after them.
func firstWords(line string, n int) (words []string, rest string) {
	for rest = line; rest != "" && len(words) < n; {
		var word string
		word, rest, _ = strings.Cut(rest, " ")
		// Emphasis comes along with a name that is copied from a card, and punctuation with a sentence.
		if word = strings.Trim(word, `"'*_~.,:;?!`); word != "" {
			words = append(words, strings.ToLower(word))
		}
	}
	return words, rest
}

// unquoteAll drops a pair of quotes around the whole text.
func unquoteAll(text string) string {
	for _, quote := range []string{`"`, "'"} {
		if strings.Count(text, quote) == 2 && strings.HasPrefix(text, quote) && strings.HasSuffix(text, quote) {
			return strings.TrimSpace(text[1 : len(text)-1])
		}
	}
	return text
}

// nearestVerb returns the verb that word begins, or else one that is a slip or two away.
func nearestVerb(word string) (verb string) {
	const shortestPrefix, mostSlips = 3, 2
	best := min(mostSlips, utf8.RuneCountInString(word)-1) + 1
	for _, u := range usages {
		if len(word) >= shortestPrefix && strings.HasPrefix(u.verb, word) {
			return u.verb
		}
		if distance := levenshtein.ComputeDistance(word, u.verb); distance < best {
			verb, best = u.verb, distance
		}
	}
	return verb
}
