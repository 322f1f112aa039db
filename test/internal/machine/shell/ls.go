package shell

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"syscall"
)

// ls takes one path.
func ls(_ context.Context, p *Process) error {
	flags := p.Flags()
	byTime := flags.BoolP("time", "t", false, "")
	itself := flags.BoolP("directory", "d", false, "")
	operands, err := p.Parse(flags, 0, 1)
	if err != nil {
		return err
	}
	dir := cmp.Or(cmp.Or(operands...), ".")
	names, err := p.session.newestFirst(resolve(p.dir, dir))
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		reason := errno.Error()
		return Fail(statusMisuse, "cannot access '%s': %s", dir, strings.ToUpper(reason[:1])+reason[1:])
	}
	switch {
	case *itself:
		names = []string{dir}
	case !*byTime:
		slices.Sort(names)
	}
	p.PrintLines(names)
	return err
}

func (s *session) newestFirst(dir string) ([]string, error) {
	if listing := s.Listings[dir]; listing != nil {
		return listing()
	}
	files, err := s.Files.walk(dir, 1, false)
	if err != nil {
		return nil, fmt.Errorf("list: %w", err)
	}
	slices.SortStableFunc(files, func(a, b fileInfo) int { return b.modified.Compare(a.modified) })
	var names []string
	for _, file := range files {
		if file.path != dir && !strings.HasPrefix(file.Name(), ".") {
			names = append(names, file.Name())
		}
	}
	return names, nil
}
