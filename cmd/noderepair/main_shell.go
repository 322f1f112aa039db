package main

import (
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

// The names under which kubectl looks for a plugin, and for its completions.
const (
	pluginProgram    = "kubectl-noderepair"
	completerProgram = "kubectl_complete-noderepair"
)

// exampleCall finds the program where an example starts a command with it.
var exampleCall = regexp.MustCompile(`(?m)(^ *|\| )noderepair `)

// invokedAs fits the commands to the name that the program was started under.
func invokedAs(root *cobra.Command, argv []string) *cobra.Command {
	args := argv[1:]
	switch strings.TrimSuffix(filepath.Base(argv[0]), ".exe") {
	case pluginProgram:
		root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl noderepair"}
		eachCommand(root, func(cmd *cobra.Command) {
			cmd.Example = exampleCall.ReplaceAllString(cmd.Example, "${1}kubectl noderepair ")
		})
	case completerProgram:
		args = append([]string{cobra.ShellCompRequestCmd}, args...)
	}
	root.SetArgs(args)
	return root
}

// completeChoices has the shell offer the values of each flag that takes one of a few.
func completeChoices(cmd *cobra.Command) {
	choices := map[string][]string{
		"output":            {"text", "json"},
		"log-level":         {"debug", "info", "warn", "error"},
		"cloud-credentials": {"access-key", "rrsa", "ecs-ram-role"},
	}
	if cmd.Name() == "audit" {
		choices["output"] = slices.Sorted(maps.Keys(auditWriters))
	}
	for flag, values := range choices {
		// It fails only where the command has no such flag, or completes it by itself.
		_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp))
	}
}

func eachCommand(cmd *cobra.Command, visit func(*cobra.Command)) {
	visit(cmd)
	for _, child := range cmd.Commands() {
		eachCommand(child, visit)
	}
}
