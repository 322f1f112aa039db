// Package chaos_test is a short seeded run of what `make chaos` does at length.
package chaos_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/noderepair/noderepair/test/internal/chaos"
)

// This seed is quick, and has a damaged file, a freeze past the Lease and two kills of the leader.
const seed, kills = 12, 3

func TestThePromisesHoldThroughAFewKills(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(400)) // the tests are short of CPU, not of memory
	dir := t.TempDir()
	bot := filepath.Join(dir, "noderepair")
	var building errgroup.Group
	building.Go(func() error {
		if output, err := exec.CommandContext(t.Context(), "go", "build", "-race", "-ldflags=-w", "-o", bot, "../../cmd/noderepair").CombinedOutput(); err != nil {
			return fmt.Errorf("build the bot: %w\n%s", err, output)
		}
		return nil
	})
	box, err := chaos.NewSandbox(t.Context(), dir)
	if err != nil {
		t.Fatal(err)
	}
	defer box.Close()
	if err := building.Wait(); err != nil {
		t.Fatal(err)
	}

	schedule := chaos.Plan(seed, kills)
	result, err := chaos.Play(t.Context(), box, schedule, chaos.Programs{Bot: bot}, t.Output())
	if err != nil {
		t.Error(err)
	}
	for _, problem := range result.Problems() {
		t.Error(problem)
	}
	if tally := result.Tally; tally.Kills != kills || len(tally.Jobs) == 0 || tally.Audited == 0 {
		t.Errorf("too little happened:\n%s", tally)
	}
	if !t.Failed() {
		return
	}
	logs, _ := filepath.Glob(filepath.Join(dir, "replicas", "*", "bot.log"))
	for _, path := range logs {
		log, _ := os.ReadFile(path)
		t.Logf("%s:\n%s", path, log)
	}
	t.Logf("To play it again and keep the logs: %s", schedule.Command())
}
