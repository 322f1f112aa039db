package metrics

import (
	"cmp"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/approvals"
	"github.com/noderepair/noderepair/internal/incident"
	"github.com/noderepair/noderepair/internal/policy"
)

// Source is what a scrape of the leader reads. None of it may use the network.
type Source struct {
	// Active returns the stored incidents that are still being followed.
	Active func() ([]incident.Incident, error)
	Blind  func() (since time.Time, blind bool)
	Paused func() policy.Pause
	// Standbys lists the replicas that have a recent copy of the state file.
	Standbys func() []string
	Now      func() time.Time
}

// Lead shows this replica as the leader, with the gauges of the source, until stop is called.
func (m *Metrics) Lead(source Source) (stop func()) {
	m.gauges.source.Store(&source)
	return func() { m.gauges.source.CompareAndSwap(&source, nil) }
}

// gauges reads the present at each scrape. A standby's state file is only a copy, so it shows only that it does not lead.
type gauges struct {
	source         atomic.Pointer[Source]
	slackConnected atomic.Bool

	described                                           []*prometheus.Desc
	leader, standbys, blind, paused, connected          *prometheus.Desc
	incidents, unattended, jobs, asks, oldestAsk, holds *prometheus.Desc
}

func newGauges() *gauges {
	g := &gauges{}
	g.leader = g.define("leader", "1 on the replica that acts, and 0 on a standby.")
	g.standbys = g.define("standbys", "Replicas that have a recent copy of the leader's state file.")
	g.blind = g.define("blind", "1 while the watch of the cluster is broken.")
	g.paused = g.define("paused", "1 while the emergency pause is on.")
	g.connected = g.define("slack_connected", "1 while the socket to Slack is open.")
	g.incidents = g.define("incidents_open", "Open incidents, by the state on their card.", "state")
	g.unattended = g.define("incidents_unattended", "Incidents that need a person, on nodes that nobody has taken or snoozed.")
	g.jobs = g.define("jobs_open", "NodeJobs of open incidents that have not finished.", "operation", "phase")
	g.asks = g.define("asks_open", "Asks that wait for an answer.")
	g.oldestAsk = g.define("oldest_ask_age_seconds", "How long the oldest open ask has waited, or 0.")
	g.holds = g.define("holds_open", "Problems whose repair is held.", "reason")
	return g
}

func (g *gauges) define(name, help string, labels ...string) *prometheus.Desc {
	desc := prometheus.NewDesc(prefix+name, help, labels, nil)
	g.described = append(g.described, desc)
	return desc
}

// Describe implements prometheus.Collector.
func (g *gauges) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range g.described {
		out <- desc
	}
}

// Collect implements prometheus.Collector.
func (g *gauges) Collect(out chan<- prometheus.Metric) {
	source, send := g.source.Load(), sink(out)
	send.gauge(g.leader, oneIf(source != nil))
	if source == nil {
		return
	}
	active, err := source.Active()
	if err != nil {
		// The scrape fails, which raises an alert. Zeros would end the alerts that are firing.
		out <- prometheus.NewInvalidMetric(g.incidents, fmt.Errorf("read the state file: %w", err))
		return
	}
	_, blind := source.Blind()
	send.gauge(g.standbys, float64(len(source.Standbys())))
	send.gauge(g.blind, oneIf(blind))
	send.gauge(g.paused, oneIf(source.Paused().On))
	send.gauge(g.connected, oneIf(g.slackConnected.Load()))
	g.collectIncidents(send, active)
	g.collectJobs(send, active)
	g.collectAsks(send, active, source.Now())
	g.collectHolds(send, active)
}

type sink chan<- prometheus.Metric

func (s sink) gauge(desc *prometheus.Desc, value float64, labels ...string) {
	s <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
}

func (g *gauges) collectIncidents(send sink, active []incident.Incident) {
	byState := map[incident.State]float64{}
	var unattended float64
	for _, inc := range active {
		byState[inc.State()]++
		stuck := slices.ContainsFunc(inc.Problems, func(p incident.Problem) bool { return p.State == incident.NeedsHuman })
		unattended += oneIf(stuck && !inc.Node.Taken() && !inc.Node.Snoozed())
	}
	for _, state := range openStates {
		send.gauge(g.incidents, byState[state], string(state))
	}
	send.gauge(g.unattended, unattended)
}

func (g *gauges) collectJobs(send sink, active []incident.Incident) {
	type kind struct {
		operation string
		phase     v1beta1.Phase
	}
	jobs := map[kind]float64{}
	for _, inc := range active {
		for _, run := range inc.Runs {
			jobs[kind{operationLabel(&run), cmp.Or(run.Phase, v1beta1.PhasePending)}]++
		}
	}
	for _, operation := range operations() {
		for _, phase := range openPhases {
			send.gauge(g.jobs, jobs[kind{operation, phase}], operation, string(phase))
		}
	}
}

func (g *gauges) collectAsks(send sink, active []incident.Incident, now time.Time) {
	var open float64
	var oldest time.Duration
	for _, inc := range active {
		for _, pr := range inc.Problems {
			if pr.Ask == nil || pr.Ask.Outcome != approvals.Pending {
				continue
			}
			open++
			// The first entry is the ask itself, and later ones are reminders.
			if i := slices.IndexFunc(inc.Timeline, func(e incident.Entry) bool { return e.Ask == pr.Ask.ID }); i >= 0 {
				oldest = max(oldest, now.Sub(inc.Timeline[i].At))
			}
		}
	}
	send.gauge(g.asks, open)
	send.gauge(g.oldestAsk, oldest.Seconds())
}

func (g *gauges) collectHolds(send sink, active []incident.Incident) {
	byReason := map[string]float64{}
	for _, inc := range active {
		for _, pr := range inc.Problems {
			if pr.State == incident.Held {
				byReason[pr.Wait.Reason]++
			}
		}
	}
	for reason, held := range byReason {
		send.gauge(g.holds, held, reason)
	}
}
