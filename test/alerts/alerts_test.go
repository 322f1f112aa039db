// Package alerts_test has promtool judge the alerts and the dashboard's queries.
package alerts_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/noderepair/noderepair/test/internal/tools"
)

const deploy = "../../deploy/"

func TestAlertsAreValid(t *testing.T) {
	promtool(t, "check", "rules", deploy+"chart/files/alerts.yaml")
}

func TestAlertsFireOnlyWhenTheyShould(t *testing.T) {
	promtool(t, "test", "rules", deploy+"alerts_test.yaml")
}

// promtool parses only rule files, so each query becomes a recording rule.
func TestDashboardQueriesAreValid(t *testing.T) {
	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	content, err := os.ReadFile(deploy + "grafana-dashboard.json")
	if err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal(content, &dashboard); err != nil || len(dashboard.Panels) == 0 {
		t.Fatalf("the dashboard has %d panels, error %v", len(dashboard.Panels), err)
	}
	rules := []byte("groups:\n- name: dashboard\n  rules:\n")
	for i, panel := range dashboard.Panels {
		for j, target := range panel.Targets {
			rules = fmt.Appendf(rules, "  - {record: panel%d_query%d, expr: %q}\n", i, j, target.Expr)
		}
	}
	path := filepath.Join(t.TempDir(), "rules.yaml")
	if err := os.WriteFile(path, rules, 0o600); err != nil {
		t.Fatal(err)
	}
	promtool(t, "check", "rules", path)
}

func promtool(t *testing.T, args ...string) {
	t.Helper()
	path, err := tools.Promtool(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	if output, err := exec.CommandContext(t.Context(), path, args...).CombinedOutput(); err != nil {
		t.Errorf("promtool %q: %v\n%s", args, err, output)
	}
}
