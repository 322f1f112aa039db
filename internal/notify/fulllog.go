package notify

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/approvals"
	"github.com/noderepair/noderepair/healers"
	"github.com/noderepair/noderepair/internal/audit"
	"github.com/noderepair/noderepair/internal/incident"
	"github.com/noderepair/noderepair/internal/store"
)

const (
	// shownOutput is how many bytes of output a reply can be relied on to show.
	shownOutput = 1000
	// sentLogsKey is the mark that names the jobs whose logs were sent, up to the latest keptSentLogs.
	sentLogsKey  = "sent-logs"
	keptSentLogs = 1000
	// uploadTimeout is longer than a click may take, so that a slow upload is not cut off halfway.
	uploadTimeout = 30 * time.Second
)

// job returns the incident's NodeJob of that name, or nil.
func (n *Notifier) job(inc *incident.Incident, name string) *v1beta1.NodeJob {
	jobs := n.Jobs(inc.Node.Name)
	if i := slices.IndexFunc(jobs, func(j v1beta1.NodeJob) bool { return j.Name == name && j.Spec.NodeUID == inc.Node.UID }); i >= 0 {
		return &jobs[i]
	}
	return nil
}

func hasMoreOutput(result incident.Entry, job *v1beta1.NodeJob) bool {
	return job != nil && (len(result.Output) > shownOutput ||
		slices.ContainsFunc(job.Status.Steps, func(s v1beta1.StepStatus) bool { return s.Output != "" && s.Output != result.Output }))
}

// logOf redacts once more, since a job's status may have been written by an older build or by hand.
func logOf(job *v1beta1.NodeJob) string {
	var log strings.Builder
	fmt.Fprintf(&log, "NodeJob %s: %s on %s, %s\n", job.Name, job.Spec.Operation, job.Spec.NodeName, job.Status.Phase)
	for i, step := range job.Status.Steps {
		fmt.Fprintf(&log, "\n== Step %d, %s: %s ==\n", i+1, step.Operation, step.Phase)
		if step.ExecutionID != "" {
			fmt.Fprintln(&log, "OOS execution", step.ExecutionID)
		}
		fmt.Fprintln(&log, strings.TrimSpace(healers.Redact(step.Message)+"\n"+healers.Redact(step.Output)))
	}
	return log.String()
}

// sendLog answers a click on "Full log", and audits what came of it.
func (n *Notifier) sendLog(ctx context.Context, incidentID, jobName string, who approvals.Person) error {
	d, err := n.load(incidentID)
	if err != nil {
		return err
	}
	record := audit.Record{
		Kind: audit.Command, Action: "full-log", Text: "Asked for the job's full log, which goes to the thread.", Job: jobName,
		Node: d.inc.Node.Name, NodeUID: string(d.inc.Node.UID), Incident: incidentID, UserID: who.ID, UserName: who.Name,
	}
	if err = n.engine.MayDirect(ctx, who, d.inc.Approvers()); err == nil {
		err = d.uploadOnce(ctx, record)
	}
	if err == nil {
		return nil
	}
	record.Kind, record.Text = audit.Refusal, err.Error()
	return errors.Join(err, n.Store.Audit(record))
}

// uploadOnce audits first, so that no log leaves without a record.
func (d *delivery) uploadOnce(ctx context.Context, record audit.Record) error {
	d.uploading.Lock()
	defer d.uploading.Unlock()
	sent, err := store.Get[[]string](d.Store, sentLogsKey)
	job := d.job(d.inc, record.Job)
	switch {
	case err != nil:
		return err
	case d.sent.TS == "":
		return errNoIncident
	case slices.Contains(sent, record.Job):
		return errors.New("the full log is already in this thread")
	case job == nil:
		return fmt.Errorf("the NodeJob %s has been deleted, and its log with it", record.Job)
	}
	if err := d.Store.Audit(record); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), uploadTimeout)
	defer cancel()
	title := fmt.Sprintf("Full log of %s on %s", job.Spec.Operation, job.Spec.NodeName)
	if err := d.Slack.Upload(ctx, d.ref(), job.Name+".log", title, logOf(job)); err != nil {
		return fmt.Errorf("the log could not be sent to Slack: %w", err)
	}
	return store.Put(d.Store, sentLogsKey, append(sent[max(len(sent)-keptSentLogs, 0):], job.Name))
}
