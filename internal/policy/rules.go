// Package policy turns NodeRepairers into rules, matches faults to them, and
// holds the guards that can stop a step. It is pure.
package policy

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/internal/spelling"
)

// maxRules is how many rules are read across all NodeRepairers, since every pass tries each. The CRD limits those of one.
const maxRules = 1000

// Operation is something that a healer can run.
type Operation struct {
	Name        string
	Description string
	Risk        v1beta1.Risk
	Steps       []v1beta1.Step
}

// Catalog holds the operations that rules may name.
type Catalog struct {
	Operations map[string]Operation
	// Refused says, for each NodeOperation that exists and cannot be used, why not.
	Refused map[string]string
}

// Rules is every NodeRepairer, compiled.
type Rules struct {
	Limits     Limits
	Protection Protection
	// Pause is not Compile's to set, but is read together with the rules.
	Pause Pause
	// Rival is set by YieldTo.
	Rival string
	// Reports says what became of each NodeRepairer, by name.
	Reports map[string]Report

	catalog Catalog
	// install is what default-node-repairer says of every rule.
	install terms
	rules   []rule
	// read counts the rules that have been compiled, with or without mistakes.
	read int
}

// Report is what the owner of a NodeRepairer needs to know.
type Report struct {
	Active int
	// Mistakes has a sentence for each skipped rule, with the cause and the fix.
	Mistakes []string
	// Flaws holds the same mistakes one by one, each with its place.
	Flaws []Flaw
}

type rule struct {
	repairer string
	name     string
	selector labels.Selector
	detector detector
	// signal is what the detector looks for.
	signal v1beta1.Detector
	wait   time.Duration
	paused bool
	terms
	ladder []v1beta1.Healer
	// mistake is set on a skipped rule whose faults can still be told, so that their cards can name it.
	mistake string
}

// Compile reads the repairers in name order. A rule with a mistake is reported and skipped, and so are all after the first 1000.
func Compile(repairers []v1beta1.NodeRepairer, catalog Catalog) *Rules {
	repairers = slices.SortedFunc(slices.Values(repairers), func(a, b v1beta1.NodeRepairer) int {
		return cmp.Compare(a.Name, b.Name)
	})
	rs := &Rules{Limits: LimitsOf(nil), Protection: protectionOf(nil, nil), Reports: map[string]Report{}, catalog: catalog}
	for i := range repairers {
		rs.Reports[repairers[i].Name] = rs.add(&repairers[i])
	}
	return rs
}

func (rs *Rules) add(repairer *v1beta1.NodeRepairer) Report {
	var report Report
	var unusable flaws
	shared := termsOf(&repairer.Spec, &unusable)
	if repairer.Name == v1beta1.DefaultRepairerName {
		rs.Limits, rs.Protection, rs.install = LimitsOf(repairer.Spec.Limits), protectionOf(repairer.Spec.ProtectedPods, &unusable), shared
	}
	if len(unusable) > 0 {
		report.Mistakes, report.Flaws = []string{unusable.String()}, unusable.under("spec")
	}
	specs := repairer.Spec.Rules
	room := min(len(specs), maxRules-rs.read)
	rs.read += room
	for i, spec := range specs[:room] {
		label := labelOf(spec, i)
		r, found := compileRule(spec, rs.catalog)
		r.repairer, r.name = repairer.Name, repairer.Name+"/"+label
		r.terms = r.within(shared)

		if len(found) > 0 {
			sentence := label + " is skipped: " + found.String()
			r.mistake = "Rule " + repairer.Name + "/" + sentence
			report.Mistakes = append(report.Mistakes, sentence)
		} else if winner := rs.shadowing(r); winner != nil {
			found.add("", "%s never applies, because %s comes first; %s", label, winner.name, winner.howToPrecede(r))
			report.Mistakes = append(report.Mistakes, found.String())
		} else {
			report.Active++
		}
		report.Flaws = append(report.Flaws, found.under(fmt.Sprintf("spec.rules[%d]", i))...)
		if r.selector != nil && r.detector != nil {
			rs.rules = append(rs.rules, r)
		}
	}
	report.refuse(specs, room)
	return report
}

func labelOf(spec v1beta1.Rule, i int) string { return cmp.Or(spec.Name, fmt.Sprintf("rules[%d]", i)) }

// refuse names the rules from the first that there is no room for.
func (r *Report) refuse(specs []v1beta1.Rule, first int) {
	var labels []string
	for i := first; i < len(specs); i++ {
		labels = append(labels, labelOf(specs[i], i))
	}
	if len(labels) == 0 {
		return
	}
	var found flaws
	found.add("", "the bot reads only the first %d rules of all NodeRepairers, in name order; remove or merge some, since it skips %s", maxRules, strings.Join(labels, ", "))
	r.Mistakes = append(r.Mistakes, "There are too many rules: "+found.String())
	r.Flaws = append(r.Flaws, found.under(fmt.Sprintf("spec.rules[%d]", first))...)
}

func compileRule(spec v1beta1.Rule, catalog Catalog) (rule, flaws) {
	var found flaws
	r := rule{
		selector: compileSelector("nodeSelector", spec.NodeSelector, &found),
		detector: compileDetector(spec.Detector, &found),
		signal:   signalOf(spec.Detector),
		wait:     duration("detector.for", spec.Detector.For, 0, &found),
		paused:   spec.Detector.Paused,
		terms:    terms{Observe: spec.Mode == v1beta1.ModeObserve, Channel: spec.Channel, Approvers: spec.AllowedApprovers, BarRequester: spec.BarRequester},
		ladder:   spec.Healers,
	}
	for i, healer := range spec.Healers {
		catalog.check(healer, fmt.Sprintf(".healers[%d]", i), &found)
	}
	return r, found
}

func duration(field string, text v1beta1.Duration, fallback time.Duration, found *flaws) time.Duration {
	if text == "" {
		return fallback
	}
	d, err := time.ParseDuration(string(text))
	if err != nil || d < 0 {
		found.add("."+field, "%s is %q; write a duration such as 90s or 3m", field, text)
		return fallback
	}
	return d
}

func (c Catalog) check(h v1beta1.Healer, path string, found *flaws) {
	if h.Approval == v1beta1.ApprovalNone && h.Approvers > 0 {
		found.add(path+".approval", "%s has both approval: none and approvers; remove one", h.NodeOperation)
	}
	if _, known := c.Operations[h.NodeOperation]; known {
		return
	}
	path += ".nodeOperation"
	if why, exists := c.Refused[h.NodeOperation]; exists {
		found.add(path, "the NodeOperation %q cannot be used: %s", h.NodeOperation, why)
		return
	}
	found.add(path, "there is no operation %q; %s", h.NodeOperation,
		spelling.Hint(h.NodeOperation, "nodeOperation", slices.Sorted(maps.Keys(c.Operations))))
}
