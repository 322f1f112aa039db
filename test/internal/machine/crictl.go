package machine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/noderepair/noderepair/test/internal/machine/shell"
)

func (m *Machine) crictl(ctx context.Context, p *shell.Process) error {
	flags := p.Flags()
	flags.SetInterspersed(false)
	patience := flags.DurationP("timeout", "t", 2*time.Second, "")
	operands, err := p.Parse(flags, 1, shell.Many)
	if err != nil {
		return err
	}
	if err := m.reachRuntime(ctx, p, *patience); err != nil {
		return err
	}
	verb := subcommand{Process: p, args: operands}
	switch operands[0] {
	case "ps":
		return m.crictlList(verb, containerList)
	case "pods":
		return m.crictlList(verb, sandboxList)
	case "rm":
		return m.crictlRemove(ctx, verb, containerList)
	case "rmp":
		return m.crictlRemove(ctx, verb, sandboxList)
	case "rmi":
		return m.crictlRemoveImages(verb)
	case "inspect":
		return m.crictlInspect(verb)
	case "images":
		return m.crictlImages(verb)
	case "info":
		return verb.print(fmt.Sprintf("{\n  \"config\": {\n    \"sandboxImage\": %q\n  }\n}", m.config.SandboxImage))
	case "version":
		return verb.print("Version:  0.1.0\nRuntimeName:  " + runtimes[m.config.Runtime].name)
	}
	return unknownVerb(operands[0])
}

// reachRuntime fails at once if the runtime is stopped, and after the client's
// patience has run out if it is frozen.
func (m *Machine) reachRuntime(ctx context.Context, p *shell.Process, patience time.Duration) error {
	m.mu.Lock()
	stopped, frozen := !m.running[m.config.Runtime], slices.ContainsFunc(m.faults, (*activeFault).freezes)
	m.mu.Unlock()
	switch {
	case stopped:
		return rpcError("Unavailable", "connection error: connect: no such file or directory")
	case frozen:
		return errors.Join(p.Spend(ctx, patience), rpcError("DeadlineExceeded", "context deadline exceeded"))
	}
	return nil
}

// freezes reports whether the runtime answers nobody. One that a prune is to cure must answer the prune.
func (f *activeFault) freezes() bool {
	return f.id == runtimeDown && !f.curedBy(containersPruned) && !f.curedBy(imagesPruned)
}

func (m *Machine) crictlInspect(verb subcommand) error {
	ids, err := verb.parse(verb.Flags(), 1, 1)
	if err != nil {
		return err
	}
	return m.answer(verb.Process, func() ([]string, error) {
		container, err := m.cri.find(containerList, ids[0])
		if err != nil {
			return nil, err
		}
		return []string{`{"status": ` + container.json() + "}"}, nil
	})
}

func (m *Machine) crictlRemove(ctx context.Context, verb subcommand, kind listKind) error {
	flags := verb.Flags()
	all := flags.BoolP("all", "a", false, "")
	force := flags.BoolP("force", "f", false, "")
	ids, err := verb.parse(flags, 0, shell.Many)
	if err != nil {
		return err
	}
	if *all == (len(ids) > 0) {
		return errors.New("give ids or --all")
	}
	ids = m.thoseInTime(ctx, verb, ids)
	return m.perform(verb.Process, func() ([]string, error) {
		if *all {
			entries, err := m.cri.list(kind, func(*entry) bool { return true })
			if err != nil {
				return nil, err
			}
			ids = entryIDs(entries)
		}
		return m.removeEntries(kind, ids, *force)
	})
}

// thoseInTime spends the time to remove the ids, and leaves out those that there is none for.
func (m *Machine) thoseInTime(ctx context.Context, verb subcommand, ids []string) []string {
	if i := slices.IndexFunc(ids, func(string) bool { return verb.Spend(ctx, m.config.RemovalTime) != nil }); i >= 0 {
		return ids[:i]
	}
	return ids
}

// removeEntries goes on after a failure, as crictl does.
func (m *Machine) removeEntries(kind listKind, ids []string, force bool) ([]string, error) {
	defer m.cri.sweep()
	if len(ids) > 0 && m.cri.gcAwake && m.kubeletUp() {
		m.cri.gcAwake = false
		_ = m.cri.removeByID(kind, ids[0], false) // kubelet passes over what it may not remove
	}
	var removed []string
	var errs []error
	for _, id := range ids {
		switch err := m.cri.removeByID(kind, id, force); {
		case err != nil:
			errs = append(errs, err)
		case kind == sandboxList:
			removed = append(removed, "Removed sandbox "+id)
		default:
			removed = append(removed, id)
		}
	}
	return removed, errors.Join(errs...)
}

// removeByID refuses only a running container and a ready sandbox. Like the
// real one, it takes a container that is about to start, and a sandbox that is
// not ready but holds a running container.
func (s *criStore) removeByID(kind listKind, id string, force bool) error {
	e, err := s.find(kind, id)
	switch {
	case err != nil:
		return err
	case e.orphaned:
		return notFound(kind, id)
	case !force && (e.state == running || e.state == ready):
		return fmt.Errorf("%s %q is running, please stop it first", kind, id)
	}
	s.remove(e)
	return nil
}

func (s *criStore) find(kind listKind, id string) (*entry, error) {
	if e := s.byID[id]; e != nil && e.kind == kind {
		return e, nil
	}
	return nil, notFound(kind, id)
}

func notFound(kind listKind, id string) error {
	return rpcError("NotFound", fmt.Sprintf("an error occurred when try to find %s %q: not found", kind, id))
}
