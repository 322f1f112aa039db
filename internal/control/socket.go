// Package control lets `noderepair audit`, `state` and `doctor` reach the bot that has the state file locked.
// It speaks HTTP on a socket beside that file, which only the bot's own user can open.
package control

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"time"
)

const (
	// maxAddress is the longest path that a socket's address holds on every system.
	maxAddress = 103
	// maxName leaves room in an address for the way to the directory.
	maxName = 64
	// patience is how long either side may be silent before it counts as frozen. It covers a check of the largest file.
	patience = 2 * time.Minute

	pathRecords, pathCheck, pathBackup, pathRestore = "/records", "/check", "/backup", "/restore"
	// trailerError says why an answer that had begun well ends early.
	trailerError = "Noderepair-Error"
)

// socketPath is beside the state file, however that is named.
func socketPath(stateFile string) string {
	if target, err := filepath.EvalSymlinks(stateFile); err == nil {
		stateFile = target
	}
	dir, name := filepath.Split(stateFile)
	if len(name) > maxName {
		name = fmt.Sprintf("%.16x", sha256.Sum256([]byte(name)))
	}
	// An address that began with @ would be in Linux's abstract namespace, which has no permissions.
	if !filepath.IsAbs(dir) {
		dir = "./" + dir
	}
	return dir + name + ".sock"
}

// atSocket calls open with an address for the path. Linux reaches a long one through its open directory.
func atSocket[T any](path string, open func(address string) (T, error)) (none T, _ error) {
	if len(path) <= maxAddress || runtime.GOOS != "linux" {
		return open(path)
	}
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return none, err
	}
	defer dir.Close()
	return open(fmt.Sprintf("/proc/self/fd/%d/%s", dir.Fd(), filepath.Base(path)))
}

func listen(path string) (*net.UnixListener, error) {
	if info, err := os.Lstat(path); err == nil && info.Mode().Type() == fs.ModeSocket {
		if err := os.Remove(path); err != nil {
			return nil, err
		}
	}
	listener, err := atSocket(path, func(address string) (*net.UnixListener, error) {
		return net.ListenUnix("unix", &net.UnixAddr{Net: "unix", Name: address})
	})
	if err != nil {
		return nil, err
	}
	listener.SetUnlinkOnClose(false) // the address may lead elsewhere by then
	if err := os.Chmod(path, 0o600); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	return listener, nil
}
