// Command mutate shows that the tests of the pure core can fail. It takes out one
// guard at a time, through go test -overlay, and prints which tests went red.
// Run it from the module's root. Its arguments, if any, name the mutations to try.
package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/noderepair/noderepair/test/internal/overlay"
)

// core holds the property test. Each mutant meets its tests, and those of the mutated package.
const core = "./internal/incident"

const (
	property = "TestPromisesHoldForAFleet"
	// promises is the oracle's part of it. The other part fails when a state is no longer reached, which is no catch.
	promises = property + "/promises"
)

// errCutShort is what a panic in an earlier test leads to.
var errCutShort = errors.New("go test ended before the property test had run")

func main() {
	if err := run(context.Background(), os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(ctx context.Context, names []string) error {
	chosen, err := choose(names)
	if err != nil {
		return err
	}
	if red, err := test(ctx, "./approvals", "./internal/policy"); err != nil || len(red) > 0 {
		return errors.Join(fmt.Errorf("the tests must pass before any mutation; these fail: %v", red), err)
	}
	var killed, byProperty int
	for _, m := range chosen {
		red, err := m.try(ctx)
		switch {
		case err != nil:
			fmt.Printf("BROKEN    %-28s %v\n", m.name, err)
		case len(red) == 0:
			fmt.Printf("SURVIVED  %s\n", m.name)
		default:
			killed++
			verdict, others := "missed", slices.DeleteFunc(slices.Clone(red), func(name string) bool { return name == promises })
			if len(others) < len(red) {
				verdict, byProperty = "caught", byProperty+1
			}
			fmt.Printf("killed    %-28s property: %s  others: %s\n", m.name, verdict, strings.Join(others, " "))
		}
	}
	fmt.Printf("%d of %d mutants were killed, and the property test alone kills %d.\n", killed, len(chosen), byProperty)
	if killed < len(chosen) {
		return errors.New("write a test for each survivor, and correct each broken mutation in test/cmd/mutate/mutations.go")
	}
	return nil
}

func choose(names []string) ([]mutation, error) {
	if len(names) == 0 {
		return mutations, nil
	}
	var chosen []mutation
	for _, name := range names {
		i := slices.IndexFunc(mutations, func(m mutation) bool { return m.name == name })
		if i < 0 {
			return nil, fmt.Errorf("there is no mutation %q; see test/cmd/mutate/mutations.go", name)
		}
		chosen = append(chosen, mutations[i])
	}
	return chosen, nil
}

func (m mutation) edit() overlay.Edit { return overlay.Edit{File: m.file, Old: m.old, New: m.new} }

// try returns the tests that fail with the mutation.
func (m mutation) try(ctx context.Context) (red []string, err error) {
	err = overlay.With(".", []overlay.Edit{m.edit()}, func(flag string) error {
		if red, err = test(ctx, flag, "./"+filepath.Dir(m.file)); !errors.Is(err, errCutShort) {
			return err
		}
		alone, err := test(ctx, flag, "-run", property)
		red = append(red, alone...)
		return err
	})
	return red, err
}

func test(ctx context.Context, args ...string) (red []string, err error) {
	// Each build is run once, so it is not worth optimising.
	flags := []string{"test", "-json", "-vet=off", "-timeout=2m", "-gcflags=-N -l -dwarf=false"}
	cmd := exec.CommandContext(ctx, "go", slices.Concat(flags, args, []string{core})...)
	cmd.Env, cmd.Stderr = append(os.Environ(), "RAPID_SHRINKTIME=0s", "GOGC=400"), os.Stderr
	output, failure := cmd.Output()
	red, err = failures(output)
	if err == nil && !bytes.Contains(output, []byte(promises)) {
		err = errors.Join(errCutShort, failure)
	}
	return red, err
}

// failures reads the output of go test -json.
func failures(output []byte) (red []string, err error) {
	var compiler strings.Builder
	for line := range bytes.Lines(output) {
		var event struct{ Action, Test, Output string }
		if err := json.Unmarshal(line, &event); err != nil {
			return nil, fmt.Errorf("read the output of go test: %w", err)
		}
		switch topLevel := event.Test != "" && !strings.Contains(event.Test, "/"); {
		case event.Action == "build-output":
			compiler.WriteString(event.Output)
		case event.Action == "build-fail":
			return nil, fmt.Errorf("it does not compile: %s", compiler.String())
		case event.Action == "fail" && (event.Test == promises || topLevel && event.Test != property):
			red = append(red, event.Test)
		}
	}
	return red, nil
}
