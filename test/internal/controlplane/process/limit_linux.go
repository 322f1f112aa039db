package process

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// RefuseWrites makes each of the program's writes to a file fail, as on a full disk, or lets them work again.
func (p *Process) RefuseWrites(refuse bool) error {
	var limit unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_FSIZE, &limit); err != nil {
		return os.NewSyscallError("getrlimit", err)
	}
	if refuse {
		limit.Cur = 0
	}
	if !p.Running() {
		return nil // its pid may be another's by now
	}
	if err := unix.Prlimit(p.cmd.Process.Pid, unix.RLIMIT_FSIZE, &limit, nil); !errors.Is(err, unix.ESRCH) {
		return os.NewSyscallError("prlimit", err)
	}
	return nil
}
