package healers

import (
	"context"
	"errors"
)

// Finding is the result of one check of the way to OOS.
type Finding struct {
	// Check is "credentials", "clock", "region", "templates" or "permissions".
	Check string
	// Err names the cause and the fix. It is nil if nothing was found wrong.
	Err error
	// Skipped means that the check could not be made, and Detail says why.
	Skipped bool
	// Detail says what was seen, and what could not be.
	Detail string
}

// Inspect checks the way to OOS for a node, and changes nothing.
func (r *Runner) Inspect(context.Context, string, ...string) []Finding { return nil }

// Probe runs one harmless script on a node and waits for it.
func (r *Runner) Probe(context.Context, string) (detail string, err error) {
	return "", errors.ErrUnsupported
}
