package main

import (
	"strings"
	"testing"
)

// invoke runs a command line in this process, and returns what it printed.
func invoke(t *testing.T, argv ...string) (string, error) {
	t.Helper()
	var out strings.Builder
	root := invokedAs(rootCommand(), argv)
	root.SetOut(&out)
	root.SetErr(&out)
	err := root.ExecuteContext(t.Context())
	return out.String(), err
}

func TestWhatACommandLinePrints(t *testing.T) {
	for line, want := range map[string]string{
		"noderepair version":                              "noderepair dev (go1.",
		"noderepair --version":                            "noderepair dev (go1.",
		"noderepair completion bash":                      "__start_noderepair",
		"noderepair __complete audit -o ":                 "csv\njsonl\n:4",
		"noderepair __complete rules check -o ":           "text\njson\n:4",
		"noderepair __complete run --log-level ":          "debug\ninfo\nwarn\nerror\n:4",
		"noderepair __complete run --cloud-credentials ":  "access-key\nrrsa\necs-ram-role\n:4",
		"noderepair release --help":                       "Usage:\n  noderepair release",
		"/bin/kubectl-noderepair release --help":          "Usage:\n  kubectl noderepair release",
		"/bin/kubectl-noderepair.exe rules check --help":  "| kubectl noderepair rules check",
		"/bin/kubectl_complete-noderepair diagnose -o ":   "text\njson\n:4",
		"/bin/kubectl_complete-noderepair slack-manifest": "slack-manifest\t",
	} {
		if got, err := invoke(t, strings.Split(line, " ")...); err != nil || !strings.Contains(got, want) {
			t.Errorf("%s: got %v and\n%s\nwant %q", line, err, got, want)
		}
	}
}
