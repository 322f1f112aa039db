// Package machine simulates the insides of a Kubernetes node: its systemd units,
// clock, containers and faults. Scripts run on it in a closed interpreter, so a
// machine heals only because the right command ran.
package machine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/uuid"

	"github.com/noderepair/noderepair/test/internal/machine/shell"
)

// clockSkew is how far ahead the clock runs while it is out of sync.
const clockSkew = time.Hour

// Config describes a machine that differs from the usual one, which has
// chronyd and containerd. Units are named without ".service".
type Config struct {
	// TimeDaemon is the unit that keeps the clock.
	TimeDaemon string
	// Runtime is the unit that kubelet uses: containerd, crio or docker.
	Runtime string
	// OtherUnits are installed and running, and nothing depends on them.
	OtherUnits []string
	// Missing lists the units and programs that are not installed.
	Missing []string
	// BrokenUnit fails whenever it is started.
	BrokenUnit string
	// RemovalTime is the simulated time it takes to remove a container or sandbox.
	RemovalTime time.Duration
}

// Machine is one simulated node. It is safe for concurrent use.
type Machine struct {
	name    string
	config  Config
	shell   shell.Shell
	changed chan struct{}

	mu       sync.Mutex
	bootID   string
	off      bool
	running  map[string]bool // by installed unit
	cri      *criStore
	faults   []*activeFault
	raised   []problem // conditions beyond kubelet's, which stay listed once raised
	commands []string
}

// New returns a healthy machine with chronyd and containerd.
func New(name string) *Machine {
	return NewWith(name, Config{})
}

// NewWith returns a healthy machine as config describes it.
func NewWith(name string, config Config) *Machine {
	config.TimeDaemon = cmp.Or(config.TimeDaemon, "chronyd")
	config.Runtime = cmp.Or(config.Runtime, "containerd")
	config.RemovalTime = cmp.Or(config.RemovalTime, 20*time.Millisecond)
	m := &Machine{
		name:    name,
		config:  config,
		changed: make(chan struct{}, 1),
		running: map[string]bool{},
		cri:     newCRIStore(name),
		raised:  []problem{ntpProblem},
	}
	for _, unit := range append([]string{kubeletUnit, config.Runtime, config.TimeDaemon}, config.OtherUnits...) {
		if !slices.Contains(config.Missing, unit) {
			m.running[unit] = true
		}
	}
	m.shell = shell.Shell{Files: m.install(), Programs: m.programs(), Now: m.now}
	m.boot()
	return m
}

// Run runs a POSIX shell script as root and returns its merged output. Nothing
// that the script does reaches the host.
func (m *Machine) Run(ctx context.Context, script string) (output string, exitCode int) {
	if !m.Online() {
		return m.name + " is powered off\n", 255
	}
	return m.shell.Run(ctx, script)
}

// Reboot restarts the machine at once, or starts it if it is off. /run and /tmp
// are lost.
func (m *Machine) Reboot() {
	m.update(func() {
		m.boot()
		m.cri.stopPods()
		m.kubeletStarted()
		m.apply(rebooted)
	})
}

// PowerOff stops the machine until Reboot, or Break with "healthy".
func (m *Machine) PowerOff() {
	m.update(func() { m.off = true })
}

// Online reports whether the cloud agent can take a command.
func (m *Machine) Online() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return !m.off
}

// Commands returns every command that tried to change a unit, the runtime or
// the journal, as typed and oldest first. Work on files is not listed.
func (m *Machine) Commands() []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.commands)
}

// Changed signals that Report may differ. Signals coalesce, and there is one
// channel, so it suits one consumer.
func (m *Machine) Changed() <-chan struct{} {
	return m.changed
}

// update makes a change under the lock, lets its consequences follow, and
// signals it.
func (m *Machine) update(change func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	change()
	m.settle()
	select {
	case m.changed <- struct{}{}:
	default:
	}
}

func (m *Machine) boot() {
	m.off = false
	m.bootID = string(uuid.NewUUID())
	m.shell.Files.Clear("/run")
	m.shell.Files.Clear("/tmp")
	for unit := range m.running {
		m.running[unit] = true
	}
}

func (m *Machine) now() time.Time {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.has(clockUnsynced) {
		return time.Now().Add(clockSkew)
	}
	return time.Now()
}

// install returns the files of a node that kubeadm set up.
func (m *Machine) install() *shell.Files {
	endpoint := map[string]string{
		"containerd": "unix:///run/containerd/containerd.sock",
		"crio":       "unix:///var/run/crio/crio.sock",
		"docker":     "unix:///var/run/cri-dockerd.sock",
	}[m.config.Runtime]
	return shell.NewFiles(map[string]string{
		"/etc/hostname":                             m.name + "\n",
		"/var/lib/kubelet/config.yaml":              "kind: KubeletConfiguration\ncontainerRuntimeEndpoint: " + endpoint + "\n",
		containerdConfig:                            "version = 2\n",
		fmt.Sprintf("/proc/%d/cmdline", kubeletPID): "/usr/bin/kubelet\x00--config=/var/lib/kubelet/config.yaml\x00",
	})
}
