package bot

import (
	"fmt"
	"time"
)

// Page is every message that is not a card: an answer, App Home, a storm, a digest or an announcement.
// Every string is plain text. A page of any length fits: it is cut at a line, and says how much is left out.
type Page struct {
	Tone Tone
	// Headline is the push notification. The cluster's name is put before it.
	Headline string
	Subline  Line
	Sections []Section
	// Mention holds the ids of the users and user groups to notify. Only a new message notifies.
	Mention []string
}

// Section is a part of a page. One without lines is not shown.
type Section struct {
	Heading string
	Lines   []Line
}

// Line is a line of a page.
type Line struct {
	// Tone starts the line with a symbol, which takes the place of a Bullet.
	Tone   Tone
	Bullet bool
	// Spans are joined as they are, so they hold their own spaces.
	Spans []Span
	// Code is shown under the line in a fixed font, with its spacing kept.
	Code    string
	Buttons []Button
}

// Span is a piece of a line: a person, a channel, a time, or else text.
type Span struct {
	Text       string
	Bold, Code bool
	// Link is an http or https address that Text leads to.
	Link string
	// At is shown in the reader's zone.
	At time.Time
	// User is shown as a mention, which in a new message notifies them. Their ID may be a user group's.
	User *User
	// Channel is the id of a channel, which is shown by its name.
	Channel string
}

// Text is a span of formatted text.
func Text(format string, args ...any) Span { return Span{Text: fmt.Sprintf(format, args...)} }

// Bold is a span in bold.
func Bold(text string) Span { return Span{Text: text, Bold: true} }

// Code is a span in a fixed font.
func Code(text string) Span { return Span{Text: text, Code: true} }

// Link is text that leads to an address. Without an address it is just the text.
func Link(text, url string) Span { return Span{Text: text, Link: url} }

// At is a span that shows a day and a time.
func At(t time.Time) Span { return Span{At: t} }

// Person is a span that shows a user or a user group.
func Person(user User) Span { return Span{User: &user} }

// Say is a line of spans.
func Say(spans ...Span) Line { return Line{Spans: spans} }

// Bullet is a line of spans in a list.
func Bullet(spans ...Span) Line { return Line{Bullet: true, Spans: spans} }
