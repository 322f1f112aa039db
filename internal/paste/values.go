package paste

import (
	"encoding/json"
	"regexp"
	"strings"
)

var (
	blockScalar     = regexp.MustCompile(`^[|>][-+0-9]*$`)
	trailingComment = regexp.MustCompile(` +#(?: .*)?$`)
)

// continueMessage reports whether the line is the next of a folded or wrapped message.
func (r *reader) continueMessage(indent int, text string) bool {
	b := &r.block
	if !b.inMessage || text == separator {
		return false
	}
	deeper := indent > b.messageIndent
	key, _, isField := cutKey(text)
	switch {
	case deeper && (isOpenQuote(b.message) || !isField || !isKnownKey(key)):
	case isField && (isKnownKey(key) || indent > 1 && indent == b.messageIndent), isClosedQuote(b.message), len(b.message) > maxMessage:
		return false
	case startsWith(logLine, text), startsWith(prompt, text), startsWith(command, text), startsWith(jsonLine, text), rowKindOf(squeeze(text)) >= nodeRow:
		return false
	}
	switch {
	case b.message == "" || blockScalar.MatchString(b.message):
		b.message = text
	case len(b.message) > maxMessage:
	case deeper:
		b.message += " " + text
	default:
		b.message = rejoin(b.message, text)
	}
	return true
}

func (r *reader) endMessage() {
	if b := &r.block; b.inMessage {
		b.inMessage = false
		r.setRecord("message", squeeze(scalar(b.message)))
	}
}

func isQuote(c byte) bool { return c == '"' || c == '\'' }

func isOpenQuote(value string) bool {
	return value != "" && isQuote(value[0]) && !isClosedQuote(value)
}

func isClosedQuote(value string) bool {
	return len(value) > 1 && isQuote(value[0]) && value[len(value)-1] == value[0]
}

// scalar returns a YAML value without its quotes or comment.
func scalar(value string) string {
	if value == "" || value[0] == '#' {
		return ""
	}
	if isQuote(value[0]) {
		if content, rest, _ := cutQuoted(value); rest == "" || rest == "," || strings.HasPrefix(strings.TrimSpace(rest), "#") {
			return content
		}
	}
	if strings.Contains(value, "#") {
		return trailingComment.ReplaceAllString(value, "")
	}
	return value
}

var unescape = strings.NewReplacer(`\"`, `"`, `\\`, `\`, `\n`, " ", `\t`, " ", `\ `, " ", `\'`, "'")

// cutQuoted splits text after the string that it starts with, or at its end if the string was cut.
func cutQuoted(text string) (content, rest string, closed bool) {
	quote := text[0]
	for i := 1; i < len(text); i++ {
		switch {
		case text[i] == '\\' && quote == '"', quote == '\'' && strings.HasPrefix(text[i:], "''"):
			i++
		case text[i] == quote:
			return unquote(text[1:i], quote), text[i+1:], true
		}
	}
	return unquote(text[1:], quote), "", false
}

func unquote(content string, quote byte) string {
	if quote == '\'' {
		return strings.ReplaceAll(content, "''", "'")
	}
	if !strings.Contains(content, `\`) {
		return content
	}
	var decoded string
	if err := json.Unmarshal([]byte(`"`+content+`"`), &decoded); err != nil {
		// YAML has more escapes than JSON, and a cut can fall inside one.
		return unescape.Replace(strings.ReplaceAll(content, `\ \ `, " "))
	}
	return decoded
}
