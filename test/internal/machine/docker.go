package machine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"text/template"
	"time"

	"github.com/noderepair/noderepair/test/internal/machine/shell"
)

func (m *Machine) docker(ctx context.Context, p *shell.Process) error {
	const forEver = time.Hour // the client has no time-out
	if err := m.reachRuntime(ctx, p, forEver); err != nil {
		return err
	}
	name, args := "", p.Args[1:]
	if len(args) > 1 && (args[0] == "image" || args[0] == "container") {
		name, args = args[0]+" ", args[1:]
	}
	if len(args) == 0 {
		return errors.New("give a command")
	}
	verb := subcommand{Process: p, args: args}
	switch name += args[0]; name {
	case "ps":
		return m.dockerList(verb)
	case "rm":
		return m.dockerRemove(ctx, verb)
	case "images":
		return m.dockerImages(verb)
	case "rmi":
		return m.dockerRemoveImages(verb)
	case "image inspect":
		return inspect(m, verb, m.cri.inspectImage)
	case "container inspect":
		return inspect(m, verb, m.cri.inspectContainer)
	case "info":
		verb.args = append(slices.Clone(args), "the daemon")
		return inspect(m, verb, func(string) (dockerInfo, error) { return dockerInfo{dockerRoot}, nil })
	}
	return unknownVerb(name)
}

// What Docker's templates see.
type (
	dockerInfo  struct{ DockerRootDir string }
	dockerImage struct {
		Id       string //nolint:revive // Docker's spelling
		Size     int64
		RepoTags []string
	}
	dockerContainer struct {
		ID, Image string
		entry     *entry
	}
)

// Label returns one of the labels that Docker's shim sets.
func (c dockerContainer) Label(key string) string {
	switch {
	case key == "io.kubernetes.docker.type" && c.entry.kind == sandboxList:
		return "podsandbox"
	case key == "io.kubernetes.docker.type":
		return "container"
	case key == "io.kubernetes.sandbox.id" && c.entry.kind == containerList:
		return c.entry.sandbox.id
	}
	return c.entry.label(key)
}

// dockerStatus is a state as Docker spells it. A sandbox is a container to it.
var dockerStatus = map[string]string{created: "created", running: "running", ready: "running", exited: "exited", notReady: "exited"}

const shortID = 12

func (m *Machine) dockerList(verb subcommand) error {
	flags := verb.Flags()
	all := flags.BoolP("all", "a", false, "")
	quiet := flags.BoolP("quiet", "q", false, "")
	whole := flags.Bool("no-trunc", false, "")
	filters := flags.StringArrayP("filter", "f", nil, "")
	format := flags.String("format", "", "")
	if _, err := verb.parse(flags, 0, 0); err != nil {
		return err
	}
	if *quiet == (*format != "") {
		return errors.New("give -q or --format")
	}
	matches, err := dockerFilter(*filters, *all)
	if err != nil {
		return err
	}
	show, err := formatter[dockerContainer](*format)
	if err != nil {
		return err
	}
	return m.answer(verb.Process, func() ([]string, error) {
		entries := slices.DeleteFunc(m.cri.newestFirst(listKinds...), func(e *entry) bool { return !matches(e) })
		return each(entries, func(e *entry) ([]string, error) {
			c := dockerContainer{ID: e.id, Image: e.image.tags[0], entry: e}
			if !*whole {
				c.ID = c.ID[:shortID]
			}
			if *quiet {
				return []string{c.ID}, nil
			}
			return show(c)
		})
	})
}

// dockerFilter matches any of the statuses and all of the labels.
func dockerFilter(filters []string, all bool) (func(*entry) bool, error) {
	var statuses []string
	var labels [][]string
	for _, filter := range filters {
		switch parts := strings.SplitN(filter, "=", 3); {
		case parts[0] == "status" && len(parts) == 2:
			statuses = append(statuses, parts[1])
		case parts[0] == "label" && len(parts) == 3:
			labels = append(labels, parts[1:])
		default:
			return nil, fmt.Errorf("filter %q is not supported", filter)
		}
	}
	if statuses == nil && !all {
		statuses = []string{"running"}
	}
	return func(e *entry) bool {
		return (statuses == nil || slices.Contains(statuses, dockerStatus[e.state])) &&
			!slices.ContainsFunc(labels, func(label []string) bool { return dockerContainer{entry: e}.Label(label[0]) != label[1] })
	}, nil
}

