package bot

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/slack-go/slack"
)

const (
	maxAttempts  = 4
	maxResult    = 300
	maxOperation = 253
	maxPhrase    = 100
	maxCostLines = 10

	// A line of this many characters takes two or three on a phone.
	briefWidth = 80
	briefLines = 2
)

// problemView is a problem as one card shows it.
type problemView struct {
	Problem
	room  room
	since time.Time
	// asks is set where a person has a decision to make, which the evidence must not push off the screen.
	asks bool
}

func (p problemView) blocks() []slack.Block {
	return slices.Concat(
		present(section, joinPresent("\n", captioned("*Cause:*", p.say(p.Cause)), p.say(p.Context), p.say(p.Memory), p.evidence()), p.tried()),
		present(unfolded, p.plan(), p.cost(), joinPresent("\n", p.waiting(), p.status()),
			joinPresent("\n", captioned("*What you can do:*", p.say(p.Advice)), captioned("⚠️", p.say(p.Warning)))),
		buttonRows(p.Buttons, p.room),
	)
}

func (p problemView) say(text string) string { return plainWithin(text, p.room.sentence) }

func (p problemView) evidence() string {
	if len(p.Evidence) == 0 || !p.room.evidence {
		return ""
	}
	if !p.asks {
		return fenced(strings.Join(p.Evidence, "\n"))
	}
	shown, _ := firstOf(p.Evidence, briefLines)
	lines := make([]string, len(shown))
	for i, line := range shown {
		lines[i] = clip(oneLine(line), briefWidth)
	}
	return fenced(strings.Join(lines, "\n"))
}

func (p problemView) tried() string {
	// Without a next step, the last repair may still be running or may be the cure.
	caption := "*Repairs:*"
	if p.Next != nil {
		caption = "*Tried:*"
	}
	switch {
	case len(p.Tried) == 0:
		return ""
	case !p.room.attempts:
		return fmt.Sprintf("%s %d, in the thread.", caption, len(p.Tried))
	case len(p.Tried) == 1:
		return caption + " " + p.attempt(p.Tried[0])
	}
	lines := []string{caption}
	earlier := max(len(p.Tried)-maxAttempts, 0)
	if earlier > 0 {
		lines = append(lines, fmt.Sprintf("• %d earlier, in the thread", earlier))
	}
	for _, attempt := range p.Tried[earlier:] {
		lines = append(lines, "• "+p.attempt(attempt))
	}
	return strings.Join(lines, "\n")
}

func (p problemView) attempt(a Attempt) string {
	who := cmp.Or(captioned("approved by", names(a.ApprovedBy...)), captioned("requested by", names(a.RequestedBy...)), "automatic")
	what := fmt.Sprintf("%s (%s, %s)", codeWithin(a.Operation, maxPhrase), who, clockNear(a.At, p.since))
	return joinPresent(": ", what, plainWithin(a.Result, maxResult))
}

func (p problemView) plan() string {
	if p.Next == nil {
		return ""
	}
	plan := fmt.Sprintf("*Plan:* %s (%s). %s",
		codeWithin(p.Next.Operation, maxOperation), plainWithin(p.Next.Risk, maxPhrase), plainWithin(p.Next.Description, p.room.plan))
	if p.Next.Then != "" {
		plan += " If that does not help, " + codeWithin(p.Next.Then, maxOperation) + " follows by itself."
	}
	return plan
}

func (p problemView) cost() string {
	if p.Cost == nil {
		return ""
	}
	shown, hidden := firstOf(p.Cost.Lines, maxCostLines)
	lines := []string{p.Cost.caption()}
	for _, line := range shown {
		lines = append(lines, captioned("•", plainWithin(line, p.room.costLine)))
	}
	if hidden > 0 {
		lines = append(lines, fmt.Sprintf("• And %d more.", hidden))
	}
	return joinPresent("\n", lines...)
}

func (c *Cost) caption() string {
	title := strings.TrimRight(plainWithin(c.Title, maxPhrase), ".: ")
	switch {
	case title == "":
		return ""
	case len(c.Lines) == 0:
		return "*" + title + ".*"
	}
	return "*" + title + ":*"
}

func (p problemView) waiting() string {
	if p.Cost == nil {
		return ""
	}
	return captioned("*If you wait:*", p.say(p.Cost.Waiting))
}

func (p problemView) status() string {
	var checked, window string
	if !p.CheckedAt.IsZero() {
		checked = "Checked " + clockNear(p.CheckedAt, p.since) + ", and again before acting."
	}
	if !p.NextWindow.IsZero() {
		window = "The next window opens " + dateAndClock(p.NextWindow) + "."
	}
	return joinPresent(" ",
		signed("Approved", p.ApprovedBy), signed("Approved for the next window", p.ApprovedLater), p.denial(),
		p.state(), window, checked)
}

func signed(what string, users []User) string {
	if len(users) == 0 {
		return ""
	}
	return what + " by " + names(users...) + "."
}

func (p problemView) denial() string {
	if p.DeniedBy == nil {
		return ""
	}
	denial := cmp.Or(plainWithin(p.DeniedVerb, maxName), "Denied") + " by " + names(*p.DeniedBy)
	if reason := p.say(p.Reason); reason != "" {
		return denial + ": “" + reason + "”"
	}
	return denial + "."
}

func (p problemView) state() string {
	if p.Until.IsZero() {
		return p.say(p.Status)
	}
	word := cmp.Or(plainWithin(p.UntilWord, maxName), "until")
	return joinPresent(", ", strings.TrimSuffix(p.say(p.Status), "."), word+" "+clockNear(p.Until, p.since)+".")
}
