package outage

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/noderepair/noderepair/internal/store"
)

func TestOnlyLongOutagesAreFiled(t *testing.T) {
	st, err := store.Open(filepath.Join(t.TempDir(), "state.db"))
	if err != nil {
		t.Fatal(err)
	}
	defer st.Close()
	start := time.Date(2026, 1, 5, 3, 0, 0, 0, time.UTC)
	at := func(seconds int) time.Time { return start.Add(time.Duration(seconds) * time.Second) }
	var now time.Time
	meter := Meter{What: "oos", Store: st, Now: func() time.Time { return now }}
	for _, call := range []struct {
		second  int
		reached bool
	}{{0, false}, {59, true}, {100, false}, {130, false}, {200, true}, {300, false}, {400, false}, {9000, true}} {
		now = at(call.second)
		meter.Report(call.reached)
	}
	got, err := st.Outages(start)
	if diff := cmp.Diff([]store.Outage{{What: "oos", From: at(100), To: at(200)}, {What: "oos", From: at(300), To: at(400)}}, got); err != nil || diff != "" {
		t.Errorf("outages (-want +got): %v\n%s", err, diff)
	}
}
