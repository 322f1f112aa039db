package store

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	bolt "go.etcd.io/bbolt"

	"github.com/noderepair/noderepair/internal/audit"
)

// File is the path of a state file that no bot has open. It is never created or changed.
type File string

// Check reads the whole of a file that no bot has open, and changes nothing.
func Check(path string) (Report, error) { return File(path).Check() }

// Check is like Store.Check.
func (f File) Check() (Report, error) {
	file, err := lock(string(f), os.O_RDONLY)
	if err != nil {
		return Report{}, f.explain(err)
	}
	defer file.Close()
	var found checker
	err = found.checkFile(file)
	return found.Report, f.explain(err)
}

// Backup is like Store.Backup.
func (f File) Backup(w io.Writer) error {
	tx, release, err := f.begin()
	if err != nil {
		return err
	}
	return writeBackup(w, tx, release)
}

// Records is like Store.Records. The file is closed between pages, so a slow reader keeps no bot from starting.
func (f File) Records(filter audit.Filter, each func(audit.Record) error) error {
	if _, err := f.Check(); errors.Is(err, ErrEmpty) {
		return nil
	} else if err != nil {
		return err
	}
	return readTrail(func(read func(*bolt.Tx) error) error {
		tx, release, err := f.begin()
		if err != nil {
			return err
		}
		defer release()
		return f.explain(read(tx))
	}, filter, each)
}

// begin starts a read, which on an unchecked file must stay out of the buckets.
func (f File) begin() (_ *bolt.Tx, release func(), _ error) {
	file, err := lock(string(f), os.O_RDONLY)
	if err != nil {
		return nil, nil, f.explain(err)
	}
	db, err := openBolt(file, os.O_RDONLY)
	if err != nil {
		return nil, nil, f.explain(err)
	}
	tx, err := db.Begin(false)
	if err != nil {
		return nil, nil, f.explain(errors.Join(err, db.Close()))
	}
	return tx, func() {
		end(tx)
		_ = db.Close() // nothing was written
	}, nil
}

func (f File) explain(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, ErrNewer):
		return fmt.Errorf("the state file %s is %w. Read it with that version", f, err)
	case errors.Is(err, ErrDamaged):
		return fmt.Errorf("cannot read the state file %s, which is %w. The bot sets such a file aside when it starts", f, err)
	case errors.Is(err, ErrEmpty), errors.Is(err, ErrForeign), errors.Is(err, errNotAFile):
		return fmt.Errorf("%s is %w. Set --state-file as it is set for noderepair run", f, err)
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("there is no state file %s. Run this in the bot's pod, with --state-file as it is set for noderepair run", f)
	case errors.Is(err, fs.ErrPermission):
		return fmt.Errorf("cannot read the state file: %w. Run this as the bot's user", err)
	case errors.Is(err, ErrHeld):
		return fmt.Errorf("the state file %s is %w, which does not answer. If the bot is starting or stopping, try again", f, err)
	}
	return fmt.Errorf("cannot read the state file %s: %w. Check --state-file", f, err)
}
