package commands

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/bot"
	"github.com/noderepair/noderepair/internal/incident"
	"github.com/noderepair/noderepair/internal/policy"
)

// maxHistory is how many incidents an answer reads, so that it is as quick with 100,000 on file.
const maxHistory = 25

func (d *Desk) history(c *call) bot.Page {
	if len(c.Args) > 0 || c.inThread() {
		if unclear := d.find(c, c.Args, toRead); unclear != nil {
			return *unclear
		}
	}
	past, err := d.Store.History(c.node.name, maxHistory+1)
	if err != nil {
		return unreadable("the history", err)
	}
	return historyPage(c.node, past, d.conditions(), d.link)
}

// historyPage takes the incidents of the node, or with the zero target of every node, newest first.
func historyPage(node target, past []incident.Incident, c conditions, link linker) bot.Page {
	more := len(past) > maxHistory
	past = slices.DeleteFunc(first(past, maxHistory), func(inc incident.Incident) bool { return !inc.Announced() })
	page := bot.Page{Headline: incident.Count(len(past), "incident"), Subline: cures(past), Sections: []bot.Section{{Lines: c.blindness()}}}
	switch {
	case more:
		page.Headline = "the latest " + page.Headline
	case len(past) == 0:
		page.Headline = "no incidents on file"
	}
	if node.name != "" {
		page.Headline = node.name + ": " + page.Headline
	}

	var lines []bot.Line
	for i := range past {
		lines = append(lines, pastLines(&past[i], node, link)...)
	}
	if more {
		lines = append(lines, bot.Say(bot.Code("noderepair audit"), text(" exports the older ones.")))
	}
	page.Sections = append(page.Sections, bot.Section{Lines: lines})
	return page
}

// cures says how often each operation has cured, of the times that it was tried on a fault and the result is known.
func cures(past []incident.Incident) bot.Line {
	tried, cured := map[string]int{}, map[string]int{}
	for _, inc := range past {
		for _, run := range inc.Runs {
			judged := run.Outcome != "" || run.Outlasted
			if judged && run.OnLadder() && run.Phase != v1beta1.PhaseCancelled && run.Problem != policy.KeyRequested {
				tried[run.Operation]++
			}
			if run.Outcome == v1beta1.OutcomeCured {
				cured[run.Operation]++
			}
		}
	}
	var scores []string
	for _, op := range slices.Sorted(maps.Keys(tried)) {
		scores = append(scores, fmt.Sprintf("%s cured %d of %d", op, cured[op], tried[op]))
	}
	if len(scores) == 0 {
		return bot.Line{}
	}
	return plain(strings.Join(scores, " · "))
}

func pastLines(inc *incident.Incident, node target, link linker) (lines []bot.Line) {
	told := map[string]bool{}
	for _, p := range inc.Problems {
		if p.State == incident.Watching {
			continue
		}
		tone, label := standing(&p)
		line := toned(tone, nodeLink(inc, link)).time(" · ", p.FirstSeen).text(" · %s · %s", p.Title, label)
		if p.State.Ended() && !p.ClearSince.IsZero() {
			line = line.text(" after %s", incident.Span(p.ClearSince.Sub(p.FirstSeen)))
		}
		if node.uid != "" && inc.Node.UID != node.uid {
			line = line.text(" · an earlier machine of this name")
		}
		lines = append(lines, line.Line)
		if tried := triedLine(inc, p.Key); tried != nil && !told[p.Key] {
			lines, told[p.Key] = append(lines, *tried), true
		}
	}
	return lines
}

// triedLine returns nil if no repair of the problem has begun.
func triedLine(inc *incident.Incident, problem string) *bot.Line {
	var tried []string
	for _, run := range inc.Runs {
		if run.Problem != problem || !run.OnLadder() {
			continue
		}
		notes := []string{resultOf(&run)}
		for _, who := range run.ApprovedBy {
			notes = append(notes, "approved by @"+who.Name)
		}
		tried = append(tried, fmt.Sprintf("%s (%s)", run.Operation, strings.Join(notes, ", ")))
	}
	if len(tried) == 0 {
		return nil
	}
	return new(plain("Tried: " + strings.Join(tried, ", then ") + "."))
}

func resultOf(run *incident.Run) string {
	switch {
	case !run.Phase.Finished():
		return "running"
	case run.Outcome == v1beta1.OutcomeCured:
		return "cured it"
	case run.Phase == v1beta1.PhaseFailed:
		return "failed"
	case run.Phase == v1beta1.PhaseCancelled:
		return "called off"
	case run.Phase == v1beta1.PhaseUnknown:
		return "result unknown"
	case run.Outlasted:
		return "did not help"
	}
	return "ran"
}
