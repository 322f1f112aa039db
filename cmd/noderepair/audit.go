package main

import (
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/noderepair/noderepair/internal/audit"
	"github.com/noderepair/noderepair/internal/control"
)

// auditWriter exports a trail in one format.
type auditWriter func(io.Writer, audit.Source, audit.Filter) error

var auditWriters = map[string]auditWriter{"jsonl": audit.WriteJSONLines, "csv": audit.WriteCSV}

func auditCommand() *cobra.Command {
	var run settings
	var filter audit.Filter
	var output string
	shared := stateFileFlag(&run)
	cmd := &cobra.Command{
		Use:   "audit",
		Short: "Export the audit trail: who asked for, approved and ran what",
		Long: `Export the audit trail, oldest first. It changes nothing, and works whether or not the bot is running.

A time is a moment (2026-01-05T03:00:00Z), a date (2026-01-05, at 00:00 UTC) or an age (90m, 24h, 7d).`,
		Example: `  noderepair audit --node worker-1 --since 7d
  noderepair audit --since 2026-01-01 --until 2026-02-01 -o csv > january.csv`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			write, known := auditWriters[output]
			if !known {
				return fmt.Errorf("there is no output format %q. Use -o jsonl or -o csv", output)
			}
			if !filter.Until.IsZero() && !filter.Since.Before(filter.Until) {
				return errors.New("--since is not before --until, so no record can match. For one whole day, give --until the next date")
			}
			if err := run.readEnvironment(shared); err != nil {
				return err
			}
			state, _ := control.Reach(cmd.Context(), run.stateFile)
			return unlessInterrupted(cmd.Context(), "the export is incomplete", func() error { return write(cmd.OutOrStdout(), state, filter) })
		},
	}
	flags, now := cmd.Flags(), time.Now()
	flags.SortFlags = false
	flags.AddFlagSet(shared)
	flags.StringVar(&filter.Node, "node", "", "only the records of the node with this full `name`")
	flags.Func("since", "only the records from this `time` on", func(text string) (err error) {
		filter.Since, err = parseMoment(text, now)
		return err
	})
	flags.Func("until", "only the records before this `time`", func(text string) (err error) {
		filter.Until, err = parseMoment(text, now)
		return err
	})
	flags.StringVarP(&output, "output", "o", "jsonl", "output format: jsonl or csv")
	return cmd
}

// stateFileFlag borrows the flag from `noderepair run`, so that both find the same file.
func stateFileFlag(run *settings) *pflag.FlagSet {
	var all, one pflag.FlagSet
	run.bind(&all)
	one.AddFlag(all.Lookup("state-file"))
	return &one
}

func parseMoment(text string, now time.Time) (time.Time, error) {
	for _, layout := range []string{time.RFC3339, time.DateOnly} {
		if at, err := time.Parse(layout, text); err == nil {
			return at, nil
		}
	}
	if number, inDays := strings.CutSuffix(text, "d"); inDays {
		if days, err := strconv.ParseUint(number, 10, 16); err == nil {
			return now.UTC().AddDate(0, 0, -int(days)), nil
		}
	}
	if age, err := time.ParseDuration(text); err == nil && age >= 0 {
		return now.Add(-age), nil
	}
	return time.Time{}, errors.New("give a moment (2026-01-05T03:00:00Z), a date (2026-01-05) or an age (24h, 7d)")
}
