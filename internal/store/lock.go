package store

import (
	"context"
	"errors"
	"os"
	"time"

	bolt "go.etcd.io/bbolt"
	"k8s.io/apimachinery/pkg/util/wait"
)

const (
	// lockWait gives a process that was just killed the time to let go of the file.
	lockWait, lockRetry = 2 * time.Second, 50 * time.Millisecond
	// growth is how far the file is extended beyond what it needs.
	growth = 256 << 10
)

// ErrHeld means that another process has the state file open.
var ErrHeld = errors.New("held by another process")

var errNotAFile = errors.New("not a file")

// lock opens a file that exists, and takes the lock that bbolt would: shared for os.O_RDONLY, else exclusive.
// bbolt's own would not do, as it keeps waiting for a file that another has replaced, and gives up a damaged one.
func lock(path string, flag int) (file *os.File, _ error) {
	err := wait.PollUntilContextTimeout(context.Background(), lockRetry, lockWait, true, func(context.Context) (_ bool, err error) {
		file, err = lockOnce(path, flag)
		return file != nil, err
	})
	if wait.Interrupted(err) {
		return nil, ErrHeld
	}
	return file, err
}

// lockOnce returns no file and no error if it is worth trying again.
func lockOnce(path string, flag int) (*os.File, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, errNotAFile
	}
	file, err := os.OpenFile(path, flag, 0)
	if err != nil {
		return nil, err
	}
	locked, err := tryLock(file, flag != os.O_RDONLY)
	if locked && isAt(path, file) {
		return file, nil
	}
	return nil, errors.Join(err, file.Close())
}

func isAt(path string, file *os.File) bool {
	named, err1 := os.Stat(path)
	open, err2 := file.Stat()
	return err1 == nil && err2 == nil && os.SameFile(named, open)
}

// openBolt hands a checked file to bbolt, which closes it from then on, even if this fails.
func openBolt(file *os.File, flag int) (*bolt.DB, error) {
	db, err := bolt.Open(file.Name(), 0, &bolt.Options{
		ReadOnly: flag == os.O_RDONLY, Timeout: lockWait, InitialMmapSize: addressSpace,
		OpenFile: func(string, int, os.FileMode) (*os.File, error) { return file, nil },
	})
	if err != nil {
		return nil, err
	}
	db.AllocSize = growth
	return db, nil
}
