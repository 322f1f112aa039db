package control

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/noderepair/noderepair/internal/audit"
	"github.com/noderepair/noderepair/internal/store"
)

// State is a state file, whether or not a bot has it open.
type State interface {
	audit.Source
	// Check reads the whole file, and changes nothing.
	Check() (store.Report, error)
	// Backup fails unless it has written all of a file, which must have passed Check.
	Backup(io.Writer) error
	// Restore checks the backup, sets the present file aside, and reports on the new one.
	Restore(io.Reader) (store.Report, error)
}

// Reach returns the state by way of the bot that has the file locked, or the file itself if no bot answers.
func Reach(ctx context.Context, stateFile string) (_ State, running bool) {
	bot := remote{ctx, socketPath(stateFile)}
	conn, err := bot.dial(ctx, "", "")
	if err != nil {
		return local{store.File(stateFile)}, false
	}
	_ = conn.Close() // nothing was sent
	return bot, true
}

// local is a state file that no bot has open.
type local struct{ store.File }

func (l local) Restore(backup io.Reader) (_ store.Report, err error) {
	// A mistyped path would otherwise pass for a restore, while the bot's file stays as it is.
	if _, err := os.Stat(filepath.Dir(string(l.File))); err != nil {
		return store.Report{}, fmt.Errorf("there is no folder for the state file: %w. Set --state-file as it is set for noderepair run", err)
	}
	state, err := store.Open(string(l.File))
	if err != nil {
		return store.Report{}, err
	}
	defer func() { err = errors.Join(err, state.Close()) }()
	received, err := state.Receive(backup)
	if err != nil {
		return store.Report{}, err
	}
	return received.Report, state.Restore(received)
}
