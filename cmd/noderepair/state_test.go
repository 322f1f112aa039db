package main

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestStateScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata/state", RequireExplicitExec: true,
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"record": recordTrail, "serve": serveState, "cut": cutInHalf, "gzip": gzipFile,
		},
	})
}

// cut FILE drops the second half of a file.
func cutInHalf(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(os.Truncate(ts.MkAbs(args[0]), int64(len(ts.ReadFile(args[0]))/2)))
}

// gzip FILE writes FILE.gz.
func gzipFile(ts *testscript.TestScript, _ bool, args []string) {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, err := io.WriteString(w, ts.ReadFile(args[0]))
	ts.Check(errors.Join(err, w.Close()))
	ts.Check(os.WriteFile(ts.MkAbs(args[0]+".gz"), packed.Bytes(), 0o600))
}

func TestStateCheckTellsDamageFromUnreadInput(t *testing.T) {
	absent := filepath.Join(t.TempDir(), "absent")
	for args, want := range map[string]int{
		"-": 1, absent: exitUnread, t.TempDir(): exitUnread, "--state-file " + absent: exitUnread,
		"- -o yaml": exitUnread, "a b": exitUnread, "--nope": exitUnread,
	} {
		root := rootCommand()
		root.SetArgs(strings.Fields("state check " + args))
		root.SetIn(strings.NewReader("This is no database."))
		if err := root.ExecuteContext(t.Context()); err == nil || exitCode(err) != want {
			t.Errorf("state check %s gave code %d and %v, want %d", args, exitCode(err), err, want)
		}
	}
}

func TestBackupIsNotWrittenToATerminal(t *testing.T) {
	terminal, err := os.OpenFile("/dev/ptmx", os.O_RDWR, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer terminal.Close()
	root := rootCommand()
	root.SetArgs([]string{"state", "backup", "--state-file", filepath.Join(t.TempDir(), "state.db")})
	root.SetOut(terminal)
	if err := root.ExecuteContext(t.Context()); err == nil || !strings.Contains(err.Error(), "without -t") {
		t.Errorf("got %v, want a refusal", err)
	}
}
