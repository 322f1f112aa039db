package commands

import (
	"fmt"
	"strings"

	"github.com/noderepair/noderepair/bot"
	"github.com/noderepair/noderepair/internal/engine"
	"github.com/noderepair/noderepair/internal/policy"
)

func (d *Desk) diagnose(c *call) bot.Page {
	look, unclear := d.look(c, c.Args, toRead)
	if unclear != nil {
		return *unclear
	}
	return diagnosisPage(&look, d.Engine.Rules(), d.conditions())
}

func diagnosisPage(look *engine.Look, rules *policy.Rules, c conditions) bot.Page {
	name := look.Node.Name
	page := bot.Page{Tone: bot.ToneAlarm, Subline: whereabouts(look, c.now).Line, Sections: []bot.Section{c.banner()}}
	switch len(look.Faults) {
	case 0:
		page.Tone, page.Headline = bot.ToneWell, name+" is healthy: no findings"
		page.Sections = append(page.Sections, bot.Section{Lines: []bot.Line{
			bot.Say(text("Its conditions and recent events show no fault. To repair it anyway: "), bot.Code("heal "+name))}})
	case 1:
		page.Headline = name + ": " + look.Faults[0].Title
	default:
		page.Headline = fmt.Sprintf("%s: %s, and %d more", name, look.Faults[0].Title, len(look.Faults)-1)
	}
	for _, fault := range look.Faults {
		page.Sections = append(page.Sections, findingSection(look, rules, &fault))
	}
	page.Sections = append(page.Sections, bot.Section{Lines: restraints(look, rules.Limits, c.now)})
	return page
}

func findingSection(look *engine.Look, rules *policy.Rules, fault *policy.Fault) bot.Section {
	cause := say(bot.Code(fault.Key)).text(": %s", fault.Summary)
	cause.Code = strings.Join(fault.Evidence, "\n")
	lines := []bot.Line{cause.Line}
	if ops := suggestions(rules, *fault); len(ops) > 0 {
		lines = append(append(lines, plain("Repairs, in the order to try:")), offers(look, ops)...)
	} else {
		lines = append(lines, plain("No repair is suggested."))
	}
	if len(fault.Futile) > 0 {
		lines = append(lines, plain("Cannot help this time: "+strings.Join(fault.Futile, ", ")+"."))
	}
	if fault.Advice != "" {
		lines = append(lines, plain("By hand: "+fault.Advice))
	}
	if len(look.Faults) == 1 {
		return bot.Section{Lines: lines} // the headline has its title
	}
	return bot.Section{Heading: fault.Title, Lines: lines}
}
