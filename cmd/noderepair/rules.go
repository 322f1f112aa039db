package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/noderepair/noderepair/internal/paste"
	"github.com/noderepair/noderepair/internal/rulefile"
)

func rulesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rules",
		Short: "Work with rule files",
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 {
				return unchecked(fmt.Errorf("there is no command %q. Use: noderepair rules check FILE", "rules "+args[0]))
			}
			return cmd.Help()
		},
	}
	cmd.AddCommand(rulesCheckCommand())
	return cmd
}

// rulesCheck is everything that `noderepair rules check` can be told.
type rulesCheck struct {
	output  string
	pastes  []string
	cluster clusterFlags
}

func rulesCheckCommand() *cobra.Command {
	var c rulesCheck
	cmd := &cobra.Command{
		Use:   "check FILE...",
		Short: "Find the mistakes in rules, and see what they would do to a node",
		Long: fmt.Sprintf(`Find the mistakes in NodeRepairers and NodeOperations, with no cluster.

A FILE is YAML or JSON of up to %d MiB, and - is standard input. With --paste, --node or --all,
it also shows which of these rules would take each fault of a node, and what would follow.

It exits with 0 if there is no mistake, 1 if there is, and 2 if it cannot read its input.`, rulefile.MaxBytes>>20),
		Example: `  noderepair rules check rules.yaml
  kubectl describe node node-1 | noderepair rules check rules.yaml --paste -
  kubectl -n kube-system get noderepairers,nodeoperations -o yaml | noderepair rules check - --node node-1`,
		RunE: c.run,
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVarP(&c.output, "output", "o", "text", "text or json")
	flags.StringArrayVar(&c.pastes, "paste", nil, "file with kubectl's output about a node, or - for standard input; can be repeated")
	c.cluster.bind(flags)
	flags.Lookup("namespace").Usage = "The namespace from which the bot reads its rules (default kube-system)"
	cmd.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error { return unchecked(flagError(cmd, err)) })
	return cmd
}

func unchecked(err error) error { return exitError{exitUnread, err} }

func (c *rulesCheck) run(cmd *cobra.Command, paths []string) error {
	// There is nothing to clean up, so Ctrl-C may end a wait for standard input.
	signal.Reset(os.Interrupt, syscall.SIGTERM)
	report, err := c.check(cmd, paths)
	if err != nil {
		return unchecked(err)
	}
	if c.output == "json" {
		err = report.writeJSON(cmd.OutOrStdout())
	} else {
		err = report.writeText(cmd.OutOrStdout())
	}
	if err != nil {
		return unchecked(err)
	}
	if !report.Valid {
		return errors.New("the rules have mistakes")
	}
	return nil
}

func (c *rulesCheck) check(cmd *cobra.Command, paths []string) (*rulesReport, error) {
	if err := c.validate(paths); err != nil {
		return nil, err
	}
	files := make([]rulefile.File, len(paths))
	for i, path := range paths {
		// One byte more shows that a file is over the limit.
		source, err := readSource(cmd.InOrStdin(), path, rulefile.MaxBytes+1)
		if err != nil {
			return nil, fmt.Errorf("cannot read the rules: %w", err)
		}
		files[i] = rulefile.File{Name: source.Name, Data: source.Data}
	}
	result, err := rulefile.Check(files, cmp.Or(c.cluster.overrides.Context.Namespace, metav1.NamespaceSystem))
	if err != nil {
		return nil, err
	}
	nodes, err := c.readNodes(cmd)
	if err != nil {
		return nil, err
	}
	return newRulesReport(result, nodes), nil
}

func (c *rulesCheck) validate(paths []string) error {
	switch {
	case len(paths) == 0:
		return errors.New("no rules were given. Name a file, or - for standard input")
	case c.output != "text" && c.output != "json":
		return fmt.Errorf("there is no output %q. Set -o to text or json", c.output)
	case slices.Contains(paths, "-") && slices.Contains(c.pastes, "-"):
		return errors.New("standard input cannot hold both the rules and the paste. Put one of them in a file")
	case len(c.pastes) > 0 && c.cluster.chosen():
		return errors.New("nodes come from a paste or from the cluster. Leave out --paste, or --node and --all")
	}
	return nil
}

func (c *rulesCheck) readNodes(cmd *cobra.Command) ([]paste.Node, error) {
	switch {
	case c.cluster.chosen():
		return c.cluster.read(cmd.Context())
	case len(c.pastes) > 0:
		return c.readLabelledPastes(cmd)
	}
	return nil, nil
}

func (c *rulesCheck) readLabelledPastes(cmd *cobra.Command) ([]paste.Node, error) {
	if err := checkSizes(c.pastes); err != nil {
		return nil, err
	}
	sources := make([]paste.Source, len(c.pastes))
	for i, path := range c.pastes {
		var err error
		if sources[i], err = readSource(cmd.InOrStdin(), path, paste.MaxBytes+1); err != nil {
			return nil, fmt.Errorf("cannot read the paste: %w", err)
		}
	}
	nodes, err := paste.Read(sources)
	if err != nil {
		return nil, err
	}
	addLabels(nodes, sources)
	return nodes, nil
}
