// Command noderepair-sandbox runs the real bot against a local control plane,
// simulated nodes, and stand-ins for Slack and OOS, until it is told to stop.
package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/spf13/cobra"
	"mvdan.cc/sh/v3/syntax"

	"github.com/noderepair/noderepair/test/internal/fleet"
	"github.com/noderepair/noderepair/test/internal/sandbox"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	err := newCommand().ExecuteContext(ctx)
	// A signal is the ordinary way out, even when it cuts the start short.
	failed := err != nil && ctx.Err() == nil
	stop()
	if failed {
		fmt.Fprintln(os.Stderr, "noderepair-sandbox:", err)
		os.Exit(1)
	}
}

func newCommand() *cobra.Command {
	var options sandbox.Options
	cmd := &cobra.Command{
		Use:           "noderepair-sandbox --dir DIR",
		Short:         "Run noderepair in a small local cluster, with stand-ins for Slack and OOS",
		Args:          cobra.NoArgs,
		SilenceUsage:  true,
		SilenceErrors: true,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return run(cmd.Context(), cmd.OutOrStdout(), options)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&options.Dir, "dir", "", "folder for data, logs and sandbox.json (required)")
	flags.IntVar(&options.Nodes, "nodes", sandbox.DefaultNodes, "number of simulated nodes")
	flags.StringVar(&options.Listen, "listen", sandbox.DefaultListen, "loopback address of the page")
	flags.StringVar(&options.BotBinary, "bot", besideThisProgram("noderepair"), "path of the noderepair program")
	flags.StringArrayVar(&options.BotArgs, "bot-arg", nil, "a further flag for the bot, such as --bot-arg=--allow-custom-operations")
	return cmd
}

func run(ctx context.Context, out io.Writer, options sandbox.Options) error {
	// Start would take zero for the default.
	if err := fleet.CheckSize(options.Nodes); err != nil {
		return err
	}
	options.Progress = func(stage string) { fmt.Fprintln(out, stage+"...") }
	s, err := sandbox.Start(ctx, options)
	if err != nil {
		return err
	}
	defer s.Close()

	fmt.Fprintf(out, readyMessage, s.URL, shellWord(s.Kubectl), shellWord(s.Kubeconfig), s.BotLog)
	select {
	case <-ctx.Done():
		return nil
	case err := <-s.Failed():
		return err
	}
}

const readyMessage = `
The sandbox is ready. Open this page and break a node:

    %s

In another terminal:

    %s --kubeconfig %s get nodes

The bot's log is %s. Ctrl-C stops everything.
`

func besideThisProgram(name string) string {
	self, err := os.Executable()
	if err != nil {
		return name
	}
	return filepath.Join(filepath.Dir(self), name)
}

// shellWord quotes a path so that it can be pasted into a shell.
func shellWord(path string) string {
	if quoted, err := syntax.Quote(path, syntax.LangPOSIX); err == nil {
		return quoted
	}
	return path
}
