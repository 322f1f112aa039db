//go:build linux || darwin

package store

import (
	"errors"
	"math"
	"os"
	"syscall"
)

// addressSpace is mapped at once, and costs no memory. To map more, a writer would have to wait for every reader.
const addressSpace = min(8<<30, math.MaxInt/8)

func tryLock(file *os.File, exclusive bool) (bool, error) {
	how := syscall.LOCK_SH
	if exclusive {
		how = syscall.LOCK_EX
	}
	err := syscall.Flock(int(file.Fd()), how|syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return false, nil
	}
	return err == nil, os.NewSyscallError("flock", err)
}

// syncDir makes the names in a directory outlast a power cut.
func syncDir(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
