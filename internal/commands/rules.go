package commands

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/bot"
	"github.com/noderepair/noderepair/internal/incident"
	"github.com/noderepair/noderepair/internal/policy"
)

// rulesPage gives only the ids of approvers if it is public, since a mention would wake them.
func rulesPage(rules *policy.Rules, c conditions, public bool) bot.Page {
	approver := mentionOf
	if public {
		approver = bot.Code
	}
	var listed, wrong []bot.Line
	for _, rule := range rules.List() {
		listed = append(listed, ruleLine(&rule, approver))
	}
	for _, mistake := range mistakes(rules) {
		wrong = append(wrong, toned(bot.ToneFailed, text(mistake)).Line)
	}
	page := bot.Page{
		Headline: incident.Count(len(listed), "rule"),
		Subline:  plain("The first that matches wins. A fault that none matches gets a card with suggestions."),
		Sections: []bot.Section{c.banner(), {Heading: "Mistakes", Lines: wrong}, {Heading: "Rules", Lines: listed}, {Heading: "Limits", Lines: limitLines(rules.Limits)}},
	}
	if len(wrong) > 0 {
		page.Headline += ", " + incident.Count(len(wrong), "mistake")
	}
	return page
}

func mistakes(rules *policy.Rules) (sentences []string) {
	for _, name := range slices.Sorted(maps.Keys(rules.Reports)) {
		for _, mistake := range rules.Reports[name].Mistakes {
			sentences = append(sentences, name+": "+mistake)
		}
	}
	return sentences
}

func ruleLine(rule *policy.RuleSummary, approver func(id string) bot.Span) bot.Line {
	line := bullet(bot.Bold(rule.Detector)).text("%s: %s ", switches(rule.Paused, rule.Observe), course(rule.Wait, rule.Ladder))
	if rule.Selector != "" {
		line = line.add(text("Only on "), bot.Code(rule.Selector), text(". "))
	}
	if rule.Channel != "" {
		line = line.add(text("Cards go to "), bot.Span{Channel: rule.Channel}, text(". "))
	}
	if len(rule.Approvers) > 0 {
		line = line.text("Approvers: ").list(spansOf(first(rule.Approvers, maxNamed), approver), len(rule.Approvers)).text(". ")
	}
	if rule.Name == v1beta1.DefaultRepairerName+"/"+rule.Detector {
		return line.Line // its name says nothing new
	}
	return line.add(bot.Code(rule.Name)).Line
}

func switches(paused, observe bool) string {
	switch {
	case paused:
		return " (paused)"
	case observe:
		return " (observe only)"
	}
	return ""
}

// course says what a rule does about its fault.
func course(wait time.Duration, ladder []policy.Step) string {
	when := "at once"
	if wait > 0 {
		when = "after " + spell(wait)
	}
	if len(ladder) == 0 {
		return when + ", tell a person and touch nothing."
	}
	return when + ", " + ladderText(ladder) + "."
}

func ladderText(ladder []policy.Step) string {
	steps := make([]string, len(ladder))
	for i, step := range ladder {
		steps[i] = step.Name + " (automatic)"
		if step.Approvals > 0 {
			steps[i] = fmt.Sprintf("%s (%s)", step.Name, incident.Count(step.Approvals, "approval"))
		}
	}
	return strings.Join(steps, ", then ")
}

func limitLines(l policy.Limits) []bot.Line {
	shares := slices.Compact([]string{l.MaxUnhealthy.String(), l.MaxUnhealthyPerZone.String(), l.MaxUnhealthyPerPool.String()})
	return []bot.Line{
		bot.Bullet(bot.Text("Repairs stop when too many nodes are sick (%s).", strings.Join(shares, ", "))),
		bot.Bullet(bot.Text("Disrupted at once: %d in a pool, %d of the control plane.", l.MaxDisrupted, l.MaxControlPlane)),
		bot.Bullet(bot.Text("Only so many of a pool are left cordoned (%s).", l.MaxParked)),
		bot.Bullet(bot.Text("Jobs: %d at once, %d an hour.", l.MaxJobs, l.MaxJobsPerHour)),
		bot.Bullet(bot.Text("Repairs in 24h: %d of one fault, %d of one node.", l.MaxAttempts, l.MaxAttemptsPerNode)),
	}
}
