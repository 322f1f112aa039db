package bot

import (
	"cmp"
	"net/url"
	"regexp"
	"strings"
	"unicode"
)

const (
	maxLine = 1500
	maxURL  = 1000
)

// markup draws a line without its buttons, and reports whether all of it is there.
func (l Line) markup() (text string, whole bool) {
	whole = true
	for _, span := range l.Spans {
		drawn, complete := span.markup()
		if len(text)+len(drawn) > maxLine {
			text, whole = text+"…", false
			break
		}
		text, whole = text+drawn, whole && complete
	}
	text = strings.TrimSpace(captioned(l.marker(), strings.TrimSpace(text)))
	if code := strings.Trim(l.Code, "\n"); strings.TrimSpace(code) != "" {
		text, whole = joinPresent("\n", text, fenced(code)), whole && len(escape(code)) <= maxFenced
	}
	return text, whole
}

func (l Line) marker() string {
	if l.Bullet {
		return cmp.Or(l.Tone.emoji(), "•")
	}
	return l.Tone.emoji()
}

func (s Span) markup() (text string, whole bool) {
	switch {
	case s.User != nil:
		return names(*s.User), true
	case s.Channel != "":
		return channelLink(s.Channel), true
	case !s.At.IsZero():
		return dateAndClock(s.At), true
	}
	before, words, after := padding(s.Text)
	if text = plain(words); text == "" {
		return before, true
	}
	switch {
	case linkable(s.Link):
		text = link(s.Link, text)
	case s.Code:
		text = code(words)
	}
	if s.Bold {
		text = bold(text)
	}
	return before + text + after, len(inert(words)) <= maxSentence
}

var linkableChannel = regexp.MustCompile(`^[CG][A-Z0-9]{1,24}$`)

// channelLink shows anything but a channel's id as text.
func channelLink(id string) string {
	if !linkableChannel.MatchString(id) {
		return plainWithin(id, maxName)
	}
	return "<#" + id + ">"
}

// padding parts text from the spaces around it, since Slack takes no emphasis that has them inside.
func padding(text string) (before, words, after string) {
	if strings.TrimLeftFunc(text, unicode.IsSpace) != text {
		before = " "
	}
	if strings.TrimRightFunc(text, unicode.IsSpace) != text {
		after = " "
	}
	return before, oneLine(text), after
}

// linkable keeps out what Slack would refuse, and an address such as !channel, which is a mention.
func linkable(address string) bool {
	u, err := url.Parse(address)
	return err == nil && (u.Scheme == "https" || u.Scheme == "http") && u.Host != "" &&
		len(address) <= maxURL && !strings.ContainsAny(address, "<>| ")
}

// transcript is the whole page, for a text file.
func (p Page) transcript(cluster string) string {
	lines := []string{joinPresent("\n", oneLine(cluster+": "+p.Headline), p.Subline.transcript())}
	for _, section := range p.Sections {
		if len(section.Lines) > 0 {
			lines = append(lines, strings.TrimSuffix("\n"+oneLine(section.Heading), "\n"))
		}
		for _, line := range section.Lines {
			lines = append(lines, line.transcript())
		}
	}
	return strings.Join(lines, "\n") + "\n"
}

func (l Line) transcript() string {
	var words strings.Builder
	for _, span := range l.Spans {
		words.WriteString(span.transcript())
	}
	text := oneLine(l.marker() + " " + words.String())
	if code := strings.Trim(l.Code, "\n"); code != "" {
		const indent = "    "
		text = joinPresent("\n", text, indent+strings.ReplaceAll(code, "\n", "\n"+indent))
	}
	return text
}

func (s Span) transcript() string {
	switch {
	case s.User != nil:
		return cmp.Or(s.User.Name, s.User.ID, "someone")
	case s.Channel != "":
		return s.Channel
	case !s.At.IsZero():
		return s.At.UTC().Format(utcDateAndClock)
	case linkable(s.Link):
		before, words, after := padding(s.Text)
		return before + words + " (" + s.Link + ")" + after
	}
	return s.Text
}
