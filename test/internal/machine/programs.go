package machine

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/pflag"

	"github.com/noderepair/noderepair/test/internal/machine/shell"
)

// programs returns the commands that know the machine, beyond the shell's own.
func (m *Machine) programs() map[string]shell.Program {
	programs := map[string]shell.Program{
		"systemctl":   m.systemctl,
		"crictl":      m.crictl,
		"journalctl":  m.journalctl,
		"timedatectl": m.timedatectl,
		"dmesg":       m.dmesg,
		"findmnt":     m.findmnt,
		"ps":          m.ps,
		"df":          m.df,
		"free":        m.free,
		"hostname":    printing(m.name),
		"uptime":      printing(" 10:15:40 up 12 days,  3:07,  0 users,  load average: 0.42, 0.37, 0.35"),
	}
	if m.config.Runtime != CRIO {
		programs["ctr"] = m.ctr
	}
	if m.config.Runtime == Docker {
		programs["docker"] = m.docker
	}
	if strings.HasPrefix(m.config.TimeDaemon, "chrony") {
		programs["chronyc"] = m.chronyc
	}
	for _, name := range m.config.Missing {
		programs[name] = nil
	}
	return programs
}

// answer prints what look finds. The lock is not held while printing, since a
// full pipe may be waiting for another command that needs it.
func (m *Machine) answer(p *shell.Process, look func() ([]string, error)) error {
	m.mu.Lock()
	lines, err := look()
	m.mu.Unlock()
	p.PrintLines(lines)
	return err
}

// perform is answer for a command that changes the machine, which it records.
func (m *Machine) perform(p *shell.Process, change func() ([]string, error)) error {
	var lines []string
	var err error
	m.update(func() {
		m.commands = append(m.commands, strings.Join(p.Args, " "))
		lines, err = change()
	})
	p.PrintLines(lines)
	return err
}

// printing returns a program that takes no arguments and prints one line.
func printing(line string) shell.Program {
	return func(_ context.Context, p *shell.Process) error {
		return subcommand{p, p.Args}.print(line)
	}
}

// each joins the lines and the errors of doing something to every item.
func each[T any](items []T, do func(T) ([]string, error)) ([]string, error) {
	var all []string
	var errs []error
	for _, item := range items {
		lines, err := do(item)
		all, errs = append(all, lines...), append(errs, err)
	}
	return all, errors.Join(errs...)
}

// subcommand is a process and the part of its arguments that starts at a verb.
type subcommand struct {
	*shell.Process
	args []string
}

func (s subcommand) parse(flags *pflag.FlagSet, least, most int) ([]string, error) {
	return (&shell.Process{Args: s.args}).Parse(flags, least, most)
}

// print is all that a verb without arguments does.
func (s subcommand) print(text string) error {
	_, err := s.parse(s.Flags(), 0, 0)
	if err == nil {
		s.Printf("%s\n", text)
	}
	return err
}

// parseVerb parses the arguments of a program of which one verb is simulated.
func parseVerb(p *shell.Process, flags *pflag.FlagSet, verb string) error {
	operands, err := p.Parse(flags, 1, 1)
	if err == nil && operands[0] != verb {
		return unknownVerb(operands[0])
	}
	return err
}

func unknownVerb(verb string) error {
	return fmt.Errorf("unknown command %q", verb)
}
