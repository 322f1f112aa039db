package audit

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
)

const (
	// maxAddress is the longest path that a socket's address holds on every system.
	maxAddress = 103
	// maxName leaves room in an address for the way to the directory.
	maxName = 64
)

// reply is one line from the bot. A client sends a Filter, and gets the records and then an end.
type reply struct {
	Record *Record `json:"record,omitempty"`
	// Error is set on an end that came early.
	Error string `json:"error,omitempty"`
}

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
