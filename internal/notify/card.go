package notify

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/approvals"
	"github.com/noderepair/noderepair/bot"
	"github.com/noderepair/noderepair/internal/incident"
)

// looks says how each state reads. A headline takes the node and the fault.
var looks = map[incident.State]struct {
	tone            bot.Tone
	label, headline string
}{
	incident.AwaitingApproval: {tone: bot.ToneAsk, label: "Waiting for approval"},
	incident.NeedsHuman:       {bot.ToneAlarm, "Needs a person", "%s needs you: %s"},
	incident.Repairing:        {bot.ToneWorking, "Repairing", "repairing %s: %s"},
	incident.Held:             {bot.ToneWaiting, "Held", "repair of %s is held: %s"},
	incident.Verifying:        {bot.ToneWaiting, "Verifying", "checking %s: %s"},
	incident.Healed:           {bot.ToneWell, "Healed", "%s healed (was: %s)"},
	incident.Recovered:        {bot.ToneWell, "Recovered", "%s recovered (was: %s)"},
	incident.Gone:             {bot.ToneOver, "Node removed", "%s is gone (was: %s)"},
	incident.Done:             {bot.ToneOver, "Done", "request for %s is closed: %s"},
}

// Look returns the symbol and the words by which a state is shown.
func Look(state incident.State) (tone bot.Tone, label string) {
	return looks[state].tone, looks[state].label
}

// cardNotes is what a card says that is not in its incident.
type cardNotes struct {
	// memories holds a line for each problem, by its key.
	memories map[string]string
	warning  string
}

// cardOf depends on its arguments alone, so drawing it again after any failure is safe.
func cardOf(inc *incident.Incident, snoozeTime time.Duration, notes cardNotes) bot.Card {
	lead := inc.Lead()
	look := looks[lead.State]
	card := bot.Card{
		CardTag:  tagOf(inc),
		Tone:     look.tone,
		Headline: headline(&inc.Node, &lead),
		Labels:   labels(inc, &lead),
		Since:    lead.FirstSeen,
	}
	card.Buttons = nodeButtons(inc, snoozeTime)
	if card.Open && inc.Node.Taken() {
		card.TakenBy = new(user(inc.Node.TakenBy))
	}
	for i, problem := range byUrgency(inc) {
		shown := problemOf(inc, &problem)
		shown.Memory = notes.memories[problem.Key]
		if problem.Relapses > 0 {
			shown.Memory += " It has come back " + incident.Count(problem.Relapses, "time") + " since this card was posted."
		}
		if i == 0 {
			shown.Warning = strings.TrimSpace(notes.warning + " " + shown.Warning)
		}
		card.Problems = append(card.Problems, shown)
	}
	return card
}

func tagOf(inc *incident.Incident) bot.CardTag {
	return bot.CardTag{Incident: inc.ID, Node: inc.Node.Name, NodeUID: string(inc.Node.UID), Open: !inc.State().Ended()}
}

// byUrgency returns the problems that people have been told of.
func byUrgency(inc *incident.Incident) []incident.Problem {
	problems := slices.DeleteFunc(slices.Clone(inc.Problems), func(p incident.Problem) bool { return p.State == incident.Watching })
	slices.SortStableFunc(problems, func(a, b incident.Problem) int { return a.State.Urgency() - b.State.Urgency() })
	return problems
}

func headline(machine *incident.Node, lead *incident.Problem) string {
	node, fault := machine.Name, lead.Title
	if machine.NotReady && !lead.State.Ended() {
		fault = "NotReady, " + fault
	}
	switch {
	case lead.State == incident.AwaitingApproval && lead.Ask.Drain != nil:
		return fmt.Sprintf("the drain of %s is blocked: wait, go on or give up?", node)
	case lead.State == incident.AwaitingApproval:
		if lead.Next != nil && lead.Next.Cost != nil && lead.Next.Cost.Stake != "" {
			return fmt.Sprintf("run %s on %s? %s · %s", lead.Ask.Operation, node, lead.Next.Cost.Stake, fault)
		}
		return fmt.Sprintf("run %s on %s? %s", lead.Ask.Operation, node, capitalize(fault))
	case lead.State == incident.NeedsHuman && lead.Veto != nil && lead.Veto.Verb == incident.Uncordoned:
		return fmt.Sprintf("repair of %s cancelled by an uncordon: %s", node, fault)
	case lead.State == incident.NeedsHuman && lead.Veto != nil:
		return fmt.Sprintf("repair of %s %s by @%s: %s", node, lead.Veto.Verb, lead.Veto.By.Name, fault)
	case lead.Wait.Reason == incident.ReasonObserving && lead.Next != nil:
		return fmt.Sprintf("would run %s on %s (observe only): %s", lead.Next.Operation, node, fault)
	case lead.Wait.Reason == incident.ReasonScheduled && lead.Next != nil:
		return fmt.Sprintf("%s on %s waits for the maintenance window: %s", lead.Next.Operation, node, fault)
	case lead.State == incident.Done:
		fault = strings.TrimSuffix(fault, ", on request")
	case lead.Wait.Reason == incident.ReasonSnoozed:
		return fmt.Sprintf("%s is snoozed: %s", node, fault)
	case lead.Wait.Reason == incident.ReasonTaken:
		return fmt.Sprintf("%s is with @%s: %s", node, machine.TakenBy.Name, fault)
	}
	return fmt.Sprintf(looks[lead.State].headline, node, fault)
}

