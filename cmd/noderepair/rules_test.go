package main

import (
	"io"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/noderepair/noderepair/internal/rulefile"
)

func TestRulesScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{Dir: "testdata/rules", RequireExplicitExec: true})
}

func TestRulesCheckTellsMistakesFromUnreadInput(t *testing.T) {
	const misspelt = "apiVersion: nodes.alibabacloud.com/v1beta1\nkind: NodeRepairer\nmetadata: {name: a}\nspec: {mode: obsrve}\n"
	for _, tc := range []struct {
		args, stdin string
		code        int
		want        string
	}{
		{"check -", misspelt, 1, "have mistakes"},
		{"check -", "spec:\n\tmode: observe", exitUnread, "tab"},
		{"check -", misspelt + strings.Repeat("#", rulefile.MaxBytes), exitUnread, "limit"},
		{"check absent.yaml", "", exitUnread, "absent.yaml"},
		{"check", "", exitUnread, "Name a file"},
		{"check - --paste -", misspelt, exitUnread, "both"},
		{"check - --paste absent.txt", misspelt, exitUnread, "absent.txt"},
		{"check - --paste a --node b", misspelt, exitUnread, "Leave out"},
		{"check - -o yaml", misspelt, exitUnread, "text or json"},
		{"check --nope", "", exitUnread, "--help"},
		{"chek -", "", exitUnread, "rules check"},
	} {
		root := rootCommand()
		root.SetArgs(strings.Fields("rules " + tc.args))
		root.SetIn(strings.NewReader(tc.stdin))
		root.SetOut(io.Discard)
		if err := root.ExecuteContext(t.Context()); err == nil || exitCode(err) != tc.code || !strings.Contains(err.Error(), tc.want) {
			t.Errorf("rules %s gave code %d and %v, want %d and %q", tc.args, exitCode(err), err, tc.code, tc.want)
		}
	}
}
