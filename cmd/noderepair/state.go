package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/noderepair/noderepair/internal/control"
	"github.com/noderepair/noderepair/internal/store"
)

func stateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "state",
		Short: "Back up, restore or check the state file",
		Long: `Back up, restore or check the state file, which holds incidents, votes and the audit trail.

Each command goes through the bot if one has the file open, and works on the file itself if none does.`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 {
				return fmt.Errorf("there is no command %q. Use backup, restore or check", "state "+args[0])
			}
			return cmd.Help()
		},
	}
	cmd.AddCommand(stateBackupCommand(), stateRestoreCommand(), stateCheckCommand())
	return cmd
}

// stateJob is one run of a subcommand of `noderepair state`.
type stateJob struct {
	*cobra.Command
	stateFile string
	// file is the argument, or empty.
	file   string
	output string
	report store.Report
}

// withState gives the command the flags that all three share, and its work.
func withState(cmd *cobra.Command, work func(*stateJob) error) *cobra.Command {
	var run settings
	job, shared := &stateJob{Command: cmd}, stateFileFlag(&run)
	cmd.Flags().AddFlagSet(shared)
	cmd.Flags().StringVarP(&job.output, "output", "o", "text", "format of the report: text or json")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		switch {
		case job.output != "text" && job.output != "json":
			return exitError{exitUnread, fmt.Errorf("there is no output format %q. Use -o text or -o json", job.output)}
		case len(args) > 1:
			return exitError{exitUnread, fmt.Errorf("%s takes one file, not %d", cmd.CommandPath(), len(args))}
		case len(args) == 1:
			job.file = args[0]
		}
		if err := run.readEnvironment(shared); err != nil {
			return exitError{exitUnread, err}
		}
		job.stateFile = run.stateFile
		return work(job)
	}
	cmd.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error { return exitError{exitUnread, flagError(cmd, err)} })
	return cmd
}

func stateBackupCommand() *cobra.Command {
	return withState(&cobra.Command{
		Use:   "backup [FILE | -]",
		Short: "Write a backup of the state file, without stopping the bot",
		Long: `Check the state file and write a backup of it, to a FILE that does not exist yet or to standard output.
The report then goes to standard error.

A backup can be cut short on its way out of a pod, so check it where it arrives.`,
		Example: `  kubectl -n kube-system exec POD -- /noderepair state backup > state.backup
  noderepair state check state.backup`,
	}, (*stateJob).backup)
}

func (j *stateJob) backup() error {
	state, _ := control.Reach(j.Context(), j.stateFile)
	write := func(w io.Writer) error {
		return unlessInterrupted(j.Context(), "the backup is incomplete", func() (err error) {
			if j.report, err = state.Check(); err != nil {
				return err
			}
			return state.Backup(w)
		})
	}
	if j.file == "" || j.file == "-" {
		if isTerminal(j.OutOrStdout()) {
			return errors.New("a backup is not for a terminal. Name a file or redirect it, and run kubectl exec without -t")
		}
		if err := write(j.OutOrStdout()); err != nil {
			return err
		}
		return j.tell(j.ErrOrStderr(), "Backed up "+j.stateFile)
	}
	if err := store.WriteNew(j.file, write); errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s exists, and was left untouched. Remove it, or name another file", j.file)
	} else if err != nil {
		return err
	}
	return j.tell(j.OutOrStdout(), "Backed up "+j.stateFile+" to "+j.file)
}

func stateRestoreCommand() *cobra.Command {
	return withState(&cobra.Command{
		Use:   "restore FILE | -",
		Short: "Replace the state file with a backup",
		Long: fmt.Sprintf(`Replace the state file with a backup of up to %d GiB, which may be gzipped. Run this in the leader's pod.

The backup is checked first, and the present file is kept beside the new one.
No repair runs twice, and approvals that were not yet used are asked for again.`, store.MaxSize>>30),
		Example: `  kubectl -n kube-system exec -i POD -- /noderepair state restore - < state.backup`,
	}, (*stateJob).restore)
}

func (j *stateJob) restore() error {
	if j.file == "" {
		return errors.New("name the backup to restore, or - for standard input")
	}
	state, running := control.Reach(j.Context(), j.stateFile)
	done := "Restored " + j.stateFile + ", and kept the file from before beside it"
	if _, err := os.Stat(j.stateFile); err != nil {
		done = "Created " + j.stateFile + ", which did not exist"
	}
	if !running {
		done += ". No bot has it open"
	}
	err := unlessInterrupted(j.Context(), "the restore may not have happened", func() error { return j.readBackup(state.Restore) })
	if store.Unfit(err) {
		return fmt.Errorf("%w. Nothing was restored", err)
	} else if err != nil {
		return err
	}
	return j.tell(j.OutOrStdout(), done)
}

func (j *stateJob) readBackup(read func(io.Reader) (store.Report, error)) (err error) {
	backup := j.InOrStdin()
	if j.file != "-" {
		file, err := os.Open(j.file)
		if err != nil {
			return fmt.Errorf("cannot read the backup: %w. To send one into a pod, use kubectl exec -i and - as the file", err)
		}
		defer file.Close()
		backup = file
	}
	if isTerminal(backup) {
		return errors.New("a backup cannot come from a terminal. Redirect it, and run kubectl exec with -i and without -t")
	}
	buffered := bufio.NewReader(backup)
	if _, err := buffered.Peek(1); err == io.EOF && j.file == "-" {
		return fmt.Errorf("standard input is %w. Redirect the backup to it, and give kubectl exec the flag -i", store.ErrEmpty)
	} else if err != nil && err != io.EOF {
		return fmt.Errorf("cannot read the backup: %w", err)
	}
	j.report, err = read(buffered)
	return err
}

func isTerminal(stream any) bool {
	file, isFile := stream.(*os.File)
	return isFile && term.IsTerminal(int(file.Fd()))
}

// unlessInterrupted lets Ctrl-C end the program while the work waits for a pipe, which cannot be cancelled.
func unlessInterrupted(ctx context.Context, outcome string, work func() error) error {
	done := make(chan error, 1)
	go func() { done <- work() }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return errors.New(outcome + ", because it was interrupted")
	}
}
