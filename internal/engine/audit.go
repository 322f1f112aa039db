package engine

import (
	"cmp"
	"slices"
	"strings"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/approvals"
	"github.com/noderepair/noderepair/internal/audit"
	"github.com/noderepair/noderepair/internal/incident"
)

func recordOf(inc *incident.Incident, kind audit.Kind, action string, by approvals.Person) audit.Record {
	return audit.Record{
		Kind: kind, Action: action, UserID: by.ID, UserName: by.Name,
		Node: inc.Node.Name, NodeUID: string(inc.Node.UID), Incident: inc.ID,
	}
}

// audit files what a person did, or its refusal, and passes the refusal on.
func (e *Engine) audit(record audit.Record, refusal error) error {
	if refusal != nil {
		record.Kind, record.Text = audit.Refusal, strings.TrimPrefix(record.Text+": "+refusal.Error(), ": ")
	}
	record.At = e.Now()
	if err := e.Store.Audit(record); err != nil {
		e.Log.Error("could not write the audit trail", "action", record.Action, "user", record.UserID, "error", err)
	}
	return refusal
}

// news returns the records of the entries that a pass has added to the timeline.
func news(before, after *incident.Incident, jobs []v1beta1.NodeJob) []audit.Record {
	entries := after.Timeline
	if before.ID == after.ID {
		entries = entries[len(before.Timeline):]
	}
	var records []audit.Record
	for _, entry := range entries {
		record := recordOf(after, audit.Notice, string(entry.Kind), approvals.Person{})
		record.At, record.Text, record.Job = entry.At, entry.Text, entry.Job
		if entry.Kind == incident.EntryWithdrawn {
			record.Action, _, _ = strings.Cut(entry.Key, "/") // the kind only gives a tone; the key says taken, ended, withdrawn…
		}
		i := slices.IndexFunc(jobs, func(job v1beta1.NodeJob) bool { return job.Name == entry.Job })
		switch ask := after.OpenAsk(entry.Ask); {
		case ask != nil:
			record.Kind, record.Action, record.Digest = audit.Ask, ask.Operation, ask.Digest
			records = append(records, record)
		case i >= 0:
			records = append(records, executions(record, entry.Kind == incident.EntryStarted, &jobs[i])...)
		case entry.Kind != incident.EntryProgress:
			records = append(records, record)
		}
	}
	return records
}

// executions returns a record for a job's start, or for each OOS execution of one that has ended.
func executions(record audit.Record, start bool, job *v1beta1.NodeJob) []audit.Record {
	record.Kind, record.Action, record.Digest = audit.Execution, job.Spec.Operation, incident.Digest(job)
	var ids, names []string
	for _, by := range job.Spec.ApprovedBy {
		ids, names = append(ids, by.ID), append(names, by.Name)
	}
	asker := incident.Requester(job)
	record.UserID, record.UserName = cmp.Or(strings.Join(ids, " "), asker.ID), cmp.Or(strings.Join(names, " "), asker.Name)
	if start {
		return []audit.Record{record}
	}

	var records []audit.Record
	for _, step := range job.Status.Steps {
		if step.ExecutionID != "" && step.ExecutionID != job.Status.ExecutionID {
			aside := record
			aside.Action, aside.Execution, aside.Text = step.Operation, step.ExecutionID, string(step.Phase)+". "+step.Message
			records = append(records, aside)
		}
	}
	record.Execution, record.Text = job.Status.ExecutionID, string(job.Status.Phase)+". "+record.Text
	return append(records, record)
}
