// Package rulefile checks saved NodeRepairers and NodeOperations without a
// cluster: first as the API server would, and then as the bot would.
package rulefile

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/internal/policy"
)

// MaxBytes is the size limit of one file.
const MaxBytes = 4 << 20

// File is a file's name and content.
type File struct {
	Name string
	Data []byte
}

// Severity says how much a Problem matters.
type Severity string

// The severities.
const (
	// Mistake is something that the API server would refuse or the bot could not use.
	Mistake Severity = "mistake"
	// Warning is something that works, but probably not as meant.
	Warning Severity = "warning"
	// Note is something to know before applying the file.
	Note Severity = "note"
)

// Problem is a remark on one place in a file.
type Problem struct {
	File     string   `json:"file"`
	Line     int      `json:"line"`
	Severity Severity `json:"severity"`
	// Field is a path such as spec.rules[0].detector, or empty for the whole resource.
	Field   string `json:"field,omitempty"`
	Message string `json:"message"`
}

// Result is what the files hold, and what is wrong with them.
type Result struct {
	// Problems are in the order of the files and their lines.
	Problems []Problem
	// Rules is what the bot would make of the files, once they have no mistakes.
	Rules *policy.Rules
	// Repairers and Operations count the resources.
	Repairers, Operations int
}

// Count returns how many problems have the severity.
func (r *Result) Count(severity Severity) (n int) {
	for _, p := range r.Problems {
		if p.Severity == severity {
			n++
		}
	}
	return n
}

// checker gathers the resources of all files, since a rule in one can name an operation in another.
type checker struct {
	chart      chart
	namespace  string
	documents  []*document
	repairers  []resource[v1beta1.NodeRepairer]
	operations []resource[v1beta1.NodeOperation]
}

// Check finds every problem in the files, for a bot that reads the given
// namespace. It fails if a file is not YAML or JSON, or if none is about rules.
func Check(files []File, namespace string) (*Result, error) {
	chart, err := readChart()
	if err != nil {
		return nil, fmt.Errorf("read the embedded chart: %w", err)
	}
	c := checker{chart: chart, namespace: namespace}
	var names []string
	for _, file := range files {
		roots, err := parse(file)
		if err != nil {
			return nil, err
		}
		for _, root := range roots {
			c.read(file.Name, root)
		}
		names = append(names, file.Name)
	}
	if !slices.ContainsFunc(c.documents, func(d *document) bool { return d.ours }) {
		return nil, fmt.Errorf("there is no NodeRepairer or NodeOperation in %s. Give whole resources, with apiVersion and kind, "+
			"as from: kubectl -n %s get noderepairers,nodeoperations -o yaml", strings.Join(names, ", "), namespace)
	}

	result := &Result{Rules: c.compile(), Repairers: len(c.repairers), Operations: len(c.operations), Problems: []Problem{}}
	for _, d := range c.documents {
		slices.SortStableFunc(d.problems, func(a, b Problem) int { return cmp.Compare(a.Line, b.Line) })
		result.Problems = append(result.Problems, d.problems...)
	}
	return result, nil
}
