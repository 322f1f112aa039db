package metrics

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/client_golang/prometheus/testutil/promlint"

	"github.com/noderepair/noderepair/internal/incident"
)

const (
	manual    = "../../docs/operating.md"
	alerts    = "../../deploy/chart/files/alerts.yaml"
	dashboard = "../../deploy/grafana-dashboard.json"
)

// everything returns metrics that have a series of every name.
func everything() *Metrics {
	m, inc := New("v1"), held("snoozed")
	m.Lead(sourceOf(inc))
	m.Saved(&incident.Incident{}, &inc)
	m.SetCheck("rules", false)
	return m
}

func findAll(t *testing.T, path, pattern string) []string {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	var found []string
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(string(content), -1) {
		found = append(found, match[1])
	}
	if len(found) == 0 {
		t.Fatalf("nothing in %s matches %s", path, pattern)
	}
	return found
}

func TestNamesFollowTheConventions(t *testing.T) {
	problems, err := promlint.New(get(t, everything(), "/metrics").Body).Lint()
	if err != nil || len(problems) > 0 {
		t.Errorf("promlint found %v, error %v", problems, err)
	}
}

func TestTheManualListsEveryMetric(t *testing.T) {
	families, err := everything().registry.Gather()
	if err != nil {
		t.Fatal(err)
	}
	var want []string
	for _, family := range families {
		if !strings.HasPrefix(family.GetName(), prefix) {
			continue
		}
		var labels []string
		for _, label := range family.GetMetric()[0].GetLabel() {
			labels = append(labels, " `"+label.GetName()+"`")
		}
		want = append(want, fmt.Sprintf("| `%s` | %s |%s |", family.GetName(), strings.ToLower(family.GetType().String()), strings.Join(labels, ",")))
	}
	got := findAll(t, manual, "(?m)^(\\| `"+prefix+`(?:[^|]*\|){3})`)
	slices.Sort(got)
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("correct the tables in docs/operating.md (-code +manual):\n%s", diff)
	}
}

func TestTheManualExplainsEveryAlert(t *testing.T) {
	if diff := cmp.Diff(findAll(t, alerts, `- alert: (\w+)`), findAll(t, manual, `### (NodeRepair\w+)`)); diff != "" {
		t.Errorf("correct the alerts in docs/operating.md (-rules +manual):\n%s", diff)
	}
}

func TestAlertsAndDashboardReadSeriesThatExist(t *testing.T) {
	exists := map[string]bool{}
	for series := range scrape(t, everything()) {
		name, _, _ := strings.Cut(series, "{")
		exists[series], exists[name] = true, true
	}
	for _, path := range []string{alerts, dashboard} {
		for _, selector := range findAll(t, path, prefix+`(\w+(?:\{[^}]*\})?)`) {
			if !exists[strings.ReplaceAll(selector, `\"`, `"`)] {
				t.Errorf("%s reads %s%s, which the bot does not have", path, prefix, selector)
			}
		}
	}
}
