// Package metrics tells Prometheus and the kubelet how the bot is doing.
//
// The names are promised to stay. Every label's values are fixed in the code,
// so no node and no user can add a series.
package metrics

import (
	"runtime"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

const prefix = "noderepair_"

// The results of a call.
const (
	callOK     = "ok"
	callFailed = "error"
)

// Metrics holds one replica's metrics. It is safe for concurrent use.
type Metrics struct {
	registry             *prometheus.Registry
	changes              *changes
	gauges               *gauges
	slackCalls, oosCalls *prometheus.CounterVec
	checks               *prometheus.GaugeVec
	ready                atomic.Bool
}

// New returns the metrics of a replica that is not ready and does not lead.
func New(version string) *Metrics {
	registry := prometheus.NewRegistry()
	auto := promauto.With(registry)
	results := []string{callOK, callFailed}
	m := &Metrics{
		registry:   registry,
		changes:    newChanges(auto),
		gauges:     newGauges(),
		slackCalls: counter(auto, "slack_calls_total", "Calls to Slack's Web API.", "result", results),
		oosCalls:   counter(auto, "oos_calls_total", "Calls to OOS.", "result", results),
		checks: auto.NewGaugeVec(prometheus.GaugeOpts{
			Name: prefix + "check_failed", Help: "1 if this check of noderepair doctor failed when the bot last ran it.",
		}, []string{"check"}),
	}
	auto.NewGauge(prometheus.GaugeOpts{
		Name: prefix + "build_info", Help: "Always 1. The labels name the build.",
		ConstLabels: prometheus.Labels{"version": version, "goversion": runtime.Version()},
	}).Set(1)
	registry.MustRegister(m.gauges, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return m
}

// counter starts the series of these values at zero, since increase() misses a series' first sample.
func counter[V ~string](auto promauto.Factory, name, help, label string, values []V) *prometheus.CounterVec {
	vec := auto.NewCounterVec(prometheus.CounterOpts{Name: prefix + name, Help: help}, []string{label})
	for _, value := range values {
		vec.WithLabelValues(string(value))
	}
	return vec
}

// SlackCalled counts a call to Slack's Web API.
func (m *Metrics) SlackCalled(ok bool) { m.slackCalls.WithLabelValues(callResult(ok)).Inc() }

// OOSCalled counts a call to OOS.
func (m *Metrics) OOSCalled(ok bool) { m.oosCalls.WithLabelValues(callResult(ok)).Inc() }

// SlackConnected notes whether the socket that brings clicks and commands is open.
func (m *Metrics) SlackConnected(connected bool) { m.gauges.slackConnected.Store(connected) }

// SetCheck notes how a check went. Its name becomes a label, so it must be a fixed id.
func (m *Metrics) SetCheck(check string, failed bool) {
	m.checks.WithLabelValues(check).Set(oneIf(failed))
}

func callResult(ok bool) string {
	if ok {
		return callOK
	}
	return callFailed
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
