package notify

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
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
	incident.AwaitingApproval: {bot.ToneAsk, "Waiting for approval", "%s? %s"},
	incident.NeedsHuman:       {bot.ToneAlarm, "Needs a person", "%s needs you: %s"},
	incident.Repairing:        {bot.ToneWorking, "Repairing", "repairing %s: %s"},
	incident.Held:             {bot.ToneWaiting, "Held", "repair of %s is held: %s"},
	incident.Verifying:        {bot.ToneWaiting, "Verifying", "checking %s: %s"},
	incident.Healed:           {bot.ToneWell, "Healed", "%s healed (was: %s)"},
	incident.Recovered:        {bot.ToneWell, "Recovered", "%s recovered (was: %s)"},
	incident.Gone:             {bot.ToneOver, "Node removed", "%s is gone (was: %s)"},
}

// cardOf depends on the incident alone, so drawing it again after any failure is safe.
func cardOf(inc *incident.Incident) bot.Card {
	lead := inc.Lead()
	look := looks[lead.State]
	card := bot.Card{
		CardTag:  bot.CardTag{Incident: inc.ID, Node: inc.Node.Name, NodeUID: string(inc.Node.UID), Open: !lead.State.Ended()},
		Tone:     look.tone,
		Headline: headline(&inc.Node, &lead),
		Labels:   labels(inc, &lead),
		Since:    lead.FirstSeen,
	}
	problems := slices.SortedStableFunc(slices.Values(inc.Problems), func(a, b incident.Problem) int {
		return a.State.Urgency() - b.State.Urgency()
	})
	for _, problem := range problems {
		if problem.State != incident.Watching {
			card.Problems = append(card.Problems, problemOf(inc, &problem))
		}
	}
	return card
}

func headline(machine *incident.Node, lead *incident.Problem) string {
	node, fault := machine.Name, lead.Title
	if machine.NotReady && !lead.State.Ended() {
		fault = "NotReady, " + fault
	}
	switch {
	case lead.State == incident.AwaitingApproval:
		return fmt.Sprintf(looks[lead.State].headline, "run "+lead.Ask.Operation+" on "+node, capitalize(fault))
	case lead.State == incident.NeedsHuman && lead.DeniedBy != nil:
		return fmt.Sprintf("repair of %s denied by @%s: %s", node, lead.DeniedBy.Name, fault)
	}
	return fmt.Sprintf(looks[lead.State].headline, node, fault)
}

func labels(inc *incident.Incident, lead *incident.Problem) []string {
	labels := []string{looks[lead.State].label, lead.Key}
	if inc.Node.Pool != "" {
		labels = append(labels, fmt.Sprintf("pool %.12s", inc.Node.Pool)) // ACK's ids have 34 characters
	}
	if inc.Node.Zone != "" {
		labels = append(labels, inc.Node.Zone)
	}
	return labels
}

func problemOf(inc *incident.Incident, p *incident.Problem) bot.Problem {
	shown := bot.Problem{Cause: p.Summary, Evidence: p.Evidence, Status: p.Wait.Text, Until: p.Wait.Until, Warning: p.Mistake}
	for _, run := range inc.Runs {
		if run.Problem == p.Key && !run.Probe {
			shown.Tried = append(shown.Tried, attemptOf(&run))
		}
	}
	if p.Next != nil && p.State != incident.Repairing {
		shown.Next = &bot.Step{Operation: p.Next.Operation, Risk: risks[p.Next.Risk], Description: p.Next.Description, Then: p.Next.Then}
	}
	if p.State == incident.NeedsHuman {
		shown.Advice = p.Advice
	}
	if p.DeniedBy != nil {
		shown.DeniedBy = &bot.User{ID: p.DeniedBy.ID, Name: p.DeniedBy.Name}
	}
	if p.Ask == nil {
		return shown
	}
	shown.ApprovedBy = users(p.Ask.ApprovedBy)
	if _, open := inc.Request(p.Ask.ID); open {
		shown.Ask = &bot.Ask{Value: inc.ID + valueSeparator + p.Ask.ID, Expired: p.Ask.Expired, Approved: p.State == incident.Held}
	}
	if p.State == incident.AwaitingApproval && p.Rule == "" {
		shown.Status = "No rule covers this fault, so the step is a suggestion. " + shown.Status
	}
	return shown
}

var risks = map[v1beta1.Risk]string{v1beta1.RiskLow: "low risk", v1beta1.RiskDisruptive: "disruptive"}

func attemptOf(run *incident.Run) bot.Attempt {
	result := cmp.Or(run.Message, "Starting.")
	if run.Phase == v1beta1.PhaseSucceeded {
		result = cmp.Or(run.LastLine, result)
	} else if run.LastLine != "" {
		result += " " + run.LastLine
	}
	return bot.Attempt{Operation: run.Operation, ApprovedBy: users(run.ApprovedBy), At: run.CreatedAt, Result: result}
}

func users(people []approvals.Person) []bot.User {
	var list []bot.User
	for _, person := range people {
		list = append(list, bot.User{ID: person.ID, Name: person.Name})
	}
	return list
}

func capitalize(text string) string {
	first, size := utf8.DecodeRuneInString(text)
	if size == 0 {
		return text
	}
	return strings.ToUpper(string(first)) + text[size:]
}

var tones = map[incident.EntryKind]bot.Tone{
	incident.EntryFound:     bot.ToneAlarm,
	incident.EntryAsk:       bot.ToneAsk,
	incident.EntryWithdrawn: bot.ToneOver,
	incident.EntryDenied:    bot.ToneOver,
	incident.EntryStarted:   bot.ToneWorking,
	incident.EntrySucceeded: bot.ToneDone,
	incident.EntryFailed:    bot.ToneFailed,
	incident.EntryStuck:     bot.ToneAlarm,
	incident.EntryOver:      bot.ToneWell,
}

// replyOf wakes the approvers only if they are still needed, which after a Slack outage they may not be.
func replyOf(inc *incident.Incident, entry incident.Entry, approvers []string) bot.Reply {
	reply := bot.Reply{Key: entry.Key, Tone: tones[entry.Kind], Text: entry.Text, Detail: entry.Detail, Output: entry.Output}
	_, askIsOpen := inc.Request(entry.Ask)
	stillStuck := slices.ContainsFunc(inc.Problems, func(p incident.Problem) bool { return p.State == incident.NeedsHuman })
	if askIsOpen || entry.Kind == incident.EntryStuck && stillStuck {
		reply.Mention = approvers
	}
	return reply
}
