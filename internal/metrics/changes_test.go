package metrics

import (
	"testing"
	"time"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/approvals"
	"github.com/noderepair/noderepair/internal/incident"
)

func TestEachChangeCountsOnce(t *testing.T) {
	type history = []incident.Incident
	cured := incident.Problem{State: incident.Healed, FirstSeen: noon, ClearSince: noon.Add(90 * time.Second), EndedAt: noon.Add(time.Hour)}
	healed, blip := with(cured), with(cured, incident.Problem{Key: "other", State: incident.Watching})
	denied := with(incident.Problem{State: incident.NeedsHuman, Veto: &incident.Veto{Ask: "a"}})
	pending, failed, next := asking("a", approvals.Pending), running("reboot", v1beta1.PhaseFailed), held("snoozed")
	next.ID = "two"

	tests := map[string]struct {
		history history
		want    samples
	}{
		"a card": {history{{}, in(incident.Repairing), in(incident.Verifying)}, samples{"incidents_opened_total": 1}},
		"healed, and a blip": {history{in(incident.Verifying), healed, blip, healed}, samples{
			`incidents_ended_total{result="healed"}`: 1, `time_to_recover_seconds_count{result="healed"}`: 1, `time_to_recover_seconds_sum{result="healed"}`: 90,
		}},
		"a relapse":        {history{healed, in(incident.Repairing)}, samples{"incidents_opened_total": 1}},
		"a deleted node":   {history{in(incident.Repairing), in(incident.Gone)}, samples{`incidents_ended_total{result="gone"}`: 1}},
		"another incident": {history{held("snoozed"), next}, samples{"incidents_opened_total": 1, `holds_started_total{reason="snoozed"}`: 1}},
		"holds": {history{in(incident.Verifying), held("blind"), held("blind"), held("taken")},
			samples{`holds_started_total{reason="blind"}`: 1, `holds_started_total{reason="taken"}`: 1}},
		"a job": {history{running("reboot", v1beta1.PhaseRunning), failed, failed}, samples{`jobs_finished_total{operation="reboot",phase="Failed"}`: 1}},
		"a user's script": {history{in(incident.Repairing), running("my-script", v1beta1.PhaseSucceeded)},
			samples{`jobs_finished_total{operation="custom",phase="Succeeded"}`: 1}},
		"approved": {history{pending, pending, asking("a", approvals.Unchecked), asking("a", approvals.Approved), in(incident.Repairing)},
			samples{`asks_ended_total{result="approved"}`: 1}},
		"approved for later": {history{pending, asking("a", approvals.Scheduled), asking("a", approvals.Approved)}, samples{`asks_ended_total{result="approved"}`: 1}},
		"denied":             {history{pending, denied, denied}, samples{`asks_ended_total{result="denied"}`: 1}},
		"expired":            {history{pending, asking("a", approvals.Expired), asking("b", approvals.Pending)}, samples{`asks_ended_total{result="expired"}`: 1}},
		"withdrawn":          {history{pending, asking("b", approvals.Pending), in(incident.Verifying)}, samples{`asks_ended_total{result="withdrawn"}`: 2}},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			m := New("v1")
			for i := 1; i < len(test.history); i++ {
				m.Saved(&test.history[i-1], &test.history[i])
			}
			requireSamples(t, m, test.want)
		})
	}
}