func labels(inc *incident.Incident, lead *incident.Problem) []string {
	labels := []string{looks[lead.State].label, lead.Key}
	if inc.Node.Cordoned && !lead.State.Ended() {
		labels = append(labels, "cordoned")
	}
	if inc.Node.Pool != "" {
		labels = append(labels, fmt.Sprintf("pool %.12s", inc.Node.Pool)) // ACK's ids have 34 characters
	}
	if inc.Node.Zone != "" {
		labels = append(labels, inc.Node.Zone)
	}
	return labels
}

func problemOf(inc *incident.Incident, p *incident.Problem) bot.Problem {
	shown := bot.Problem{Cause: p.Summary, Evidence: p.Evidence, Status: p.Wait.Text, Until: p.Wait.Until, Warning: p.Mistake, Buttons: slices.Concat(settleButtons(inc, p), problemButtons(inc, p))}
	asksAboutDrain := p.State == incident.AwaitingApproval && p.Ask != nil && p.Ask.Drain != nil
	for _, run := range inc.Runs {
		// The question says all that the job which it is about would.
		if run.Problem == p.Key && run.OnLadder() && (!asksAboutDrain || run.Phase.Finished()) {
			shown.Tried = append(shown.Tried, attemptOf(&run))
		}
	}
	if p.Next != nil && p.State != incident.Repairing {
		showPlan(&shown, p)
	}
	if r := p.Request; r != nil && isFault(p) {
		shown.Context = strings.TrimSpace(fmt.Sprintf("@%s asked for %s. %s", r.By.Name, r.Operation, shown.Context))
	}
	// The usual advice would have a person do by hand what may just have been done.
	if p.State == incident.NeedsHuman && p.Wait.Reason != incident.ReasonUnknown {
		shown.Advice = p.Advice
	}
	if veto := p.Veto; veto != nil && veto.By.ID != "" {
		shown.DeniedBy, shown.DeniedVerb, shown.Reason = new(user(veto.By)), capitalize(veto.Verb), veto.Reason
	}
	if p.Ask != nil {
		showAsk(&shown, p)
	}
	return shown
}

func showPlan(shown *bot.Problem, p *incident.Problem) {
	plan := p.Next
	shown.Next = &bot.Step{Operation: plan.Operation, Risk: risks[plan.Risk], Description: plan.Description, Then: plan.Then}
	shown.Warning = strings.TrimSpace(plan.Caution + " " + shown.Warning)
	// The cost goes stale once nothing is being decided by it.
	if deciding := p.Ask != nil && p.Ask.Outcome != approvals.Expired; !deciding && p.Wait.Reason != incident.ReasonObserving {
		return
	}
	shown.Context = plan.Company
	if cost := plan.Cost; cost != nil {
		shown.Cost = &bot.Cost{Title: "Hits " + incident.Count(cost.Pods, "pod"), Lines: cost.Lines, Waiting: cost.Waiting}
		if cost.Pods == 0 {
			shown.Cost.Title = "Hits no pods"
		}
		shown.CheckedAt = cost.CheckedAt
	}
}

func showAsk(shown *bot.Problem, p *incident.Problem) {
	for _, yes := range p.Ask.Yeses {
		if yes.Choice == approvals.ApproveLater {
			shown.ApprovedLater = append(shown.ApprovedLater, user(yes.By))
		} else {
			shown.ApprovedBy = append(shown.ApprovedBy, user(yes.By))
		}
	}
	switch {
	case p.Wait.Reason == incident.ReasonScheduled:
		shown.UntilWord = "which opens"
	case p.State == incident.AwaitingApproval && p.Ask.Drain != nil:
		shown.UntilWord = "at"
	case p.State == incident.AwaitingApproval:
		shown.UntilWord, shown.NextWindow = "expires", p.Ask.Window.Start
		if p.Rule == "" && p.Request == nil {
			shown.Status = "No rule covers this fault, so the step is a suggestion. " + shown.Status
		}
	case p.Ask.Outcome == approvals.Approved && shown.Until.IsZero() && p.State == incident.Held:
		shown.Status += " The approval stands."
		shown.Until, shown.UntilWord = p.Ask.GoodUntil(), "and expires"
	}
}

var risks = map[v1beta1.Risk]string{v1beta1.RiskLow: "low risk", v1beta1.RiskDisruptive: "disruptive"}

func attemptOf(run *incident.Run) bot.Attempt {
	result := cmp.Or(run.Message, "Starting.")
	if run.Phase == v1beta1.PhaseSucceeded {
		result = cmp.Or(run.LastLine, result)
	} else if run.LastLine != "" {
		result += " " + run.LastLine
	}
	if run.Outlasted {
		result += " The fault stayed."
	}
	attempt := bot.Attempt{Operation: run.Operation, ApprovedBy: users(run.ApprovedBy), At: run.CreatedAt, Result: result}
	if run.RequestedBy.ID != "" {
		attempt.RequestedBy = []bot.User{user(run.RequestedBy)}
	}
	return attempt
}

func users(people []approvals.Person) []bot.User {
	var list []bot.User
	for _, person := range people {
		list = append(list, user(person))
	}
	return list
}

func user(person approvals.Person) bot.User { return bot.User{ID: person.ID, Name: person.Name} }

func capitalize(text string) string {
	first, size := utf8.DecodeRuneInString(text)
	if size == 0 {
		return text
	}
	return strings.ToUpper(string(first)) + text[size:]
}
