package shell

import (
	"context"
	"slices"
	"strings"
)

// sh runs a command string, a file or its standard input in a child interpreter.
func sh(ctx context.Context, p *Process) error {
	flags := p.Flags()
	flags.SetInterspersed(false)
	inline := flags.BoolP("command", "c", false, "")
	options := map[string]*bool{
		"-e": flags.BoolP("errexit", "e", false, ""),
		"-u": flags.BoolP("nounset", "u", false, ""),
	}
	operands, err := p.Parse(flags, 0, Many)
	if err != nil {
		return err
	}
	var script string
	switch {
	case *inline && len(operands) == 0:
		return Fail(statusMisuse, "-c needs a command")
	case *inline:
		script, operands = operands[0], operands[1:]
	default:
		if script, err = p.input(operands[:min(1, len(operands))]); err != nil {
			return Fail(statusNotFound, "%v", err)
		}
	}
	name := "sh"
	if len(operands) > 0 {
		name, operands = operands[0], operands[1:]
	}
	var params []string
	for option, set := range options {
		if *set {
			params = append(params, option)
		}
	}
	return p.interpret(ctx, name, script, slices.Concat(params, []string{"--"}, operands))
}

// xargs splits its input at white space or NULs, and gives quotes no meaning.
func xargs(ctx context.Context, p *Process) error {
	flags := p.Flags()
	flags.SetInterspersed(false)
	perRun := flags.IntP("max-args", "n", 2000, "")
	atOnce := flags.IntP("max-procs", "P", 1, "")
	notIfEmpty := flags.BoolP("no-run-if-empty", "r", false, "")
	atNUL := flags.BoolP("null", "0", false, "")
	command, err := p.Parse(flags, 0, Many)
	if err != nil {
		return err
	}
	if *perRun < 1 || *atOnce < 1 {
		return Fail(1, "-n and -P must be at least 1")
	}
	if len(command) == 0 {
		command = []string{"echo"}
	}
	text, err := p.input(nil)
	if err != nil {
		return err
	}
	words := strings.Fields(text)
	if *atNUL {
		words = strings.FieldsFunc(text, func(r rune) bool { return r == 0 })
	}
	batches := slices.Collect(slices.Chunk(words, *perRun))
	if len(batches) == 0 && !*notIfEmpty {
		batches = [][]string{nil}
	}
	return p.runBatches(ctx, command, batches, *atOnce)
}

// runBatches runs them one after another, but in pretended time each starts
// when the first of so many lanes is free.
func (p *Process) runBatches(ctx context.Context, command []string, batches [][]string, lanes int) (err error) {
	const statusSomeFailed = 123
	clock := &p.session.spent
	freeAt := slices.Repeat([]int64{clock.Load()}, lanes)
	for _, batch := range batches {
		lane := slices.Index(freeAt, slices.Min(freeAt))
		clock.Add(freeAt[lane] - slices.Max(freeAt))
		status := p.child(slices.Concat(command, batch)).run(ctx)
		freeAt[lane] = clock.Load()
		clock.Add(slices.Max(freeAt) - freeAt[lane])
		switch status {
		case 0:
		case statusNotFound, statusKilled:
			return Exit(status)
		default:
			err = Exit(statusSomeFailed)
		}
	}
	return err
}

// echo is for xargs and timeout, which cannot run the builtin.
func echo(_ context.Context, p *Process) error {
	p.Printf("%s\n", strings.Join(p.Args[1:], " "))
	return nil
}
