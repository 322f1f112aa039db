package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/noderepair/noderepair/internal/control"
	"github.com/noderepair/noderepair/internal/store"
)

func stateCheckCommand() *cobra.Command {
	return withState(&cobra.Command{
		Use:   "check [FILE | -]",
		Short: "Find damage in the state file, or in a backup",
		Long: `Read the whole of the state file, or of a backup, which may be gzipped. It changes nothing.

It exits with 0 if the file is whole, 1 if it is damaged, empty or not for this version, and 2 if it cannot read it.`,
		Example: `  kubectl -n kube-system exec POD -- /noderepair state check
  noderepair state check state.backup.gz -o json`,
	}, (*stateJob).check)
}

func (j *stateJob) check() error {
	name := cmp.Or(j.file, j.stateFile)
	err := unlessInterrupted(j.Context(), "the check is incomplete", func() error { return j.examine(name) })
	switch {
	case err == nil && name == "-":
		return j.tell(j.OutOrStdout(), "The backup is whole")
	case err == nil:
		return j.tell(j.OutOrStdout(), name+" is whole")
	case !store.Unfit(err):
		return exitError{exitUnread, err}
	case j.output == "json":
		return errors.Join(err, json.NewEncoder(j.OutOrStdout()).Encode(stateReport{Problem: err.Error()}))
	}
	return err
}

// examine asks the bot about a FILE that it has open, which would change while it was read.
func (j *stateJob) examine(name string) (err error) {
	if state, running := control.Reach(j.Context(), name); running || j.file == "" {
		j.report, err = state.Check()
		return err
	}
	return j.readBackup(func(backup io.Reader) (store.Report, error) { return store.CheckBackup(backup, j.stateFile) })
}

// stateReport is the JSON that each subcommand prints.
type stateReport struct {
	Whole   bool   `json:"whole"`
	Problem string `json:"problem,omitempty"`
	*store.Report
}

func (j *stateJob) tell(out io.Writer, headline string) error {
	r := j.report
	if j.output == "json" {
		return json.NewEncoder(out).Encode(stateReport{Whole: true, Report: &r})
	}
	newest := ""
	if r.Records > 0 {
		newest = ", the last at " + r.Newest.Format(time.RFC3339)
	}
	_, err := fmt.Fprintf(out, "%s.\n  format:         %d\n  size:           %d KiB\n  incidents:      %d, %d of them active\n  audit records:  %d%s\n",
		printable(headline), r.Format, r.Bytes>>10, r.Incidents, r.Active, r.Records, newest)
	return err
}
