package engine

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/internal/catalog"
	"github.com/noderepair/noderepair/internal/policy"
	"github.com/noderepair/noderepair/watcher"
)

const rulesKey = "rules"

// RulesChanged has the rules compiled again.
func (e *Engine) RulesChanged() { e.rulesQueue.Add(rulesKey) }

// Rules returns the rules in force.
func (e *Engine) Rules() *policy.Rules { return e.rules.Load() }

// refreshRules puts the rules in force, looks at every node again, and tells each resource what became of it.
func (e *Engine) refreshRules(ctx context.Context, _ string) error {
	ctx, cancel := context.WithTimeout(ctx, passTimeout)
	defer cancel()

	resources := e.Watcher.Rules()
	rules := e.compile(resources)
	rules.Pause = e.believedPause(rules.Pause)
	e.enforce(rules)
	e.PauseChanged()

	errs := []error{e.auditRules(resources), e.expirePause(ctx, &resources.Pause)}
	if rules.Rival != "" {
		return errors.Join(errs...) // the statuses are the other repairer's to write
	}
	for _, repairer := range resources.Repairers {
		errs = append(errs, e.reportRepairer(ctx, repairer.DeepCopy(), rules.Reports[repairer.Name]))
	}
	refused := catalog.New(resources.Operations, e.AllowCustomOperations).Refused
	for _, operation := range resources.Operations {
		errs = append(errs, e.reportOperation(ctx, operation.DeepCopy(), refused[operation.Name]))
	}
	return errors.Join(errs...)
}

// enforce counts every node before it queues any, since the rules say which conditions make one sick.
func (e *Engine) enforce(rules *policy.Rules) {
	e.rules.Store(rules)
	names := e.Watcher.NodeNames()
	for _, name := range names {
		e.recount(name)
	}
	for _, name := range names {
		e.nodeQueue.Add(name)
	}
}

func (e *Engine) compile(resources watcher.Rules) *policy.Rules {
	rules := policy.Compile(resources.Repairers, catalog.New(resources.Operations, e.AllowCustomOperations))
	rules.YieldTo(e.Rival())
	rules.Pause = policy.PauseOf(resources.Pause.Data)
	return rules
}

func (e *Engine) reportRepairer(ctx context.Context, repairer *v1beta1.NodeRepairer, report policy.Report) error {
	mistakes := strings.Join(report.Mistakes, " ")
	if !meta.SetStatusCondition(&repairer.Status.Conditions, validity(repairer, mistakes, "Every rule is in use.")) {
		return nil
	}
	if mistakes != "" {
		e.Log.Warn("a NodeRepairer has rules that cannot be used", "name", repairer.Name, "why", mistakes)
	}
	repairer.Status.ActiveRules = new(int32(report.Active))
	_, err := e.Resources.Repairers.UpdateStatus(ctx, repairer, metav1.UpdateOptions{})
	return err
}

func (e *Engine) reportOperation(ctx context.Context, operation *v1beta1.NodeOperation, refusal string) error {
	if !meta.SetStatusCondition(&operation.Status.Conditions, validity(operation, refusal, "Rules can name it.")) {
		return nil
	}
	_, err := e.Resources.Operations.UpdateStatus(ctx, operation, metav1.UpdateOptions{})
	return err
}

// maxMessage keeps within what the API allows a condition, in characters.
const maxMessage = 8000

func validity(resource metav1.Object, mistakes, allWell string) metav1.Condition {
	condition := metav1.Condition{
		Type: v1beta1.ConditionValid, ObservedGeneration: resource.GetGeneration(),
		Status: metav1.ConditionTrue, Reason: "Accepted", Message: allWell,
	}
	if mistakes != "" {
		condition.Status, condition.Reason = metav1.ConditionFalse, "Invalid"
		condition.Message = fmt.Sprintf("%.*s", maxMessage, mistakes)
	}
	return condition
}
