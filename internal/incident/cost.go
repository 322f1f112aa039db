package incident

import (
	"fmt"
	"slices"
	"strings"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/internal/impact"
	"github.com/noderepair/noderepair/internal/policy"
)

// price puts the operation's present cost on the card, and reports whether that is known.
func (p *pass) price(pr *Problem, op policy.Operation) bool {
	next := *pr.Next
	if pr.Next = &next; pr.Key != policy.KeyRequested {
		next.Company = company(p.Fleet)
	}
	if !op.Disruptive() {
		return true
	}
	plan := impact.Plan{Evicts: policy.Plans(op.Steps, v1beta1.ActionDrain), Reboots: policy.Plans(op.Steps, v1beta1.ActionReboot)}
	cost, known := p.Costs[plan]
	if known {
		next.Cost = &cost
	} else if p.CostError == "" {
		p.unpriced = append(p.unpriced, plan)
	}
	return known
}

func (p *pass) unpricedWait() *policy.Wait {
	return p.cannotRead("what the step would cost", p.CostError)
}

// costStands is the last check before a yes is spent: nothing grave has come onto the node since the card was drawn.
func (p *pass) costStands(pr *Problem, op policy.Operation) bool {
	if !p.price(pr, op) {
		pr.State, pr.Wait = Held, *p.unpricedWait()
		return false
	}
	if p.dropIfMoreAtStake(pr); pr.Ask == nil {
		p.rediagnose(pr, "More is at stake than the card showed, so the bot asks again.")
	}
	return pr.Ask != nil
}

func (p *pass) dropIfMoreAtStake(pr *Problem) {
	unseen := slices.DeleteFunc(p.hazards(pr), func(hazard string) bool { return slices.Contains(pr.Ask.Hazards, hazard) })
	if len(unseen) > 0 {
		p.withdraw(pr, "More is at stake than the card showed: "+policy.Some(unseen)+".")
	}
}

// hazards lists what an approver must have seen for their yes to count.
func (p *pass) hazards(pr *Problem) []string {
	var hazards []string
	if pr.Next.Caution != "" {
		hazards = append(hazards, pr.Next.Operation+" is suspended")
	}
	if cost := pr.Next.Cost; cost != nil {
		hazards = append(hazards, cost.Grave...)
		for _, pod := range p.Protected {
			hazards = append(hazards, "the protected pod "+pod)
		}
	}
	return hazards
}

// stakes is what a push notification has room for.
func stakes(pr *Problem) string {
	text := "Cause: " + pr.Title + "."
	if cost := pr.Next.Cost; cost != nil && cost.Stake != "" {
		stake, hits := strings.CutPrefix(cost.Stake, "hits ")
		if hits {
			stake = "It hits " + stake
		}
		if rest, found := strings.CutPrefix(stake, "the "); found {
			stake = "The " + rest
		}
		text = stake + ". " + text
	}
	return text
}

func company(fleet policy.Fleet) string {
	where, sick := "this zone", fleet.Zone.Sick
	if fleet.Zone.Name == "" {
		where, sick = "the cluster", fleet.Sick
	}
	if sick <= 1 {
		return "Only sick node in " + where + "."
	}
	return fmt.Sprintf("One of %d sick nodes in %s.", sick, where)
}
