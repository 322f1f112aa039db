//go:build !linux

package process

import "errors"

// RefuseWrites works only on Linux, which can change another program's limits.
func (p *Process) RefuseWrites(bool) error { return errors.ErrUnsupported }
