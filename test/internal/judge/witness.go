package judge

import (
	"context"

	"github.com/noderepair/noderepair/test/internal/sandbox"
)

// Witness records a sandbox. Its methods are safe for concurrent use. Faults, kills, outages, pauses, and
// changes to nodes, jobs and rules need no report: it sees them, or they excuse nothing.
type Witness struct{}

// Watch records until ctx ends. Call it before the first fault. It takes none of the stand-ins' hooks.
func Watch(ctx context.Context, box *sandbox.Sandbox, timing Timing) (*Witness, error) {
	return &Witness{}, nil
}

// Unfinished says why the world is not at rest. Poll it until it is empty, once every outage and
// pause has ended, every node has been made healthy, and a bot runs.
func (w *Witness) Unfinished(ctx context.Context) []string { return nil }

// Verdict judges all that has happened. What Unfinished still lists is a breach too.
func (w *Witness) Verdict(ctx context.Context) []Breach { return nil }
