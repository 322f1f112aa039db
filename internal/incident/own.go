package incident

import (
	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/internal/policy"
)

// OwnNode is what matters about the node that the bot itself runs on.
type OwnNode struct {
	// Successor is set if a replica on another node could lead now.
	Successor bool
	// Expected is set while one may yet show, since a term has only just begun or one has only just gone.
	Expected bool
}

var (
	handingOver = policy.Wait{Reason: "handing-over", Text: "The bot runs on this node, so it first looks for a standby to hand over to."}
	noSuccessor = policy.Wait{Reason: "own-node", Text: "The bot runs on this node, and has no standby on a well node to hand over to. " +
		"Start a second replica, or cordon the node and delete the bot's pod to move it."}
)

func (p *pass) endangersBot(risk v1beta1.Risk) bool { return p.Own != nil && risk != v1beta1.RiskLow }

// makesWay reports whether a step of that risk waits for another replica to lead, and asks for that.
func (p *pass) makesWay(risk v1beta1.Risk) bool {
	if !p.endangersBot(risk) {
		return false
	}
	p.handOver = p.Own.Successor
	p.wakeAt(p.now.Add(retryReads))
	return p.Own.Successor || p.Own.Expected
}

// sparesBot comes before the ask, since a yes does not outlive a change of leader.
func (p *pass) sparesBot(pr *Problem, step policy.Step) bool {
	switch {
	case !p.endangersBot(step.Risk):
		return false
	case p.makesWay(step.Risk):
		p.halt(pr, Held, handingOver)
	default:
		p.giveUp(pr, noSuccessor)
	}
	return true
}
