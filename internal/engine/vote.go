package engine

import (
	"github.com/noderepair/noderepair/approvals"
	"github.com/noderepair/noderepair/internal/incident"
)

// Vote stores a person's answer to an ask and queues the node, or returns why
// it is refused. It does not need the API server, so it fits in Slack's three seconds.
func (e *Engine) Vote(incidentID, askID string, by approvals.Person, choice approvals.Choice) error {
	var node string
	err := e.Approvals.Authorize(by)
	if err == nil {
		err = e.Store.AddVote(incidentID, func(inc incident.Incident, earlier []approvals.Vote) (approvals.Vote, error) {
			request, open := inc.Request(askID)
			if !open {
				return approvals.Vote{}, approvals.ErrClosed
			}
			node = inc.Node.Name
			vote := approvals.Vote{Request: request.ID, Digest: request.Digest, By: by, Choice: choice, At: e.Now(), Term: e.Approvals.Term}
			return vote, e.Approvals.Admit(request, earlier, vote)
		})
	}
	if err != nil {
		e.Log.Info("refused a vote", "incident", incidentID, "user", by.ID, "choice", choice, "why", err)
		return err
	}
	e.Log.Info("stored a vote", "node", node, "incident", incidentID, "user", by.ID, "choice", choice)
	e.nodeQueue.Add(node)
	return nil
}
