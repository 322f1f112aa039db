package commands

import (
	"github.com/noderepair/noderepair/bot"
	"github.com/noderepair/noderepair/internal/incident"
)

// rowLines gives a line to each node, or to each group of like ones. Only the links that are shown are looked up.
func (f *fleet) rowLines(rows []row, limit int, link linker) (lines []bot.Line) {
	if f.inFull {
		for i := range rows {
			lines = append(lines, groupLine(rows[i:i+1], link))
		}
		return lines
	}
	left := len(rows)
	for _, group := range first(grouped(rows), limit) {
		lines, left = append(lines, groupLine(group, link)), left-len(group)
	}
	if left > 0 {
		return append(lines, andMore(left))
	}
	if len(lines) < len(rows) {
		return append(lines, bot.Say(bot.Code("status all"), text(" lists each node.")))
	}
	return lines
}

// cut keeps the first n lines, and says how many follow.
func (f *fleet) cut(lines []bot.Line, n int) []bot.Line {
	if f.inFull || len(lines) <= n {
		return lines
	}
	return append(lines[:n:n], andMore(len(lines)-n))
}

func andMore(n int) bot.Line {
	return bot.Say(bot.Text("And %d more, which ", n), bot.Code("status all"), text(" lists."))
}

// grouped keeps the order in which each cause and state first comes.
func grouped(rows []row) (groups [][]row) {
	type likeness struct {
		cause, reason string
		state         incident.State
	}
	of := func(r row) likeness { return likeness{r.lead.Key, r.lead.Wait.Reason, r.lead.State} }
	alike := map[likeness][]row{}
	for _, r := range rows {
		alike[of(r)] = append(alike[of(r)], r)
	}
	for _, r := range rows {
		if group := alike[of(r)]; len(group) <= groupAbove {
			groups = append(groups, []row{r})
		} else if group[0].Incident == r.Incident {
			groups = append(groups, group)
		}
	}
	return groups
}

func groupLine(group []row, link linker) bot.Line {
	lead := &group[0].lead
	tone, label := standing(lead)
	if len(group) == 1 {
		return toned(tone, nodeLink(group[0].Incident, link)).text(" · %s · %s", lead.Title, label).time(" · since ", lead.FirstSeen).Line
	}
	named := groupAbove
	if group[0].needsPerson() {
		named = maxNamed // each link is the way to a card that waits
	}
	nodes := spansOf(first(group, named), func(r row) bot.Span { return bot.Link(r.Node.Name, link(r.ID)) })
	return toned(tone, bot.Bold(incident.Count(len(group), "node"))).text(" · %s · %s: ", lead.Title, label).list(nodes, len(group)).Line
}
