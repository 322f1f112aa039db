package doctor

import (
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/internal/catalog"
	"github.com/noderepair/noderepair/internal/policy"
)

func (e *exam) validRules(ctx context.Context) Result {
	repairers, repairersErr := e.resources.Repairers.List(ctx, metav1.ListOptions{})
	operations, operationsErr := e.resources.Operations.List(ctx, metav1.ListOptions{})
	switch err := errors.Join(repairersErr, operationsErr); {
	case apierrors.IsNotFound(err):
		return skipped("needs crds")
	case err != nil:
		return e.unread("the rules", err)
	}
	// From outside, only the bot's own verdict tells whether it allows custom operations.
	rules := policy.Compile(repairers.Items, catalog.New(operations.Items, e.AllowCustomOperations || e.Place == Outside))
	e.rules.Store(rules)

	var results []Result
	for _, repairer := range repairers.Items {
		mistakes := rules.Reports[repairer.Name].Mistakes
		if mistakes == nil && e.Place == Outside {
			mistakes = verdictOn(&repairer)
		}
		for _, mistake := range mistakes {
			results = append(results, failed("%s", mistake).about(repairer.Name).fix(fmt.Sprintf("Run: kubectl -n %s edit noderepairer %s", e.Namespace, repairer.Name)))
		}
	}
	inUse := len(rules.List())
	if inUse == 0 {
		results = append(results, warning("%s has no rules, so every repair needs a click", e.Namespace).
			fix("Apply a NodeRepairer, or set --namespace to the one that the chart is installed in"))
	}
	return worst(results, ok("%d in use", inUse))
}

// verdictOn returns what the bot has found wrong with the present spec.
func verdictOn(repairer *v1beta1.NodeRepairer) []string {
	valid := meta.FindStatusCondition(repairer.Status.Conditions, v1beta1.ConditionValid)
	if valid == nil || valid.Status != metav1.ConditionFalse || valid.ObservedGeneration != repairer.Generation {
		return nil
	}
	return []string{valid.Message}
}

// rulesInUse is empty if the rules could not be read.
func (e *exam) rulesInUse() []policy.RuleSummary {
	if rules := e.rules.Load(); rules != nil {
		return rules.List()
	}
	return nil
}

// templates returns the OOS templates that custom operations run.
func (e *exam) templates() []string {
	rules := e.rules.Load()
	if rules == nil {
		return nil
	}
	var names []string
	for _, operation := range rules.Operations() {
		for _, step := range operation.Steps {
			if step.Action == v1beta1.ActionTemplate {
				names = appendNew(names, step.Template)
			}
		}
	}
	return names
}
