package main

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/noderepair/noderepair/internal/audit"
	"github.com/noderepair/noderepair/internal/control"
	"github.com/noderepair/noderepair/internal/store"
)

func TestAuditScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:  "testdata/audit",
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"record": recordTrail, "serve": serveState},
	})
}

// record STATE-FILE RECORDS stores the JSON lines of a file.
func recordTrail(ts *testscript.TestScript, _ bool, args []string) {
	state, err := store.Open(ts.MkAbs(args[0]))
	ts.Check(err)
	defer state.Close()
	for line := range strings.Lines(ts.ReadFile(args[1])) {
		var r audit.Record
		ts.Check(json.Unmarshal([]byte(line), &r))
		ts.Check(state.Audit(r))
	}
}

// serve STATE-FILE [REFUSAL] holds the file as a running bot does, until the script ends.
func serveState(ts *testscript.TestScript, _ bool, args []string) {
	path := ts.MkAbs(args[0])
	state, err := store.Open(path)
	ts.Check(err)
	ctx, stop := context.WithCancel(context.Background())
	restore := func(_ context.Context, backup *store.Copy) error {
		if len(args) > 1 {
			return errors.New(args[1])
		}
		return state.Restore(backup)
	}
	served := make(chan error, 1)
	go func() { served <- control.Serve(ctx, path, state, restore) }()
	ts.Defer(func() {
		stop()
		ts.Check(errors.Join(<-served, state.Close()))
	})
	ts.Check(wait.PollUntilContextTimeout(ctx, time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
		_, running := control.Reach(ctx, path)
		return running, nil
	}))
}
