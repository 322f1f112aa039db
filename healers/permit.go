package healers

import "time"

// maxPermit caps the life of a permit, which is otherwise a third of the LookupTimeout.
const maxPermit = 30 * time.Second

// permit is the right to send one step to OOS. It lapses long before anyone who finds
// the step's mark gives up looking for its execution. Otherwise a Runner that was frozen
// could reboot a node that its successor has put back to work.
type permit struct {
	config *Config
	// Both clocks count: the monotonic one may stand still in a paused VM, and the wall clock can be set back.
	monotonic, wall time.Time
}

func (r *Runner) newPermit() permit {
	return permit{config: &r.config, monotonic: time.Now(), wall: r.config.Now().Round(0)}
}

func (p permit) holds() bool {
	life := min(p.config.LookupTimeout/3, maxPermit)
	// MayAct comes first, as it may take its time.
	return p.config.MayAct() && time.Since(p.monotonic) < life && p.config.Now().Sub(p.wall).Abs() < life
}
