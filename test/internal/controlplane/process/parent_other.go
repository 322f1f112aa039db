//go:build !linux

package process

import "syscall"

// tiedToParent leaves the child in its parent's process group. Without a
// parent-death signal, the terminal's signals are the only tie there is.
func tiedToParent() *syscall.SysProcAttr { return nil }
