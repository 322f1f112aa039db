package rulefile

import (
	"regexp"
	"slices"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/internal/catalog"
	"github.com/noderepair/noderepair/internal/policy"
)

// compile hands the resources to the bot's own code, and reports what that refuses.
func (c *checker) compile() *policy.Rules {
	operations := catalog.New(objects(c.operations), true)
	for _, op := range c.operations {
		if why, refused := operations.Refused[op.name]; refused {
			op.report(Mistake, "spec", "%s", why)
		} else {
			op.report(Note, "", "%s runs as root, so the bot uses it only when started with --allow-custom-operations", op.name)
		}
	}

	rules := policy.Compile(objects(c.repairers), operations)
	savedAs := savedFromACK(objects(c.operations))
	for _, r := range c.repairers {
		for _, flaw := range rules.Reports[r.name].Flaws {
			if !r.broken[join(flaw.Path, "key")] { // A selector's term is judged whole.
				r.report(Mistake, flaw.Path, "%s", flaw.Text)
			}
		}
		r.checkLimits(&r.object)
		r.checkDetectors(r.object.Spec.Rules)
		r.checkLadders(r.object.Spec.Rules, rules.Limits.MaxAttempts, savedAs)
	}
	c.warnOfDefaults(rules, operations)
	return rules
}

func objects[T any](resources []resource[T]) []T {
	list := make([]T, len(resources))
	for i, r := range resources {
		list[i] = r.object
	}
	return list
}

// warnOfDefaults finds the rules that work alone, but not beside the chart's.
func (c *checker) warnOfDefaults(alone *policy.Rules, operations policy.Catalog) {
	if _, replaced := alone.Reports[v1beta1.DefaultRepairerName]; replaced {
		return
	}
	installed := policy.Compile(append(objects(c.repairers), c.chart.defaults), operations)
	for _, r := range c.repairers {
		for _, flaw := range installed.Reports[r.name].Flaws {
			if !slices.ContainsFunc(alone.Reports[r.name].Flaws, func(f policy.Flaw) bool { return f.Path == flaw.Path }) {
				r.report(Warning, flaw.Path, "where the chart's rules are installed, %s", flaw.Text)
			}
		}
	}
}

const countOrPercentage = "write a count, such as 3, or a percentage, such as 20%"

// The schema bounds these limits in CEL, whose interpreter is too heavy to link for one rule.
const maxCount = 1_000_000

var percentage = regexp.MustCompile(`^(100|[0-9]{1,2})%$`)

func (d *document) checkLimits(repairer *v1beta1.NodeRepairer) {
	if repairer.Spec.ProtectedPods != nil && repairer.Name != v1beta1.DefaultRepairerName {
		d.report(Warning, "spec.protectedPods", "protectedPods counts only on %s; move it there", v1beta1.DefaultRepairerName)
	}
	limits := repairer.Spec.Limits
	if limits == nil {
		return
	}
	if repairer.Name != v1beta1.DefaultRepairerName {
		d.report(Warning, "spec.limits", "limits count only on %s; move them there", v1beta1.DefaultRepairerName)
	}
	for _, share := range sharesOf(limits) {
		switch limit := share.value; {
		case limit == nil:
		case limit.IntVal < 0, limit.IntVal > maxCount, limit.Type == intstr.String && !percentage.MatchString(limit.StrVal):
			d.report(Mistake, "spec.limits."+share.field, "%s is %s; %s", share.field, show(limit.String()), countOrPercentage)
		}
	}
}

type share struct {
	field string
	value *intstr.IntOrString
}

func sharesOf(limits *v1beta1.Limits) []share {
	return []share{
		{"maxParked", limits.MaxParked}, {"maxUnhealthy", limits.MaxUnhealthy},
		{"maxUnhealthyPerPool", limits.MaxUnhealthyPerPool}, {"maxUnhealthyPerZone", limits.MaxUnhealthyPerZone},
	}
}
