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

// apply returns the mutated source.
func (m mutation) apply(root string) ([]byte, error) {
	source, err := os.ReadFile(filepath.Join(root, m.file))
	if err != nil {
		return nil, err
	}
	if n := bytes.Count(source, []byte(m.old)); n != 1 {
		return nil, fmt.Errorf("%s holds %q %d times, and must hold it once", m.file, m.old, n)
	}
	return bytes.Replace(source, []byte(m.old), []byte(m.new), 1), nil
}

// try returns the tests that fail with the mutation.
func (m mutation) try(ctx context.Context) ([]string, error) {
	source, err := m.apply(".")
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "mutant")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	mutant, overlay := filepath.Join(dir, "mutant.go"), filepath.Join(dir, "overlay.json")
	replace, _ := json.Marshal(map[string]map[string]string{"Replace": {m.file: mutant}}) // strings always marshal
	if err := errors.Join(os.WriteFile(mutant, source, 0o600), os.WriteFile(overlay, replace, 0o600)); err != nil {
		return nil, err
	}
	red, err := test(ctx, "-overlay", overlay, "./"+filepath.Dir(m.file))
	if !errors.Is(err, errCutShort) {
		return red, err
	}
	alone, err := test(ctx, "-overlay", overlay, "-run", property)
	return append(red, alone...), err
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
