package machine

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/noderepair/noderepair/test/internal/machine/shell"
)

const (
	kubeletUnit      = "kubelet"
	kubeletPID       = 1042
	containerdConfig = "/etc/containerd/config.toml"
)

// systemctl's exit statuses.
const (
	statusInactive   = 3
	statusNoSuchUnit = 5
)

func (m *Machine) systemctl(_ context.Context, p *shell.Process) error {
	flags := p.Flags()
	flags.Bool("no-pager", false, "")
	quiet := flags.BoolP("quiet", "q", false, "")
	properties := flags.StringSliceP("property", "p", []string{"MainPID", "LoadState", "ActiveState"}, "")
	operands, err := p.Parse(flags, 1, shell.Many)
	if err != nil {
		return err
	}
	verb, units := operands[0], operands[1:]
	if verb == "daemon-reload" {
		return m.perform(p, func() ([]string, error) { return nil, nil })
	}
	if len(units) == 0 {
		return errors.New("too few arguments")
	}
	switch verb {
	case "start", "stop", "restart":
		return m.perform(p, eachUnit(units, func(unit string) ([]string, error) { return nil, m.control(verb, unit) }))
	case "is-active":
		return m.answer(p, eachUnit(units, func(unit string) ([]string, error) { return m.isActive(unit, *quiet) }))
	case "is-enabled":
		return m.answer(p, eachUnit(units, func(unit string) ([]string, error) { return m.isEnabled(unit, *quiet) }))
	case "show":
		return m.answer(p, eachUnit(units, func(unit string) ([]string, error) { return m.show(unit, *properties) }))
	case "cat":
		return m.answer(p, eachUnit(units, m.unitFile))
	}
	return unknownVerb(verb)
}

func eachUnit(units []string, do func(unit string) ([]string, error)) func() ([]string, error) {
	return func() ([]string, error) {
		return each(units, func(unit string) ([]string, error) { return do(unitName(unit)) })
	}
}

func unitName(unit string) string {
	return strings.TrimSuffix(unit, ".service")
}

func (m *Machine) control(verb, unit string) error {
	isRunning, installed := m.running[unit]
	switch {
	case !installed:
		return shell.Fail(statusNoSuchUnit, "Failed to %s %s.service: Unit %[2]s.service not found.", verb, unit)
	case verb == "stop":
		m.stop(unit)
	case verb == "start" && isRunning: // even if it is frozen
	case unit == m.config.BrokenUnit:
		m.stop(unit)
		return shell.Fail(1, "Job for %s.service failed because the control process exited with error code.", unit)
	default:
		m.start(unit)
	}
	return nil
}

// stop stops a unit, which is a fault if the node depends on it.
func (m *Machine) stop(unit string) {
	id := map[string]string{m.config.TimeDaemon: clockUnsynced, kubeletUnit: kubeletUnreachable, m.config.Runtime: runtimeDown}[unit]
	if spec, ok := lookupFault(id); ok && !m.has(id) {
		m.raise(spec)
	}
	m.running[unit] = false
}

var raisedSendLimit = regexp.MustCompile(`(?m)^\s*max_send_message_size\s*=\s*\d{9}`)

func (m *Machine) start(unit string) {
	m.running[unit] = true
	switch unit {
	case m.config.TimeDaemon:
		m.apply(timeDaemonRestarted)
	case kubeletUnit:
		m.kubeletStarted()
		m.apply(kubeletRestarted)
	case m.config.Runtime:
		config, _ := m.shell.Files.Read(containerdConfig) // with no file, the defaults hold
		m.cri.sendsAnySize = m.config.Runtime == CRIO || raisedSendLimit.MatchString(config)
		m.apply(runtimeRestarted)
	}
}

// setRunning sets the state of a unit, if it is installed.
func (m *Machine) setRunning(unit string, running bool) {
	if _, installed := m.running[unit]; installed {
		m.running[unit] = running
	}
}

func (m *Machine) activeState(unit string) string {
	if m.running[unit] {
		return "active"
	}
	return "inactive"
}

func (m *Machine) isActive(unit string, quiet bool) (lines []string, err error) {
	if !quiet {
		lines = []string{m.activeState(unit)}
	}
	if !m.running[unit] {
		err = shell.Exit(statusInactive)
	}
	return lines, err
}

func (m *Machine) enabled(unit string) bool {
	_, installed := m.running[unit]
	return installed && !slices.Contains(m.config.DisabledUnits, unit)
}

func (m *Machine) isEnabled(unit string, quiet bool) (lines []string, err error) {
	state := "enabled"
	if !m.enabled(unit) {
		state, err = "disabled", shell.Exit(1)
	}
	if !quiet {
		lines = []string{state}
	}
	return lines, err
}

func (m *Machine) show(unit string, properties []string) ([]string, error) {
	values := map[string]string{"LoadState": "not-found", "ActiveState": m.activeState(unit), "MainPID": "0"}
	if _, installed := m.running[unit]; installed {
		values["LoadState"] = "loaded"
	}
	if m.running[unit] {
		values["MainPID"] = strconv.Itoa(pid(unit))
	}
	var lines []string
	for _, property := range properties {
		value, ok := values[property]
		if !ok {
			return nil, fmt.Errorf("property %s is not supported", property)
		}
		lines = append(lines, property+"="+value)
	}
	return lines, nil
}

// pid returns a running unit's main process. Only kubelet's is in /proc.
func pid(unit string) int {
	if unit == kubeletUnit {
		return kubeletPID
	}
	return kubeletPID - 1
}

func (m *Machine) unitFile(unit string) ([]string, error) {
	if _, installed := m.running[unit]; !installed {
		return nil, shell.Fail(1, "No files found for %s.service.", unit)
	}
	return []string{"# /etc/systemd/system/" + unit + ".service", "[Service]", "ExecStart=/usr/bin/" + unit}, nil
}
