package machine

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/noderepair/noderepair/test/internal/machine/shell"
)

// ifFault returns bad while a fault is in force, and good otherwise.
func (m *Machine) ifFault(fault, bad, good string) string {
	if m.has(fault) {
		return bad
	}
	return good
}

func (m *Machine) df(_ context.Context, p *shell.Process) error {
	flags := p.Flags()
	flags.BoolP("human-readable", "h", false, "")
	inodes := flags.BoolP("inodes", "i", false, "")
	paths, err := p.Parse(flags, 0, shell.Many)
	if err != nil {
		return err
	}
	return m.answer(p, func() ([]string, error) {
		header := "Filesystem      Size  Used Avail Use% Mounted on"
		row := m.ifFault(diskFull, "/dev/vda1       118G  118G     0 100% /", "/dev/vda1       118G   41G   72G  37% /")
		if *inodes {
			header = "Filesystem      Inodes   IUsed   IFree IUse% Mounted on"
			row = m.ifFault(inodesExhausted, "/dev/vda1      7864320 7864320       0  100% /", "/dev/vda1      7864320  612044 7252276    8% /")
		}
		return append([]string{header}, slices.Repeat([]string{row}, max(1, len(paths)))...), nil
	})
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

func (m *Machine) journalctl(_ context.Context, p *shell.Process) error {
	flags := p.Flags()
	flags.Bool("no-pager", false, "")
	flags.BoolP("quiet", "q", false, "")
	flags.StringP("priority", "p", "", "")
	count := flags.IntP("lines", "n", shell.Many, "")
	units := flags.StringArrayP("unit", "u", nil, "")
	kernel := flags.BoolP("dmesg", "k", false, "")
	vacuum := flags.String("vacuum-size", "", "")
	flags.StringVar(vacuum, "vacuum-time", "", "")
	flags.StringVar(vacuum, "vacuum-files", "", "")
	if _, err := p.Parse(flags, 0, 0); err != nil {
		return err
	}
	if *vacuum != "" {
		return m.perform(p, func() ([]string, error) {
			m.apply(logsVacuumed)
			return []string{"Vacuuming done, freed 1.2G of archived journals from /var/log/journal."}, nil
		})
	}
	return m.answer(p, func() ([]string, error) {
		var lines []string
		if *kernel {
			lines = m.kernelLog()
		}
		if slices.ContainsFunc(*units, func(unit string) bool { return unitName(unit) == kubeletUnit }) {
			lines = append(lines, m.kubeletLog()...)
		}
		return lines[max(0, len(lines)-max(0, *count)):], nil
	})
}

func (m *Machine) kernelLog() []string {
	var lines []string
	for _, fault := range m.faults {
		if fault.kernelLog != "" {
			lines = append(lines, m.name+" kernel: "+fault.kernelLog)
		}
	}
	return lines
}

func (m *Machine) kubeletLog() []string {
	var lines []string
	log := func(message, err string) {
		lines = append(lines, fmt.Sprintf("%s kubelet[%d]: %q err=%q", m.name, kubeletPID, message, err))
	}
	for _, event := range m.events() {
		if event.Component == kubeletUnit {
			log(event.Reason, event.Message)
		}
	}
	for _, part := range m.notReadyParts() {
		log("Skipping pod synchronization", part)
	}
	return lines
}
