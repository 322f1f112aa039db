package commands

import (
	"context"
	"fmt"
	"slices"

	"github.com/noderepair/noderepair/bot"
	"github.com/noderepair/noderepair/internal/engine"
	"github.com/noderepair/noderepair/internal/notify"
	"github.com/noderepair/noderepair/internal/policy"
	"github.com/noderepair/noderepair/internal/spelling"
)

func (d *Desk) heal(ctx context.Context, c *call) bot.Page {
	rules := d.Engine.Rules()
	operations := operationNames(rules)
	node, operation := readHeal(c.Args, operations)
	look, unclear := d.look(c, node, toChange)
	if unclear != nil && c.inThread() && operation == "" {
		// Under a card, a lone word that is no node is likelier a mistyped operation.
		operation = joined(node)
		look, unclear = d.look(c, nil, toChange)
	}
	switch {
	case unclear != nil:
		return *unclear
	case slices.Contains(operations, operation):
		return d.request(ctx, c, &look, operation)
	}
	return operationsPage(&look, rules, operation)
}

func operationNames(rules *policy.Rules) (names []string) {
	for _, op := range rules.Operations() {
		names = append(names, op.Name)
	}
	return names
}

// readHeal takes the node and the operation in either order. Either may be missing, or mistyped.
func readHeal(words, operations []string) (node []string, operation string) {
	words = slices.DeleteFunc(slices.Clone(words), func(word string) bool { return word == "on" || word == "with" })
	if len(words) == 0 {
		return nil, ""
	}
	last := len(words) - 1
	resembles := func(words []string) bool {
		_, ok := spelling.Typo(joined(words), operations)
		return ok
	}
	switch {
	case slices.Contains(operations, words[last]):
		return words[:last], words[last]
	case slices.Contains(operations, words[0]):
		return words[1:], words[0]
	case last > 0 && !resembles(words[1:]) && resembles(words[:last]):
		return words[last:], joined(words[:last])
	}
	return words[:1], joined(words[1:])
}

func (d *Desk) request(ctx context.Context, c *call, look *engine.Look, operation string) bot.Page {
	name := look.Node.Name
	if err := d.Engine.Heal(ctx, name, operation, c.person()); err != nil {
		return d.refused(fmt.Sprintf("request %s on %s", operation, name), err, look.Incident.Approvers()...)
	}
	card := text("Its card")
	if look.Incident.Active() {
		card.Link = d.link(look.Incident.ID)
	}
	return bot.Page{Tone: bot.ToneWorking, Headline: fmt.Sprintf("%s is requested for %s", operation, name),
		Subline:  bot.Say(text("It goes through the usual guards and approvals. "), card, text(" shows what happens next.")),
		Sections: []bot.Section{d.conditions().banner(), {Lines: restraints(look, d.Engine.Rules().Limits, d.Now())}}}
}

// operationsPage offers the operation that was meant, or else all of them. Nothing is requested on a guess.
func operationsPage(look *engine.Look, rules *policy.Rules, typed string) bot.Page {
	headline, suggested := "which repair for "+look.Node.Name+"?", suggestions(rules, look.Faults...)
	others := lowRiskFirst(slices.DeleteFunc(rules.Operations(), func(op policy.Operation) bool { return hasOperation(suggested, op.Name) }))
	if typed != "" {
		headline = "there is no operation " + quoted(typed)
	}
	if meant, ok := spelling.Meant(typed, operationNames(rules)); ok {
		only := slices.DeleteFunc(slices.Concat(suggested, others), func(op policy.Operation) bool { return op.Name != meant })
		return question(headline+". Did you mean "+meant+"?", offers(look, only)...)
	}
	page := bot.Page{Tone: bot.ToneAsk, Headline: headline, Sections: []bot.Section{
		{Heading: "Suggested", Lines: offers(look, suggested)}, {Lines: offers(look, others)}}}
	if len(suggested) > 0 {
		page.Sections[1].Heading = "Others"
	}
	return page
}

// lowRiskFirst keeps a reboot from lying under the thumb.
func lowRiskFirst(ops []policy.Operation) []policy.Operation {
	var low, disruptive []policy.Operation
	for _, op := range ops {
		if op.Disruptive() {
			disruptive = append(disruptive, op)
		} else {
			low = append(low, op)
		}
	}
	return append(low, disruptive...)
}

// suggestions returns the faults' ladders, whose risks are fitted to the node, and then what else diagnosis suggests.
func suggestions(rules *policy.Rules, faults ...policy.Fault) (ops []policy.Operation) {
	add := func(op policy.Operation) {
		if op.Name != "" && !hasOperation(ops, op.Name) {
			ops = append(ops, op)
		}
	}
	for _, fault := range faults {
		for _, step := range fault.Ladder {
			add(step.Operation)
		}
		for _, name := range fault.Healers {
			add(rules.Operation(name))
		}
	}
	return ops
}

func hasOperation(ops []policy.Operation, name string) bool {
	return slices.ContainsFunc(ops, func(op policy.Operation) bool { return op.Name == name })
}

func offers(look *engine.Look, ops []policy.Operation) (lines []bot.Line) {
	for _, op := range ops {
		line := bullet(bot.Code(op.Name)).text(": %s", op.Description).Line
		line.Buttons = []bot.Button{notify.HealButton(look.Node.Name, look.Node.UID, op.Name, fmt.Sprintf("%s (%s)", op.Name, riskOf(op)))}
		lines = append(lines, line)
	}
	return lines
}
