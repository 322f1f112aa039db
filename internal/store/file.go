package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/noderepair/noderepair/internal/audit"
)

// File is the path of a state file that no bot has open. It is never created or changed.
type File string

// Records is like Store.Records. The file is closed between pages, so a slow reader keeps no bot from starting.
func (f File) Records(filter audit.Filter, each func(audit.Record) error) error {
	switch info, err := os.Stat(string(f)); {
	case err != nil:
		return f.explain(err)
	case !info.Mode().IsRegular():
		return fmt.Errorf("%s is not a file. Set --state-file as it is set for noderepair run", f)
	case info.Size() == 0:
		return nil
	}
	return readTrail(func(read func(*bolt.Tx) error) error { return f.explain(inspect(string(f), read)) }, filter, each)
}

func (f File) explain(err error) error {
	_, newer := errors.AsType[newerError](err)
	switch {
	case err == nil:
		return nil
	case newer:
		return fmt.Errorf("the state file %s is from a newer noderepair. Read it with that version", f)
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("there is no state file %s. Run this in the bot's pod, with --state-file as it is set for noderepair run", f)
	case errors.Is(err, fs.ErrPermission):
		return fmt.Errorf("cannot read the state file: %w. Run this as the bot's user", err)
	case errors.Is(err, bolterrors.ErrTimeout):
		return fmt.Errorf("the state file %s is held by a process that does not answer. If the bot is starting or stopping, try again", f)
	}
	return fmt.Errorf("cannot read the state file %s: %w. Check --state-file", f, err)
}
