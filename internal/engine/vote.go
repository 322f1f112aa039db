package engine

import (
	"context"

	"github.com/noderepair/noderepair/approvals"
	"github.com/noderepair/noderepair/internal/incident"
)

// Vote stores what a person has said about an incident and queues its node, or returns
// why it is refused. It does not need the API server, so it fits in Slack's three seconds.
func (e *Engine) Vote(ctx context.Context, incidentID string, vote approvals.Vote) error {
	node, err := e.admit(ctx, incidentID, vote)
	if err != nil {
		e.Log.Info("refused a vote", "incident", incidentID, "user", vote.By.ID, "choice", vote.Choice, "why", err)
		return err
	}
	e.Log.Info("stored a vote", "node", node, "incident", incidentID, "user", vote.By.ID, "choice", vote.Choice)
	e.nodeQueue.Add(node)
	return nil
}

func (e *Engine) admit(ctx context.Context, incidentID string, vote approvals.Vote) (node string, err error) {
	if vote.By.Outsider {
		return "", approvals.ErrOutsider
	}
	inc, err := e.Store.Incident(incidentID)
	if err != nil {
		return "", err
	}
	earlier, err := e.Store.Votes(incidentID)
	if err != nil {
		return "", err
	}
	// Slack is asked first, since no call is made inside a transaction.
	policy := e.Approvals
	policy.People = e.lookUp(ctx, append(yesSayers(&inc, earlier), vote.By.ID), inc.Approvers(), ageAtClick)
	return inc.Node.Name, e.Store.AddVote(incidentID, func(inc incident.Incident, earlier []approvals.Vote) (approvals.Vote, error) {
		vote.At = e.Now()
		return inc.Admit(policy, earlier, vote)
	})
}
