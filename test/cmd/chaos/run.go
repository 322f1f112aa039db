package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/noderepair/noderepair/test/internal/chaos"
	"github.com/noderepair/noderepair/test/internal/judge"
	"github.com/noderepair/noderepair/test/internal/plant"
	"github.com/noderepair/noderepair/test/internal/sandbox"
)

const (
	product = "noderepair"
	// maxShown bounds the problems that are printed for a trial. Its diary has them all.
	maxShown = 10
)

// runner plays trials side by side.
type runner struct {
	dir string
	// starting spaces out the starts of sandboxes, which would starve the bots that are running.
	starting sync.Mutex

	mu     sync.Mutex
	out    io.Writer
	seeds  int
	total  chaos.Tally
	failed []string
}

func run(ctx context.Context, out io.Writer, o options, trials []trial) error {
	began := time.Now()
	dir, err := filepath.Abs(o.dir)
	if err != nil {
		return err
	}
	r := &runner{dir: dir, out: out, total: chaos.NewTally()}
	fmt.Fprintln(out, "Building...")
	if err := r.build(ctx, trials); err != nil {
		return err
	}
	fmt.Fprintf(out, "Playing %d schedules, up to %d at a time...\n", len(trials), o.parallel)
	var playing errgroup.Group
	playing.SetLimit(o.parallel)
	for _, t := range trials {
		playing.Go(func() error { return r.try(ctx, t) })
	}
	if err := playing.Wait(); err != nil {
		return err
	}
	return r.summarise(time.Since(began))
}

func (r *runner) program(name string) string { return filepath.Join(r.dir, "bin", name) }

func (r *runner) build(ctx context.Context, trials []trial) error {
	for _, t := range trials {
		if t.plant != "" {
			if err := plant.Build(ctx, t.plant, r.program(t.plant)); err != nil {
				return err
			}
		}
	}
	if !slices.ContainsFunc(trials, func(t trial) bool { return t.plant == "" }) {
		return nil
	}
	if output, err := exec.CommandContext(ctx, "go", "build", "-o", r.program(product), "./cmd/noderepair").CombinedOutput(); err != nil {
		return fmt.Errorf("build the bot, from the module's root: %w\n%s", err, output)
	}
	return plant.Build(ctx, plant.MovableClock, r.program(plant.MovableClock))
}

// try reports on one trial, and keeps its folder if it failed. An error ends the whole run.
func (r *runner) try(ctx context.Context, t trial) error {
	began, dir := time.Now(), filepath.Join(r.dir, t.name())
	result, err := r.play(ctx, t, dir)
	if ctx.Err() != nil {
		return errors.New("interrupted")
	}
	outcome, problems := assess(t, result, err)

	r.mu.Lock()
	defer r.mu.Unlock()
	if t.plant == "" && err == nil {
		r.seeds++
		r.total.Add(result.Tally)
	}
	took := time.Since(began).Round(time.Second)
	if len(problems) == 0 {
		fmt.Fprintf(r.out, "ok   %s (%s): %s\n", t.name(), took, outcome)
		return os.RemoveAll(dir)
	}
	r.failed = append(r.failed, t.name())
	fmt.Fprintf(r.out, "FAIL %s (%s), with %d problems:\n  %s\n  Logs: %s\n  Again: %s\n",
		t.name(), took, len(problems), strings.Join(problems[:min(len(problems), maxShown)], "\n  "), dir, t.command())
	return nil
}

// assess holds a planted bug to the breach that it should cause, and the product to none.
func assess(t trial, result chaos.Result, err error) (outcome string, problems []string) {
	if err != nil {
		return "", []string{"the schedule could not be played: " + err.Error()}
	}
	if t.plant == "" {
		return fmt.Sprintf("%d kills, no breach", result.Tally.Kills), result.Problems()
	}
	promise := brokenPromises[t.plant]
	if i := slices.IndexFunc(result.Breaches, func(b judge.Breach) bool { return b.Promise == promise }); i >= 0 {
		return "caught, by " + result.Breaches[i].String(), nil
	}
	return "", []string{fmt.Sprintf("the judge found no breach of promise %d", promise)}
}

func (r *runner) play(ctx context.Context, t trial, dir string) (chaos.Result, error) {
	box, err := r.startSandbox(ctx, dir)
	if err != nil {
		return chaos.Result{}, err
	}
	defer box.Close()
	diary, err := os.Create(filepath.Join(dir, "chaos.log"))
	if err != nil {
		return chaos.Result{}, err
	}
	defer diary.Close()
	fmt.Fprintln(diary, t.schedule)

	programs := chaos.Programs{Bot: r.program(product), MovableClock: r.program(plant.MovableClock)}
	if t.plant != "" {
		programs = chaos.Programs{Bot: r.program(t.plant)}
	}
	result, err := chaos.Play(ctx, box, t.schedule, programs, diary)
	fmt.Fprintf(diary, "\n%s\n%s\n", result.Tally, strings.Join(result.Problems(), "\n"))
	return result, errors.Join(err, chaos.SaveEvidence(ctx, box, dir))
}

func (r *runner) startSandbox(ctx context.Context, dir string) (*sandbox.Sandbox, error) {
	r.starting.Lock()
	defer r.starting.Unlock()
	return chaos.NewSandbox(ctx, dir)
}

func (r *runner) summarise(took time.Duration) error {
	var problems []error
	if r.seeds > 0 {
		fmt.Fprintf(r.out, "\nseeds:            %d, in %s\n%s\n", r.seeds, took.Round(time.Second), r.total)
		if gaps := r.total.Gaps(); len(gaps) > 0 {
			problems = append(problems, fmt.Errorf("the run exercised too little. Use more kills, or fewer sandboxes at a time: %s", strings.Join(gaps, "; ")))
		}
	}
	if len(r.failed) > 0 {
		problems = append(problems, fmt.Errorf("failed: %s", strings.Join(r.failed, ", ")))
	}
	return errors.Join(problems...)
}
