package main

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/internal/paste"
	"github.com/noderepair/noderepair/internal/policy"
	"github.com/noderepair/noderepair/internal/rulefile"
)

// rulesReport is the answer of `noderepair rules check`.
type rulesReport struct {
	Valid    bool               `json:"valid"`
	Problems []rulefile.Problem `json:"problems"`
	Nodes    []nodePreview      `json:"nodes,omitempty"`

	summary string
}

// nodePreview is what the rules would do to one node.
type nodePreview struct {
	Name   string         `json:"name"`
	Faults []faultPreview `json:"faults"`
	// Unjudged names the rules whose nodeSelector would matter, where the paste has no labels.
	Unjudged []string `json:"unjudgedRules,omitempty"`
}

type faultPreview struct {
	Fault string `json:"fault"`
	Title string `json:"title"`
	// Rule is empty if none matches.
	Rule        string        `json:"rule"`
	WaitSeconds float64       `json:"waitSeconds"`
	Paused      bool          `json:"paused"`
	Observe     bool          `json:"observe"`
	Ladder      []stepPreview `json:"ladder"`
	// Futile names the operations that cannot help this time.
	Futile []string `json:"futile,omitempty"`

	wait time.Duration
}

type stepPreview struct {
	Operation string       `json:"operation"`
	Risk      v1beta1.Risk `json:"risk"`
	Approvals int          `json:"approvals"`
}

func newRulesReport(result *rulefile.Result, nodes []paste.Node) *rulesReport {
	mistakes := result.Count(rulefile.Mistake)
	report := &rulesReport{Valid: mistakes == 0, Problems: result.Problems, summary: fmt.Sprintf("Checked %s and %s: %s, %s.",
		counted(result.Repairers, "NodeRepairer"), counted(result.Operations, "NodeOperation"),
		counted(mistakes, "mistake"), counted(result.Count(rulefile.Warning), "warning"))}
	// The check reads past mistakes by guessing, so a preview may not be the bot's.
	if !report.Valid && len(nodes) > 0 {
		report.summary += " What follows skips each mistake or guesses what was meant, so it may change once they are corrected."
	}
	for _, node := range nodes {
		report.Nodes = append(report.Nodes, previewNode(result.Rules, node))
	}
	return report
}

func previewNode(rules *policy.Rules, n paste.Node) nodePreview {
	preview := nodePreview{Name: n.Node.Name, Faults: []faultPreview{}}
	if len(n.Node.Labels) == 0 {
		preview.Unjudged = rules.DependOnLabels(n.Node, n.Events, n.Now)
	}
	for _, f := range rules.Faults(n.Node, n.Events, n.Now) {
		ladder := make([]stepPreview, len(f.Ladder))
		for i, step := range f.Ladder {
			ladder[i] = stepPreview{step.Name, step.Risk, step.Approvals}
		}
		preview.Faults = append(preview.Faults, faultPreview{
			Fault: f.Key, Title: f.Title, Rule: f.Rule, WaitSeconds: f.Wait.Seconds(), wait: f.Wait,
			Paused: f.Paused, Observe: f.Observe, Ladder: ladder, Futile: f.Futile,
		})
	}
	return preview
}

func (r *rulesReport) writeJSON(w io.Writer) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(r)
}

func (r *rulesReport) writeText(w io.Writer) error {
	out := bufio.NewWriter(w)
	for _, p := range r.Problems {
		fmt.Fprintf(out, "%s:%d: %s: %s\n", p.File, p.Line, p.Severity, printable(p.Message))
	}
	fmt.Fprintln(out, r.summary)
	for _, node := range r.Nodes {
		node.writeText(out)
	}
	return out.Flush()
}

func (n nodePreview) writeText(w io.Writer) {
	name := cmp.Or(printable(n.Name), "The pasted node")
	if len(n.Faults) == 0 {
		fmt.Fprintf(w, "\n%s shows no fault, so no rule would fire.\n", name)
	}
	for _, fault := range n.Faults {
		fmt.Fprintf(w, "\n%s: %s (%s)\n", name, printable(fault.Title), printable(fault.Fault))
		for _, line := range fault.lines() {
			fmt.Fprintln(w, " ", printable(line))
		}
	}
	if len(n.Unjudged) > 0 {
		fmt.Fprintf(w, "  The paste has no labels that can be read, so the nodeSelector of %s could not be judged, and the answer may differ. "+
			"Give kubectl describe node whole and unchanged, or use --node.\n", printable(strings.Join(n.Unjudged, ", ")))
	}
}

func (f faultPreview) lines() []string {
	lines := []string{fmt.Sprintf("Rule %s would fire at once.", f.Rule)}
	if f.Rule == "" {
		lines[0] = "No rule matches. The fault would get a card, with the healers that diagnosis advises."
	} else if f.wait > 0 {
		lines[0] = fmt.Sprintf("Rule %s would fire once the fault has lasted %s.", f.Rule, f.wait)
	}
	if f.Paused {
		lines = append(lines, "It is paused, so there would be a card and nothing would run.")
	}
	if f.Observe {
		lines = append(lines, "The mode is observe, so the card would tell of the steps and none would run.")
	}
	for i, step := range f.Ladder {
		needs := "runs by itself"
		if step.Approvals > 0 {
			needs = "needs " + counted(step.Approvals, "approval")
		}
		lines = append(lines, fmt.Sprintf("%d. %s (risk: %s) %s", i+1, step.Operation, step.Risk, needs))
	}
	if len(f.Ladder) == 0 {
		lines = append(lines, "There is no healer to try, so the bot would only tell.")
	}
	if len(f.Futile) > 0 {
		lines = append(lines, fmt.Sprintf("The evidence shows that %s cannot help.", strings.Join(f.Futile, " and ")))
	}
	return lines
}

func counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}
