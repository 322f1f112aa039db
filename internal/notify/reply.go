package notify

import (
	"slices"

	"github.com/noderepair/noderepair/approvals"
	"github.com/noderepair/noderepair/bot"
	"github.com/noderepair/noderepair/internal/incident"
)

var tones = map[incident.EntryKind]bot.Tone{
	incident.EntryFound:     bot.ToneAlarm,
	incident.EntryAsk:       bot.ToneAsk,
	incident.EntryWithdrawn: bot.ToneOver,
	incident.EntryDenied:    bot.ToneOver,
	incident.EntryStarted:   bot.ToneWorking,
	incident.EntryProgress:  bot.ToneWaiting,
	incident.EntrySucceeded: bot.ToneDone,
	incident.EntryFailed:    bot.ToneFailed,
	incident.EntryStuck:     bot.ToneAlarm,
	incident.EntryOver:      bot.ToneWell,
}

func (d *delivery) reply(entry incident.Entry) bot.Reply {
	reply := bot.Reply{Key: entry.Key, Tone: tones[entry.Kind], Text: entry.Text, Detail: entry.Detail, Output: entry.Output}
	if p := calledFor(d.inc, entry); p != nil {
		reply.Mention = d.approversOf(p.Approvers)
	}
	if entry.Job != "" && entry.Kind != incident.EntryStarted && hasMoreOutput(entry, d.job(d.inc, entry.Job)) {
		reply.Buttons = []bot.Button{button(d.inc, entry.Job, bot.FullLog, "Full log")}
	}
	return reply
}

func (n *Notifier) approversOf(ruleApprovers []string) []string {
	return approvals.Policy{Approvers: n.Approvers}.ApproversOf(approvals.Request{Approvers: ruleApprovers})
}

// calledFor returns the problem for which the entry calls a person, or nil.
func calledFor(inc *incident.Incident, entry incident.Entry) *incident.Problem {
	if i := slices.IndexFunc(inc.Problems, func(p incident.Problem) bool { return stillNeeds(inc, &p, entry) }); i >= 0 {
		return &inc.Problems[i]
	}
	return nil
}

// stillNeeds reports whether the entry calls for someone who is still needed, which after a Slack outage they may not be.
func stillNeeds(inc *incident.Incident, p *incident.Problem, entry incident.Entry) bool {
	if entry.Kind == incident.EntryStuck {
		return p.Key == entry.Problem && p.State == incident.NeedsHuman
	}
	return p.Ask != nil && p.Ask.ID == entry.Ask && p.Ask.Outcome == approvals.Pending && inc.OpenAsk(entry.Ask) != nil
}
