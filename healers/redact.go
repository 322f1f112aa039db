package healers

import (
	"strings"

	"github.com/noderepair/noderepair/healers/internal/redact"
)

const (
	// keptStepBytes holds all that the wrapper passes on, though redacting may have made it longer.
	keptStepBytes = 2 * printedBytes
	// keptOutputBytes is the part of that which stands for the whole job.
	keptOutputBytes  = 2 << 10
	keptMessageBytes = 300

	cutMark = "…"
)

// Redact returns plain, valid text with the secrets taken out.
func Redact(text string) string { return redact.Text(text) }

// outputTail returns the redacted end of a step's output.
func outputTail(output string) string { return tail(Redact(output), keptStepBytes) }

// tail leaves alone a text that it has cut before.
func tail(text string, limit int) string {
	if len(strings.TrimPrefix(text, cutMark)) <= limit {
		return text
	}
	return cutMark + strings.ToValidUTF8(text[len(text)-limit:], "")
}

// oneLine returns the redacted start of a message, fit to stand inside a sentence.
func oneLine(message string) string { return head(flat(message), keptMessageBytes) }

// flat returns a text redacted and on one line.
func flat(text string) string { return strings.Join(strings.Fields(Redact(text)), " ") }

func head(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + cutMark
}
