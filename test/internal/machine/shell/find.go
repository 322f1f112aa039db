package shell

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"mvdan.cc/sh/v3/pattern"
)

// test is a part of find's expression.
type test func(fileInfo) bool

// finder reads find's expression from args.
type finder struct {
	*Process
	args     []string
	maxDepth int
	acts     bool
	err      error
}

// find takes -H or -L, folders, and an expression. All files are on one device.
func find(_ context.Context, p *Process) error {
	args, follow := p.Args[1:], false
	if len(args) > 0 && (args[0] == "-H" || args[0] == "-L") {
		args, follow = args[1:], args[0] == "-L"
	}
	end := slices.IndexFunc(args, func(arg string) bool { return strings.IndexAny(arg, "-!(") == 0 })
	if end < 0 {
		return errors.New("give an expression")
	}
	f := finder{Process: p, args: args[end:], maxDepth: Many}
	matches := f.either()
	if f.err == nil && len(f.args) > 0 {
		f.err = fmt.Errorf("unexpected %q", f.args[0])
	}
	if f.err != nil {
		return f.err
	}
	return p.eachPath(args[:end], func(root string) error {
		files, err := p.session.Files.walk(root, f.maxDepth, follow)
		for _, file := range files {
			if matches(file) && !f.acts {
				p.Printf("%s\n", file.path)
			}
		}
		return err
	})
}

func (f *finder) next() string {
	if len(f.args) == 0 {
		f.err = errors.New("missing argument")
		return ""
	}
	arg := f.args[0]
	f.args = f.args[1:]
	return arg
}

func (f *finder) at(args ...string) bool {
	return len(f.args) > 0 && slices.Contains(args, f.args[0])
}

func (f *finder) either() test {
	left := f.both()
	if !f.at("-o") {
		return left
	}
	f.next()
	right := f.either()
	return func(file fileInfo) bool { return left(file) || right(file) }
}

func (f *finder) both() test {
	left := f.primary()
	if len(f.args) == 0 || f.at("-o", ")") {
		return left
	}
	right := f.both()
	return func(file fileInfo) bool { return left(file) && right(file) }
}

func (f *finder) primary() test {
	switch name := f.next(); name {
	case "!":
		inner := f.primary()
		return func(file fileInfo) bool { return !inner(file) }
	case "(":
		defer f.next()
		return f.either()
	case "-name":
		return f.glob(path.Base)
	case "-path":
		return f.glob(path.Clean)
	case "-type":
		want, ok := map[string]fs.FileMode{"f": 0, "d": fs.ModeDir, "l": fs.ModeSymlink}[f.next()]
		if !ok {
			f.err = errors.New("unknown argument to -type")
		}
		return func(file fileInfo) bool { return file.Mode().Type() == want }
	case "-mmin":
		before := f.session.Now().Add(-time.Duration(f.number("+")) * time.Minute)
		return func(file fileInfo) bool { return file.modified.Before(before) }
	case "-printf":
		return f.printf(f.next())
	case "-maxdepth":
		f.maxDepth = f.number("")
	case "-xdev":
	default:
		f.err = fmt.Errorf("unknown predicate %q", name)
	}
	return func(fileInfo) bool { return true }
}

func (f *finder) number(prefix string) int {
	digits, ok := strings.CutPrefix(f.next(), prefix)
	n, err := parseCount(digits)
	if !ok || err != nil {
		f.err = fmt.Errorf("%q is not a number of the form %sN", digits, prefix)
	}
	return n
}

func (f *finder) glob(part func(path string) string) test {
	expr, err := pattern.Regexp(f.next(), pattern.EntireString)
	re, compileErr := regexp.Compile(expr)
	f.err = errors.Join(f.err, err, compileErr)
	return func(file fileInfo) bool { return re.MatchString(part(file.path)) }
}

func (f *finder) printf(format string) test {
	f.acts = true
	return func(file fileInfo) bool {
		f.Printf("%s", strings.NewReplacer(
			`\n`, "\n", "%p", file.path, "%D", "65025", "%i", strconv.Itoa(file.inode),
			"%k", strconv.FormatInt((file.size+1023)/1024, 10),
		).Replace(format))
		return true
	}
}
