package process

import "syscall"

// tiedToParent has the kernel kill the child when its parent dies, even by SIGKILL.
// Its own process group keeps Ctrl-C from it, so the parent decides the order of stopping.
func tiedToParent() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setpgid: true}
}
