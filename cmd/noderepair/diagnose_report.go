package main

import (
	"cmp"
	"encoding/json"
	"io"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/healers"
	"github.com/noderepair/noderepair/internal/diagnosis"
	"github.com/noderepair/noderepair/internal/paste"
)

const causeHealthy diagnosis.Cause = "healthy"

// report is the JSON of noderepair diagnose. Programs read it: fields may be added, and no list is ever null.
type report struct {
	Nodes []nodeReport `json:"nodes"`
}

// nodeReport leads with the node's gravest finding.
type nodeReport struct {
	Name string `json:"name"`
	findingReport
	// Also holds that finding's symptoms, then the causes and symptoms of the further ones.
	Also    []diagnosis.Cause `json:"also"`
	Further []findingReport   `json:"further"`
}

type findingReport struct {
	Cause    diagnosis.Cause `json:"cause"`
	Title    string          `json:"title"`
	Summary  string          `json:"summary"`
	Evidence []string        `json:"evidence"`
	Healers  []healerReport  `json:"healers"`
	Advice   string          `json:"advice"`
}

type healerReport struct {
	Operation string       `json:"operation"`
	Risk      v1beta1.Risk `json:"risk"`
}

// newReport puts nodes with a known cause first and healthy ones last.
func newReport(nodes []paste.Node) report {
	risks := map[string]v1beta1.Risk{}
	for _, operation := range healers.Builtins() {
		risks[operation.Name] = operation.Risk
	}
	r := report{Nodes: make([]nodeReport, 0, len(nodes))}
	for _, node := range nodes {
		r.Nodes = append(r.Nodes, newNodeReport(node, risks))
	}
	rank := map[diagnosis.Cause]int{diagnosis.Unknown: 1, causeHealthy: 2}
	slices.SortStableFunc(r.Nodes, func(a, b nodeReport) int { return cmp.Compare(rank[a.Cause], rank[b.Cause]) })
	return r
}

func newNodeReport(node paste.Node, risks map[string]v1beta1.Risk) nodeReport {
	findings := diagnosis.Explain(node.Node, node.Events, node.Now)
	if len(findings) == 0 {
		findings = []diagnosis.Finding{noFault(node)}
	}
	r := nodeReport{Name: node.Node.Name, findingReport: newFindingReport(findings[0], risks), Also: []diagnosis.Cause{}, Further: []findingReport{}}
	for i, finding := range findings {
		if i > 0 {
			r.Further = append(r.Further, newFindingReport(finding, risks))
		}
		for _, cause := range append([]diagnosis.Cause{finding.Cause}, finding.Also...) {
			if cause != r.Cause && !slices.Contains(r.Also, cause) {
				r.Also = append(r.Also, cause)
			}
		}
	}
	return r
}

// noFault says how much the absence of a finding is worth.
func noFault(node paste.Node) diagnosis.Finding {
	if len(node.Node.Status.Conditions) == 0 && len(node.Events) == 0 {
		return diagnosis.Finding{
			Cause: diagnosis.Unknown, Title: "too little to go on",
			Summary: "The input shows the node, but none of its conditions or events.",
			Advice:  "Give the whole output of kubectl describe node.",
		}
	}
	healthy := diagnosis.Finding{Cause: causeHealthy, Title: "healthy", Summary: "The node is Ready, and nothing shows a fault."}
	for _, c := range node.Node.Status.Conditions {
		if c.Type == corev1.NodeReady {
			healthy.AddCondition(c)
			return healthy
		}
	}
	healthy.Summary = "Nothing here shows a fault, though the input lacks the node's Ready condition."
	return healthy
}

func newFindingReport(f diagnosis.Finding, risks map[string]v1beta1.Risk) findingReport {
	r := findingReport{
		Cause: f.Cause, Title: f.Title, Summary: f.Summary, Advice: f.Advice,
		Evidence: append([]string{}, f.Evidence...), Healers: []healerReport{},
	}
	for _, operation := range f.Healers {
		r.Healers = append(r.Healers, healerReport{Operation: operation, Risk: cmp.Or(risks[operation], v1beta1.RiskDisruptive)})
	}
	return r
}

func (r report) writeJSON(out io.Writer) error {
	encoder := json.NewEncoder(out)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(r)
}
