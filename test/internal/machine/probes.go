package machine

import (
	"context"
	"errors"
	"fmt"

	"github.com/noderepair/noderepair/test/internal/machine/shell"
)

// ifFault returns bad while a fault is in force, and good otherwise.
func (m *Machine) ifFault(fault, bad, good string) string {
	if m.has(fault) {
		return bad
	}
	return good
}

func (m *Machine) free(_ context.Context, p *shell.Process) error {
	flags := p.Flags()
	inMebibytes := flags.BoolP("mebi", "m", false, "")
	if _, err := p.Parse(flags, 0, 0); err != nil {
		return err
	}
	if !*inMebibytes {
		return errors.New("only -m is supported")
	}
	return m.answer(p, func() ([]string, error) {
		return []string{
			"       total   used   free  available",
			m.ifFault(memoryPressure, "Mem:   15731  15602     61         74", "Mem:   15731   4210   6893      11188"),
		}, nil
	})
}

func (m *Machine) chronyc(_ context.Context, p *shell.Process) error {
	flags := p.Flags()
	flags.BoolP("numeric", "n", false, "")
	if err := parseVerb(p, flags, "tracking"); err != nil {
		return err
	}
	return m.answer(p, func() ([]string, error) {
		if !m.running[m.config.TimeDaemon] {
			return []string{"506 Cannot talk to daemon"}, shell.Exit(1)
		}
		offset := m.ifFault(clockUnsynced, fmt.Sprintf("%.9f", clockSkew.Seconds()), "0.000012044")
		return []string{
			"System time     : " + offset + " seconds fast of NTP time",
			"Leap status     : " + m.ifFault(clockUnsynced, "Not synchronised", "Normal"),
		}, nil
	})
}

func (m *Machine) timedatectl(_ context.Context, p *shell.Process) error {
	if err := parseVerb(p, p.Flags(), "status"); err != nil {
		return err
	}
	return m.answer(p, func() ([]string, error) {
		return []string{"System clock synchronized: " + m.ifFault(clockUnsynced, "no", "yes")}, nil
	})
}
