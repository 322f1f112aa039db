package shell

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"
)

func cat(_ context.Context, p *Process) error {
	names, err := p.Parse(p.Flags(), 0, Many)
	if err != nil {
		return err
	}
	if len(names) == 0 {
		names = []string{"-"}
	}
	var errs []error
	for _, name := range names {
		text, err := p.read(name)
		if err == nil {
			_, err = fmt.Fprint(p.Stdout, text)
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

func mkdir(_ context.Context, p *Process) error {
	flags := p.Flags()
	parents := flags.BoolP("parents", "p", false, "")
	mode := flags.StringP("mode", "m", "777", "")
	names, err := p.Parse(flags, 1, Many)
	if err != nil {
		return err
	}
	if err := checkMode(*mode); err != nil {
		return err
	}
	return p.eachPath(names, func(dir string) error {
		if *parents {
			return p.mkdirAll(dir)
		}
		return p.session.Files.create(dir, &node{dir: true})
	})
}

func (p *Process) mkdirAll(dir string) error {
	if parent := path.Dir(dir); path.IsAbs(parent) && parent != dir {
		if err := p.mkdirAll(parent); err != nil {
			return err
		}
	}
	err := p.session.Files.create(dir, &node{dir: true})
	if info, statErr := p.session.Files.stat(dir); statErr == nil && info.IsDir() {
		return nil
	}
	return err
}

func mktemp(_ context.Context, p *Process) error {
	flags := p.Flags()
	dir := flags.BoolP("directory", "d", false, "")
	templates, err := p.Parse(flags, 0, 1)
	if err != nil {
		return err
	}
	template := cmp.Or(cmp.Or(templates...), "/tmp/tmp.XXXXXXXXXX")
	prefix := strings.TrimRight(template, "X")
	if len(template)-len(prefix) < 3 {
		return fmt.Errorf("too few X's in template %q", template)
	}
	name := prefix + rand.Text()
	name = name[:min(len(name), len(template))]
	if err := p.session.Files.create(resolve(p.dir, name), &node{dir: *dir}); err != nil {
		return err
	}
	p.Printf("%s\n", name)
	return nil
}

func mv(_ context.Context, p *Process) error {
	flags := p.Flags()
	flags.BoolP("force", "f", false, "")
	names, err := p.Parse(flags, 2, 2)
	if err != nil {
		return err
	}
	return p.session.Files.rename(resolve(p.dir, names[0]), resolve(p.dir, names[1]))
}

func rm(_ context.Context, p *Process) error {
	flags := p.Flags()
	force := flags.BoolP("force", "f", false, "")
	recursive := flags.BoolP("recursive", "r", false, "")
	names, err := p.Parse(flags, 0, Many)
	if err != nil {
		return err
	}
	if len(names) == 0 && !*force {
		return errors.New("missing operand")
	}
	return p.eachPath(names, func(name string) error {
		if err := p.session.Files.remove(name, *recursive); !*force || !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	})
}

func touch(_ context.Context, p *Process) error {
	names, err := p.Parse(p.Flags(), 1, Many)
	if err != nil {
		return err
	}
	return p.eachPath(names, func(name string) error {
		if err := p.session.Files.create(name, &node{}); !errors.Is(err, fs.ErrExist) {
			return err
		}
		return nil
	})
}

// eachPath does something to each name, going on after a failure.
func (p *Process) eachPath(names []string, do func(path string) error) error {
	var errs []error
	for _, name := range names {
		errs = append(errs, do(resolve(p.dir, name)))
	}
	return errors.Join(errs...)
}
