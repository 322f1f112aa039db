package sandbox

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"sync/atomic"
	"syscall"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/test/internal/controlplane/process"
)

var loggedIdentity = regexp.MustCompile(`"msg":"waiting to lead".*"identity":"([^"]+)"`)

// Replica is a further bot, with a state file, a log and a way to the API server of its own.
// Its methods are safe for concurrent use. Those that signal it do nothing unless it runs.
type Replica struct {
	Name string
	// Log holds the output of all its runs.
	Log       string
	StateFile string

	box        *Sandbox
	bot        bot
	kubeconfig string // empty until the first start; bot.mu guards it
	partition  gate
	diskFull   atomic.Bool
}

// Replica returns the replica of that name, which at first is stopped and has the ordinary
// bot's binary, flags and environment. Close stops it.
func (s *Sandbox) Replica(name string) *Replica {
	dir := filepath.Join(s.path(replicasDir), name)
	fresh := &Replica{Name: name, Log: filepath.Join(dir, botLogFile), StateFile: filepath.Join(dir, botStateFile), box: s}
	s.bot.mu.Lock()
	fresh.bot.binary, fresh.bot.args, fresh.bot.env = s.bot.binary, s.bot.args, s.bot.env
	s.bot.mu.Unlock()
	stored, _ := s.replicas.LoadOrStore(name, fresh)
	replica, _ := stored.(*Replica)
	return replica
}

// SetBinary names the program of later starts, and adds NAME=value entries to their environment.
func (r *Replica) SetBinary(path string, env ...string) {
	r.bot.mu.Lock()
	defer r.bot.mu.Unlock()
	r.bot.binary, r.bot.env = path, slices.Concat(r.bot.env, env)
}

// Start launches the replica unless it runs, and does not wait for it. Extra flags replace
// those of the same name, for this run only.
func (r *Replica) Start(ctx context.Context, extraArgs ...string) error {
	ctx = context.WithoutCancel(ctx)
	run, err := r.bot.launch(func() (*process.Process, error) {
		if err := r.prepare(ctx); err != nil {
			return nil, err
		}
		flags := override([]string{"--kubeconfig=" + r.kubeconfig, "--state-file=" + r.StateFile}, extraArgs)
		return process.StartPiped(r.box.botCommand(ctx, &r.bot, flags...), r.Log)
	})
	if err != nil || !r.diskFull.Load() {
		return err
	}
	return run.RefuseWrites(true)
}

func (r *Replica) prepare(ctx context.Context) error {
	if err := os.MkdirAll(filepath.Dir(r.StateFile), 0o700); err != nil || r.kubeconfig != "" {
		return err
	}
	kubeconfig := filepath.Join(filepath.Dir(r.Log), botKubeconfigFile)
	if err := r.box.writeProxyKubeconfig(ctx, kubeconfig, &r.partition); err != nil {
		return err
	}
	r.kubeconfig = kubeconfig
	r.box.onClose(r.bot.close)
	return nil
}

// latest returns the latest run, or nil.
func (r *Replica) latest() *process.Process {
	r.bot.mu.Lock()
	defer r.bot.mu.Unlock()
	return r.bot.process
}

func (r *Replica) withRun(act func(*process.Process)) {
	if run := r.latest(); run != nil {
		act(run)
	}
}

// Kill sends SIGKILL, and returns once the replica is dead.
func (r *Replica) Kill() { r.withRun((*process.Process).Kill) }

// Stop is Kill with SIGTERM first, as when its pod is deleted.
func (r *Replica) Stop() { r.withRun(terminate) }

// Freeze halts the replica where it is, with its connections open, as a stalled machine would.
func (r *Replica) Freeze() { r.withRun(func(run *process.Process) { run.Signal(syscall.SIGSTOP) }) }

// Thaw lets a frozen replica go on.
func (r *Replica) Thaw() { r.withRun(func(run *process.Process) { run.Signal(syscall.SIGCONT) }) }

// Partition makes its requests to the API server hang, or lets them through again. It outlasts a restart.
func (r *Replica) Partition(cut bool) { r.partition.set(cut) }

// FillDisk makes its every write to a file fail, or lets them work again. It outlasts a restart,
// and spares the log. It needs Linux.
func (r *Replica) FillDisk(full bool) (err error) {
	r.diskFull.Store(full)
	r.withRun(func(run *process.Process) { err = run.RefuseWrites(full) })
	return err
}

// Running reports whether the replica is alive, which a frozen one is.
func (r *Replica) Running() bool {
	run := r.latest()
	return run != nil && run.Running()
}

// Err says how the latest run ended, with its last log lines. It is nil if none has.
func (r *Replica) Err() (err error) {
	r.withRun(func(run *process.Process) { err = run.Err() })
	return err
}

// Identity is the name under which the latest run stands for the Lease. It is empty until that does.
func (r *Replica) Identity() (identity string) {
	r.withRun(func(run *process.Process) {
		log, _ := run.Output() // An unreadable log names none.
		if match := loggedIdentity.FindStringSubmatch(log); match != nil {
			identity = match[1]
		}
	})
	return identity
}

// Leads reports whether the replica runs and the Lease names it.
func (r *Replica) Leads(ctx context.Context) bool {
	lease, err := r.box.Client.CoordinationV1().Leases(Namespace).Get(ctx, v1beta1.LeaseName, metav1.GetOptions{})
	if err != nil || lease.Spec.HolderIdentity == nil || *lease.Spec.HolderIdentity == "" {
		return false
	}
	return r.Running() && *lease.Spec.HolderIdentity == r.Identity()
}