func (m *Machine) dockerRemove(ctx context.Context, verb subcommand) error {
	flags := verb.Flags()
	flags.BoolP("volumes", "v", false, "")
	ids, err := verb.parse(flags, 1, shell.Many)
	if err != nil {
		return err
	}
	ids = m.thoseInTime(ctx, verb, ids)
	return m.perform(verb.Process, func() ([]string, error) {
		defer m.cri.sweep()
		return each(ids, func(id string) ([]string, error) {
			e := m.cri.byID[id]
			if e == nil {
				return nil, noSuchContainer(id)
			}
			if err := m.cri.removeByID(e.kind, id, false); err != nil {
				return nil, fmt.Errorf("Error response from daemon: %w", err) //nolint:staticcheck // Docker's words
			}
			return []string{id}, nil
		})
	})
}

func noSuchContainer(id string) error {
	return shell.Fail(1, "Error response from daemon: No such container: %s", id)
}

func (m *Machine) dockerImages(verb subcommand) error {
	if !slices.Equal(verb.args[1:], []string{"-q", "--no-trunc"}) {
		return errors.New("only -q --no-trunc is supported")
	}
	return m.answer(verb.Process, func() ([]string, error) {
		return each(m.cri.images, func(i *image) ([]string, error) { return slices.Repeat([]string{i.id}, len(i.tags)), nil })
	})
}

// dockerRemoveImages takes a tag off an image that has others, and removes only an image that is unused.
func (m *Machine) dockerRemoveImages(verb subcommand) error {
	names, err := verb.parse(verb.Flags(), 1, shell.Many)
	if err != nil {
		return err
	}
	return m.perform(verb.Process, func() ([]string, error) {
		return each(names, func(name string) ([]string, error) {
			switch i, err := m.cri.findImage(name); {
			case err != nil:
				return nil, err
			case len(i.tags) > 1 && name != i.id:
				i.tags = slices.DeleteFunc(i.tags, func(tag string) bool { return tag == name })
				return []string{"Untagged: " + name}, nil
			case len(i.tags) > 1 || m.cri.runs(containerList, i) || m.cri.runs(sandboxList, i):
				return nil, fmt.Errorf("conflict: unable to delete %s (must be forced)", name)
			default:
				m.cri.removeImage(i)
				return []string{"Deleted: " + i.id}, nil
			}
		})
	})
}

func (s *criStore) inspectImage(name string) (dockerImage, error) {
	i, err := s.findImage(name)
	if err != nil {
		return dockerImage{}, err
	}
	return dockerImage{i.id, i.room.bytes, i.tags}, nil
}

func (s *criStore) inspectContainer(prefix string) (dockerContainer, error) {
	for _, kind := range listKinds {
		if i := slices.IndexFunc(s.lists[kind], func(e *entry) bool { return strings.HasPrefix(e.id, prefix) }); i >= 0 {
			e := s.lists[kind][i]
			return dockerContainer{ID: e.id, Image: e.image.id, entry: e}, nil
		}
	}
	return dockerContainer{}, noSuchContainer(prefix)
}

// inspect prints what look finds for each operand, through the template of -f.
func inspect[T any](m *Machine, verb subcommand, look func(name string) (T, error)) error {
	flags := verb.Flags()
	format := flags.StringP("format", "f", "{{.}}", "")
	names, err := verb.parse(flags, 1, shell.Many)
	if err != nil {
		return err
	}
	show, err := formatter[T](*format)
	if err != nil {
		return err
	}
	return m.answer(verb.Process, func() ([]string, error) {
		return each(names, func(name string) ([]string, error) {
			found, err := look(name)
			if err != nil {
				return nil, err
			}
			return show(found)
		})
	})
}

func formatter[T any](format string) (func(T) ([]string, error), error) {
	parsed, err := template.New("format").Parse(format)
	return func(value T) ([]string, error) {
		var line strings.Builder
		err := parsed.Execute(&line, value)
		return []string{line.String()}, err
	}, err
}
