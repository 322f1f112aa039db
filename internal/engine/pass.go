package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/healers"
	"github.com/noderepair/noderepair/internal/incident"
)

// pass brings one node a step forward. It never sleeps: it asks to be called again.
func (e *Engine) pass(ctx context.Context, name string) error {
	ctx, cancel := context.WithTimeout(ctx, passTimeout)
	defer cancel()

	latest, err := e.latest(name)
	if err != nil || e.isQuiet(name, &latest) {
		return err
	}
	facts, err := e.read(ctx, name, &latest, e.rules.Load())
	if err != nil {
		return err
	}
	decision := incident.Next(latest, facts, e.Now())
	if decision.Create || slices.ContainsFunc(decision.Orders, sends) {
		decision, err = e.dispatchJob(ctx, name, &latest)
	} else {
		err = e.commit(name, &latest, &decision)
	}
	if err != nil {
		return err
	}
	if decision.Release {
		err = e.release(ctx, name, facts.CordonedBy)
	}
	return errors.Join(err, e.act(ctx, name, decision.Orders))
}

// release lifts the cordon of a job that was deleted in mid-reboot.
func (e *Engine) release(ctx context.Context, name, job string) error {
	node, exists, err := e.Watcher.LiveNode(ctx, name)
	if !exists || healers.CordonedBy(node) != job {
		return err
	}
	e.Log.Info("lifting the cordon of a job that is gone", "node", name, "job", job)
	return e.Runner.Release(ctx, node)
}

// sends reports whether the order can bring a job's repair nearer to being sent.
func sends(order incident.Order) bool {
	return order.Verb == incident.Advance && healers.CanStop(order.Job)
}

func (e *Engine) latest(node string) (incident.Incident, error) {
	if draft, found := e.drafts.get(node); found {
		return draft, nil
	}
	return e.Store.Latest(node)
}

// isQuiet spares the API server the live reads for a node that the caches show to be well.
func (e *Engine) isQuiet(name string, latest *incident.Incident) bool {
	jobs := e.Watcher.Jobs(name)
	if latest.Active() || slices.ContainsFunc(jobs, func(job v1beta1.NodeJob) bool { return incident.IsOpen(&job) }) {
		return false
	}
	node := e.Watcher.Node(name)
	return node == nil || healers.CordonedBy(node) == "" && len(e.faults(e.rules.Load(), node, latest, jobs)) == 0
}

// dispatchJob decides once more, under the lock and on live data, before a job is created or sent.
func (e *Engine) dispatchJob(ctx context.Context, name string, latest *incident.Incident) (incident.Decision, error) {
	e.dispatch.Lock()
	defer e.dispatch.Unlock()

	facts, err := e.readForDispatch(ctx, name, latest)
	if err != nil {
		return incident.Decision{}, err
	}
	decision := incident.Next(*latest, facts, e.Now())
	if err := e.commit(name, latest, &decision); err != nil || !decision.Create {
		return decision, err
	}
	// With the intent on file no more votes are taken. One that slipped in since the read may be a no.
	if votes, err := e.Store.Votes(latest.ID); err != nil || len(votes) != len(facts.Votes) {
		return decision, err
	}

	intent := decision.Incident.Intent
	job, err := e.Resources.Jobs.Create(ctx, &v1beta1.NodeJob{
		ObjectMeta: metav1.ObjectMeta{Name: intent.Job, Labels: map[string]string{v1beta1.LabelNodeUID: string(intent.Spec.NodeUID)}},
		Spec:       intent.Spec,
	}, metav1.CreateOptions{})
	if err != nil {
		return decision, fmt.Errorf("create NodeJob %s: %w", intent.Job, err)
	}
	e.Log.Info("created a NodeJob", "node", name, "job", job.Name, "operation", job.Spec.Operation, "approvedBy", job.Spec.ApprovedBy)
	decision.Orders = append(decision.Orders, incident.Order{Verb: incident.Accept, Job: job})
	return decision, nil
}

// commit stores the decision's incident, and arranges the next pass.
func (e *Engine) commit(name string, before *incident.Incident, decision *incident.Decision) error {
	after := decision.Incident
	if after.Announced() && !after.Equal(before) {
		if err := e.Store.SaveIncident(after); err != nil {
			return fmt.Errorf("write the state file: %w", err)
		}
		if before.ID != after.ID || before.State() != after.State() {
			lead := after.Lead()
			e.Log.Info("incident", "node", name, "id", after.ID, "state", lead.State, "problem", lead.Key, "reason", lead.Wait.Reason)
		}
		e.Committed(after.ID)
	}
	e.drafts.update(name, after)
	e.held.set(name, slices.ContainsFunc(after.Problems, func(p incident.Problem) bool { return p.State == incident.Held || p.State == incident.NeedsHuman }))

	switch {
	case after.Active() && !decision.Wake.IsZero():
		e.nodeQueue.AddAfter(name, min(decision.Wake.Sub(e.Now()), recheck))
	case after.Active():
		e.nodeQueue.AddAfter(name, recheck)
	case before.Active():
		// The name may now belong to a new node with faults of its own.
		e.nodeQueue.Add(name)
	}
	return nil
}

func (e *Engine) act(ctx context.Context, node string, orders []incident.Order) error {
	var errs []error
	for _, order := range orders {
		job := order.Job.DeepCopy()
		disrupted := incident.Disrupts(job)
		if err := e.carryOut(ctx, node, order, job); err != nil {
			errs = append(errs, fmt.Errorf("%s NodeJob %s: %w", order.Verb, job.Name, err))
		} else if disrupted && !incident.Disrupts(job) {
			e.wakeHeld()
		}
	}
	return errors.Join(errs...)
}

// carryOut changes the job in place. Each write comes back as an event, which brings the next pass.
func (e *Engine) carryOut(ctx context.Context, node string, order incident.Order, job *v1beta1.NodeJob) error {
	if order.Outcome != "" {
		job.Status.Outcome = order.Outcome
	}
	switch order.Verb {
	case incident.Cancel:
		return e.Runner.Cancel(ctx, job, order.Why)
	case incident.Advance:
		again, err := e.Runner.Advance(ctx, job)
		if again > 0 {
			e.nodeQueue.AddAfter(node, again)
		}
		return err
	case incident.Accept:
		job.Status.Phase = v1beta1.PhasePending
	case incident.Close:
	}
	_, err := e.Resources.Jobs.UpdateStatus(ctx, job, metav1.UpdateOptions{})
	return err
}
