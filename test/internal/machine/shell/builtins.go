package shell

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/interp"
)

// maxFrames stops endless recursion long before it overflows Go's stack, which
// would end the whole process.
const maxFrames = 2000

// screen sees every simple command first, and lets through only the builtins
// that keep to the handlers. The others become programs, so each is either
// ours (pwd, type, umask) or not found (kill, alias, and all of Bash's).
func (s *session) screen(ctx context.Context, args []string) ([]string, error) {
	if runtime.Callers(maxFrames, make([]uintptr, 1)) > 0 {
		return nil, errors.New("recursion is too deep")
	}
	switch name := args[0]; name {
	case ":", "true", "false", "echo", "printf", "read", "cd", "set", "shift", "getopts",
		"break", "continue", "exit", "exec", "wait":
		return args, nil
	case "return":
		if len(args) == 1 { // the interpreter would return 0
			return []string{name, strconv.Itoa(interp.HandlerCtx(ctx).LastExitStatus)}, nil
		}
		return args, nil
	case "test", "[":
		return args, refuseArgs(args, looksUpUser)
	case "unset": // a subscript is parsed and expanded as Bash
		return args, refuseArgs(args, func(arg string) bool { return strings.Contains(arg, "[") })
	case "eval":
		_, err := parse(name, strings.Join(args[1:], " "))
		return args, err
	case "trap":
		return screenTrap(args)
	case ".":
		return s.screenDot(ctx, args)
	case "command":
		return s.screenCommand(ctx, args)
	}
	if interp.IsBuiltin(args[0]) {
		return append([]string{binDir + args[0]}, args[1:]...), nil
	}
	return args, nil
}

// looksUpUser reports whether an argument makes test consult the host's users.
func looksUpUser(arg string) bool {
	return arg == "-O" || arg == "-G" || namedHome.MatchString(arg)
}

func refuseArgs(args []string, refused func(string) bool) error {
	if i := slices.IndexFunc(args[1:], refused); i >= 0 {
		return fmt.Errorf("%s: %s is not supported", args[0], args[1+i])
	}
	return nil
}

// screenTrap keeps the EXIT trap and drops the others, as no signal ever comes.
func screenTrap(args []string) ([]string, error) {
	operands := args[1:]
	if len(operands) > 0 && operands[0] == "--" {
		operands = operands[1:]
	}
	if len(operands) < 2 {
		return nil, errors.New("trap: give an action and a condition")
	}
	action, conditions := operands[0], operands[1:]
	if !slices.Contains(conditions, "EXIT") && !slices.Contains(conditions, "0") {
		return []string{":"}, nil
	}
	_, err := parse("trap", action)
	return []string{"trap", "--", action, "EXIT"}, err
}

// screenDot turns "." into eval, because "." searches the host's folders.
func (s *session) screenDot(ctx context.Context, args []string) ([]string, error) {
	if len(args) != 2 {
		return nil, errors.New(".: give one file")
	}
	script, err := s.Files.Read(resolve(interp.HandlerCtx(ctx).Dir, args[1]))
	if err != nil {
		return nil, err
	}
	return s.screen(ctx, []string{"eval", script})
}

// screenCommand screens what command is asked to run, since the interpreter
// runs it unscreened, and takes over -v, which searches the host's folders.
func (s *session) screenCommand(ctx context.Context, args []string) ([]string, error) {
	switch {
	case len(args) == 1:
		return args, nil
	case args[1] == "-v":
		return append([]string{binDir + "which"}, args[2:]...), nil
	case strings.HasPrefix(args[1], "-"), strings.HasPrefix(args[1], "+"):
		return nil, fmt.Errorf("command: %s is not supported", args[1])
	}
	inner, err := s.screen(ctx, args[1:])
	return append([]string{"command"}, inner...), err
}

// which serves which, type and command -v. It knows programs only.
func which(_ context.Context, p *Process) error {
	var missing error
	for _, name := range p.Args[1:] {
		if p.session.program(name) == nil {
			missing = Exit(1)
			continue
		}
		p.Printf("%s%s\n", binDir, programName(name))
	}
	return missing
}

func pwd(_ context.Context, p *Process) error {
	flags := p.Flags()
	flags.BoolP("logical", "L", false, "")
	flags.BoolP("physical", "P", false, "")
	if _, err := p.Parse(flags, 0, 0); err != nil {
		return err
	}
	p.Printf("%s\n", p.dir)
	return nil
}

// umask only checks its argument: root may use any file, so modes are not kept.
func umask(_ context.Context, p *Process) error {
	operands, err := p.Parse(p.Flags(), 1, 1)
	if err != nil {
		return err
	}
	return checkMode(operands[0])
}

func checkMode(mode string) error {
	if _, err := strconv.ParseUint(mode, 8, 12); err != nil {
		return fmt.Errorf("invalid mode %q", mode)
	}
	return nil
}
