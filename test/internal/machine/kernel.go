package machine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"syscall"

	"github.com/noderepair/noderepair/test/internal/machine/shell"
)

// kubeletDir is on the file system that a fault makes read-only.
const kubeletDir = "/var/lib/kubelet"

// showInKernel leaves a fault's traces in this boot's kernel.
func (m *Machine) showInKernel(fault *activeFault) {
	if fault.kernelLog != "" {
		m.kernelLog = append(m.kernelLog, fault.kernelLog)
	}
	if fault.id == gpuFault {
		m.shell.Files.Add("/proc/driver/nvidia/version", shell.File{Content: "NVRM version: 535.161.07\n"})
	}
}

// LogInKernel adds a line to this boot's kernel log.
func (m *Machine) LogInKernel(line string) {
	m.update(func() { m.kernelLog = append(m.kernelLog, line) })
}

func (m *Machine) dmesg(_ context.Context, p *shell.Process) error {
	if _, err := p.Parse(p.Flags(), 0, 0); err != nil {
		return err
	}
	return m.answer(p, func() ([]string, error) {
		lines := []string{"[    0.000000] Linux version 5.10.134"}
		for _, line := range m.kernelLog {
			lines = append(lines, "[86400.000000] "+line)
		}
		return lines, nil
	})
}

// ps always finds the disk's journal thread in uninterruptible sleep, though
// it is only busy. A task that is stuck does not run between two looks.
func (m *Machine) ps(_ context.Context, p *shell.Process) error {
	if strings.Join(p.Args[1:], " ") != "-eL -o stat= -o tid= -o comm=" {
		return errors.New("these options are not supported")
	}
	return m.answer(p, func() ([]string, error) {
		m.looks++
		lines := []string{m.task("Ssl", kubeletPID, kubeletUnit, m.looks), m.task("D", 311, "jbd2/vda1-8", m.looks)}
		if m.has(kernelDeadlock) {
			lines = append(lines, m.task("Dl", 20744, "docker", 1))
		}
		return lines, nil
	})
}

// task brings a task's status in /proc up to date and returns its row in ps.
func (m *Machine) task(state string, tid int, name string, switches int) string {
	status := fmt.Sprintf("Name:\t%s\nvoluntary_ctxt_switches:\t%d\nnonvoluntary_ctxt_switches:\t0\n", name, switches)
	m.shell.Files.Add(fmt.Sprintf("/proc/%d/status", tid), shell.File{Content: status})
	return fmt.Sprintf("%-4s %7d %s", state, tid, name)
}

func (m *Machine) findmnt(_ context.Context, p *shell.Process) error {
	flags := p.Flags()
	bare := flags.BoolP("noheadings", "n", false, "")
	columns := flags.StringP("output", "o", "", "")
	target := flags.StringP("target", "T", "", "")
	if _, err := p.Parse(flags, 0, 0); err != nil {
		return err
	}
	if !*bare || *columns != "OPTIONS" || *target == "" {
		return errors.New("only -n -o OPTIONS -T PATH is supported")
	}
	return m.answer(p, func() ([]string, error) {
		mode := "rw"
		if *target == kubeletDir && m.has(filesystemReadonly) && !m.config.XFS {
			mode = "ro"
		}
		return []string{mode + ",relatime,errors=remount-ro"}, nil
	})
}

// listings returns the folders whose content follows from the machine's state.
func (m *Machine) listings() map[string]func() ([]string, error) {
	listings := map[string]func() ([]string, error){
		logDir + "/containers": m.entryNames((*entry).logLink, containerList),
		kubeletDir: func() ([]string, error) {
			m.mu.Lock()
			defer m.mu.Unlock()
			if m.config.XFS && m.has(filesystemReadonly) {
				return nil, syscall.EIO
			}
			return []string{"config.yaml"}, nil
		},
	}
	id := func(e *entry) string { return e.id }
	switch m.config.Runtime {
	case Containerd:
		listings["/var/lib/containerd/io.containerd.grpc.v1.cri/sandboxes"] = m.entryNames(id, sandboxList)
	case CRIO:
		listings["/var/lib/containers/storage/overlay-containers"] = m.entryNames(id, listKinds...)
	}
	return listings
}

// entryNames returns a listing with a file for each entry that has a name.
func (m *Machine) entryNames(name func(*entry) string, kinds ...listKind) func() ([]string, error) {
	return func() ([]string, error) {
		m.mu.Lock()
		defer m.mu.Unlock()
		var names []string
		for _, e := range m.cri.newestFirst(kinds...) {
			names = append(names, name(e))
		}
		return slices.DeleteFunc(names, func(name string) bool { return name == "" }), nil
	}
}
