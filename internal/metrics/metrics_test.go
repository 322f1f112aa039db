package metrics

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/approvals"
	"github.com/noderepair/noderepair/internal/incident"
	"github.com/noderepair/noderepair/internal/policy"
)

var noon = time.Date(2030, 1, 2, 12, 0, 0, 0, time.UTC)

// samples holds values by series, without the prefix.
type samples map[string]float64

func get(t *testing.T, m *Metrics, path string) *httptest.ResponseRecorder {
	t.Helper()
	response := httptest.NewRecorder()
	m.routes().ServeHTTP(response, httptest.NewRequestWithContext(t.Context(), http.MethodGet, path, http.NoBody))
	return response
}

func scrape(t *testing.T, m *Metrics) samples {
	t.Helper()
	found := samples{}
	for line := range strings.Lines(get(t, m, "/metrics").Body.String()) {
		if sample, ours := strings.CutPrefix(strings.TrimSpace(line), prefix); ours {
			space := strings.LastIndexByte(sample, ' ')
			value, err := strconv.ParseFloat(sample[space+1:], 64)
			if err != nil {
				t.Fatal(err)
			}
			found[sample[:space]] = value
		}
	}
	return found
}

// requireSamples compares every sample that is not zero, apart from the build and the buckets.
func requireSamples(t *testing.T, m *Metrics, want samples) {
	t.Helper()
	got := samples{}
	for series, value := range scrape(t, m) {
		if value != 0 && !strings.HasPrefix(series, "build_info") && !strings.Contains(series, "_bucket{") {
			got[series] = value
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("samples (-want +got):\n%s", diff)
	}
}

func sourceOf(active ...incident.Incident) Source {
	return Source{
		Active:   func() ([]incident.Incident, error) { return active, nil },
		Blind:    func() (time.Time, bool) { return time.Time{}, false },
		Standbys: func() []string { return []string{"node-2"} },
		Paused:   func() policy.Pause { return policy.Pause{} },
		Now:      func() time.Time { return noon },
	}
}

func with(problems ...incident.Problem) incident.Incident {
	return incident.Incident{ID: "one", Problems: problems}
}

func in(state incident.State) incident.Incident { return with(incident.Problem{State: state}) }

func held(reason string) incident.Incident {
	return with(incident.Problem{State: incident.Held, Wait: policy.Wait{Reason: reason}})
}

func asking(id string, outcome approvals.Outcome) incident.Incident {
	return with(incident.Problem{State: incident.AwaitingApproval, Ask: &incident.Ask{Request: approvals.Request{ID: id}, Outcome: outcome}})
}

func running(operation string, phase v1beta1.Phase) incident.Incident {
	inc := in(incident.Repairing)
	inc.Runs = []incident.Run{{Job: "job-1", Operation: operation, Phase: phase}}
	return inc
}

func TestTheLeaderShowsThePresent(t *testing.T) {
	older, newer := asking("a", approvals.Pending), asking("b", approvals.Pending)
	older.Timeline = []incident.Entry{{At: noon.Add(-time.Hour)}, {Ask: "a", At: noon.Add(-20 * time.Minute)}, {Ask: "a", At: noon}}
	newer.Timeline = []incident.Entry{{Ask: "b", At: noon.Add(-time.Minute)}}
	newer.Problems = append(newer.Problems, incident.Problem{State: incident.NeedsHuman})
	expired, taken := asking("c", approvals.Expired), in(incident.NeedsHuman)
	expired.Problems[0].State, taken.Node.TakenBy = incident.NeedsHuman, approvals.Person{ID: "U1", Name: "ann"}
	source := sourceOf(older, newer, expired, taken, held("snoozed"), held("snoozed"),
		running("reboot", v1beta1.PhaseRunning), running("reboot", v1beta1.PhaseFailed), running("my-script", ""))
	source.Blind = func() (time.Time, bool) { return noon, true }

	m := New("v1")
	m.SlackConnected(true)
	stop := m.Lead(source)
	requireSamples(t, m, samples{
		"leader": 1, "standbys": 1, "blind": 1, "slack_connected": 1, "asks_open": 2, "oldest_ask_age_seconds": 1200, "incidents_unattended": 2,
		`incidents_open{state="awaiting-approval"}`: 2, `incidents_open{state="needs-human"}`: 2,
		`incidents_open{state="held"}`: 2, `incidents_open{state="repairing"}`: 3, `holds_open{reason="snoozed"}`: 2,
		`jobs_open{operation="reboot",phase="Running"}`: 1, `jobs_open{operation="custom",phase="Pending"}`: 1,
	})
	stop()
	requireSamples(t, m, samples{})

	paused := sourceOf()
	paused.Paused = func() policy.Pause { return policy.Pause{On: true} }
	m.SlackConnected(false)
	m.Lead(paused)
	stop() // the end of an earlier term
	requireSamples(t, m, samples{"leader": 1, "standbys": 1, "paused": 1})
}

func TestAStandbyHasWhatAlertsNeedAndNoMore(t *testing.T) {
	got := scrape(t, New("v1"))
	for series, want := range map[string]bool{
		"leader": true, `slack_calls_total{result="ok"}`: true, `slack_calls_total{result="error"}`: true, `oos_calls_total{result="error"}`: true,
		`asks_ended_total{result="expired"}`: true, `jobs_finished_total{operation="reboot",phase="Unknown"}`: true,
		"slack_connected": false, "blind": false,
	} {
		if _, has := got[series]; has != want {
			t.Errorf("has %s: %t, want %t", series, has, want)
		}
	}
}

func TestAnUnreadableStateFileFailsTheScrape(t *testing.T) {
	m, source := New("v1"), sourceOf()
	source.Active = func() ([]incident.Incident, error) { return nil, errors.New("input/output error") }
	m.Lead(source)
	if got := get(t, m, "/metrics"); got.Code != http.StatusInternalServerError || !strings.Contains(got.Body.String(), "read the state file") {
		t.Errorf("got %d %q, want a 500 that names the state file", got.Code, got.Body)
	}
}

func TestCallsAndChecks(t *testing.T) {
	m := New("v1")
	m.SlackCalled(false)
	m.OOSCalled(true)
	m.SetCheck("rules", true)
	m.SetCheck("clock", true)
	m.SetCheck("clock", false)
	requireSamples(t, m, samples{`slack_calls_total{result="error"}`: 1, `oos_calls_total{result="ok"}`: 1, `check_failed{check="rules"}`: 1})
}
