package machine

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/noderepair/noderepair/test/internal/machine/shell"
)

const criNamespace = "k8s.io"

// ctr talks to containerd itself, which streams its list and so has no limit.
func (m *Machine) ctr(ctx context.Context, p *shell.Process) error {
	const dialTimeout = 10 * time.Second
	flags := p.Flags()
	flags.SetInterspersed(false)
	namespace := flags.StringP("namespace", "n", "default", "")
	operands, err := p.Parse(flags, 2, shell.Many)
	if err != nil {
		return err
	}
	if !slices.Contains([]string{"containers", "container", "c"}, operands[0]) {
		return unknownVerb(operands[0])
	}
	if err := m.reachRuntime(ctx, p, dialTimeout); err != nil {
		return err
	}
	// Docker keeps its containers in a namespace of its own.
	seesPods := *namespace == criNamespace && m.config.Runtime == Containerd
	verb := subcommand{Process: p, args: operands[1:]}
	switch operands[1] {
	case "ls", "list":
		return m.ctrList(verb, seesPods)
	case "rm", "delete":
		return m.ctrRemove(verb, seesPods)
	}
	return unknownVerb(operands[1])
}

var kindFilter = regexp.MustCompile(`^labels\."io\.cri-containerd\.kind"==(\w+)$`)

func (m *Machine) ctrList(verb subcommand, seesPods bool) error {
	flags := verb.Flags()
	quiet := flags.BoolP("quiet", "q", false, "")
	filters, err := verb.parse(flags, 0, 1)
	if err != nil {
		return err
	}
	kinds := listKinds
	if len(filters) > 0 {
		match := kindFilter.FindStringSubmatch(filters[0])
		if match == nil {
			return fmt.Errorf("filter %q is not supported", filters[0])
		}
		kinds = []listKind{listKind(match[1])}
	}
	return m.answer(verb.Process, func() ([]string, error) {
		var ids []string
		for _, kind := range kinds {
			for _, e := range m.cri.lists[kind] {
				if seesPods && !e.orphaned {
					ids = append(ids, e.id)
				}
			}
		}
		slices.Sort(ids)
		if !*quiet {
			ids = slices.Insert(ids, 0, "CONTAINER")
		}
		return ids, nil
	})
}

// ctrRemove removes containers without telling CRI.
func (m *Machine) ctrRemove(verb subcommand, seesPods bool) error {
	ids, err := verb.parse(verb.Flags(), 1, shell.Many)
	if err != nil {
		return err
	}
	return m.perform(verb.Process, func() ([]string, error) {
		var errs []error
		for _, id := range ids {
			switch e := m.cri.byID[id]; {
			case !seesPods || e == nil || e.orphaned:
				errs = append(errs, fmt.Errorf("container %q: not found", id))
			case e.state == running || e.state == ready:
				errs = append(errs, fmt.Errorf("cannot delete a non stopped container: %s", id))
			default:
				e.orphaned = true
			}
		}
		return nil, errors.Join(errs...)
	})
}
