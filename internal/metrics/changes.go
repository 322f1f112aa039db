package metrics

import (
	"cmp"
	"slices"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/noderepair/noderepair/approvals"
	"github.com/noderepair/noderepair/internal/incident"
)

// askWithdrawn is the end of an ask that was taken back unanswered.
const askWithdrawn approvals.Outcome = "withdrawn"

var askResults = []approvals.Outcome{approvals.Approved, approvals.Denied, approvals.Postponed, approvals.Expired, askWithdrawn}

// recoveryBuckets run from half a minute to a day.
var recoveryBuckets = []float64{30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 14400, 43200, 86400}

// changes counts what happens to incidents.
type changes struct {
	opened                   prometheus.Counter
	ended, jobs, asks, holds *prometheus.CounterVec
	recovery                 *prometheus.HistogramVec
}

func newChanges(auto promauto.Factory) *changes {
	c := &changes{
		opened: auto.NewCounter(prometheus.CounterOpts{Name: prefix + "incidents_opened_total", Help: "Incidents that got a card, or relapsed."}),
		ended:  counter(auto, "incidents_ended_total", "Incidents that ended.", "result", endedStates),
		asks:   counter(auto, "asks_ended_total", "Asks that stopped waiting for an answer.", "result", askResults),
		holds:  counter[string](auto, "holds_started_total", "Times that a problem was held, or held for a new reason.", "reason", nil),
		jobs: auto.NewCounterVec(prometheus.CounterOpts{
			Name: prefix + "jobs_finished_total", Help: "NodeJobs that finished.",
		}, []string{"operation", "phase"}),
		recovery: auto.NewHistogramVec(prometheus.HistogramOpts{
			Name: prefix + "time_to_recover_seconds", Help: "Time from the first sight of a fault until it cleared, without the settling time.",
			Buckets: recoveryBuckets,
		}, []string{"result"}),
	}
	for _, operation := range operations() {
		for _, phase := range finishedPhases {
			c.jobs.WithLabelValues(operation, string(phase))
		}
	}
	for _, state := range recoveredStates {
		c.recovery.WithLabelValues(string(state))
	}
	return c
}

// Saved counts what one commit has changed. Before is the node's previous
// incident, which may be another one or the zero value.
func (m *Metrics) Saved(before, after *incident.Incident) {
	if before.ID != after.ID {
		before = &incident.Incident{}
	}
	m.changes.countIncident(before.State(), after.State())
	m.changes.countJobs(before.Runs, after.Runs)
	for _, was := range before.Problems {
		m.changes.countAsk(was.Ask, problem(after, was.Key))
	}
	for _, now := range after.Problems {
		m.changes.countProblem(problem(before, now.Key), &now)
	}
}

// problem returns the zero value if the incident has none with that key.
func problem(inc *incident.Incident, key string) *incident.Problem {
	if i := slices.IndexFunc(inc.Problems, func(p incident.Problem) bool { return p.Key == key }); i >= 0 {
		return &inc.Problems[i]
	}
	return &incident.Problem{}
}

func isOpen(state incident.State) bool { return slices.Contains(openStates, state) }

func (c *changes) countIncident(was, now incident.State) {
	switch {
	case !isOpen(was) && isOpen(now):
		c.opened.Inc()
	case isOpen(was) && now.Ended():
		c.ended.WithLabelValues(string(now)).Inc()
	}
}

func (c *changes) countJobs(before, after []incident.Run) {
	for _, run := range after {
		counted := slices.ContainsFunc(before, func(was incident.Run) bool { return was.Job == run.Job && was.Phase.Finished() })
		if run.Phase.Finished() && !counted {
			c.jobs.WithLabelValues(operationLabel(&run), string(run.Phase)).Inc()
		}
	}
}

func (c *changes) countProblem(was, now *incident.Problem) {
	switch {
	case now.State == incident.Held && (was.State != incident.Held || was.Wait.Reason != now.Wait.Reason):
		c.holds.WithLabelValues(now.Wait.Reason).Inc()
	case isOpen(was.State) && slices.Contains(recoveredStates, now.State):
		took := cmp.Or(now.ClearSince, now.EndedAt).Sub(now.FirstSeen)
		c.recovery.WithLabelValues(string(now.State)).Observe(took.Seconds())
	}
}

func (c *changes) countAsk(was *incident.Ask, now *incident.Problem) {
	if was == nil || !undecided(was.Outcome) {
		return
	}
	if result := askResult(was.ID, now); !undecided(result) {
		c.asks.WithLabelValues(string(result)).Inc()
	}
}

func undecided(outcome approvals.Outcome) bool {
	return outcome == approvals.Pending || outcome == approvals.Unchecked
}

// askResult says what has become of one of the problem's asks.
func askResult(id string, now *incident.Problem) approvals.Outcome {
	switch {
	case now.Veto != nil && now.Veto.Ask == id:
		return approvals.Denied
	case now.Ask == nil || now.Ask.ID != id || now.Ask.Outcome == approvals.Void:
		return askWithdrawn
	case now.Ask.Outcome == approvals.Scheduled:
		return approvals.Approved
	}
	return now.Ask.Outcome
}
