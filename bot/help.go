package bot

import (
	"errors"
	"slices"
	"strings"
)

const (
	helpVerb  = "help"
	pauseVerb = "pause"
)

// usage is a verb as help shows it.
type usage struct {
	verb, args, does string
	// changes is set if it needs an approver.
	changes bool
}

var usages = []usage{
	{verb: "status", args: "[NODE]", does: "the fleet and what needs a person, or one node"},
	{verb: "status", args: "all", does: "the fleet, with a line for each sick node"},
	{verb: "why", args: "NODE", does: "what happens next, or why nothing does"},
	{verb: "diagnose", args: "NODE", does: "what is wrong now, and repairs to pick from"},
	{verb: "history", args: "[NODE]", does: "past incidents, and what worked"},
	{verb: "rules", does: "the rules in force"},
	{verb: "digest", does: "the digest as it stands"},
	{verb: helpVerb, does: "this list"},
	{verb: "heal", args: "NODE OPERATION", does: "ask for a repair, with the usual guards and approvals", changes: true},
	{verb: pauseVerb, args: "[DURATION] [REASON]", does: "the emergency stop", changes: true},
	{verb: "resume", does: "end the pause", changes: true},
	{verb: "snooze", args: "NODE DURATION", does: "leave a node alone for a while", changes: true},
	{verb: "unsnooze", args: "NODE", does: "end the snooze", changes: true},
}

func (u usage) line(command string) Line {
	return Bullet(Code(strings.TrimSpace(command+" "+u.verb+" "+u.args)), Text(": %s", u.does))
}

func helpPage(command string) Page {
	reading, changing := Section{Heading: "For everyone"}, Section{Heading: "For approvers"}
	for _, u := range usages {
		if u.changes {
			changing.Lines = append(changing.Lines, u.line(command))
		} else {
			reading.Lines = append(reading.Lines, u.line(command))
		}
	}
	return Page{
		Headline: "what you can ask",
		Subline:  Say(Text("The bot posts a card for each sick node, runs low-risk repairs by rule, and asks before disruptive ones.")),
		Sections: []Section{reading, changing, {Lines: []Line{
			Say(Text("NODE is a name, a unique part of one, an IP or an instance id. DURATION is like "), Code("30m"), Text(" or "), Code("2h"), Text(".")),
			Say(Text("In a thread, mention the bot with the same words. Under a card, leave NODE out.")),
		}}},
	}
}

// typoPage shows the verb that was meant, or else all of them.
func typoPage(command string, err error) Page {
	page := helpPage(command)
	page.Tone, page.Headline, page.Subline = ToneAsk, err.Error(), Line{}
	slip, _ := errors.AsType[*typo](err)
	if i := slices.IndexFunc(usages, func(u usage) bool { return slip != nil && u.verb == slip.meant }); i >= 0 {
		page.Sections = []Section{{Lines: []Line{usages[i].line(command), usage{verb: helpVerb, does: "all commands"}.line(command)}}}
	}
	return page
}
