package healers

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/noderepair/noderepair/api/v1beta1"
)

const (
	// maxDescriptionBytes is what a card can show in one line of its plan.
	maxDescriptionBytes = 499
	// authorsBytes leaves most of that to what the step really runs.
	authorsBytes = 160
)

// describe tells an approver what a user's step runs, whatever its author says of it.
func describe(authors string, step v1beta1.Step) string {
	authors = head(flat(authors), authorsBytes)
	if authors != "" && !strings.HasSuffix(authors, ".") && !strings.HasSuffix(authors, cutMark) {
		authors += "."
	}
	runs := "Runs a user's script as root: " + commandLines(step.Script)
	if step.Action == v1beta1.ActionTemplate {
		runs = fmt.Sprintf("Runs the OOS template %s (%s) with: %s", step.Template, cmp.Or(step.TemplateVersion, "latest version"), flat(step.Parameters))
	}
	return head(strings.TrimSpace(authors+" "+runs), maxDescriptionBytes-len(cutMark))
}

// commandLines puts a script on one line, without its comments. It is redacted whole, since a secret can span lines.
func commandLines(script string) string {
	var commands []string
	for line := range strings.Lines(Redact(script)) {
		if words := strings.Fields(line); len(words) > 0 && !strings.HasPrefix(words[0], "#") {
			commands = append(commands, strings.Join(words, " "))
		}
	}
	return strings.Join(commands, "; ")
}
