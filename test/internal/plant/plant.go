// Package plant builds the bot with a planted change: a bug that the judge must catch, or a clock that can be moved.
package plant

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/noderepair/noderepair/test/internal/overlay"
)

// The plants.
const (
	// DoubleStart calls StartExecution twice for each step, which breaks promise 2.
	DoubleStart = "double-start"
	// UnapprovedReboot reboots without asking, and records a yes that nobody gave, which breaks promise 1.
	UnapprovedReboot = "unapproved-reboot"
	// MovableClock breaks nothing. It adds to the wall clock the duration, such as -2h, in the file that
	// ClockOffsetVariable names. Replace that file by a rename. While it is missing or unreadable, nothing is added.
	MovableClock = "movable-clock"
)

// ClockOffsetVariable is the environment variable that a MovableClock build reads.
const ClockOffsetVariable = "NODEREPAIR_CLOCK_OFFSET_FILE"

var plants = map[string][]overlay.Edit{
	DoubleStart: {{
		File: "healers/start.go",
		Old:  "id, failure := r.oos.Start(",
		New:  "_, _ = r.oos.Start(ctx, r.request(s, instance))\nid, failure := r.oos.Start(",
	}},
	UnapprovedReboot: {{
		File: "internal/incident/ask.go",
		Old:  "if wait := p.tooFewApprovers(",
		New: `if step.Name == "reboot" {
			intent.Spec.ApprovedBy = approversOf([]approvals.Vote{{By: approvals.Person{ID: "UAPPROVER", Name: "approver"}, At: pr.FirstSeen}})
			p.start(pr, intent)
			return false
		}
		if wait := p.tooFewApprovers(`,
	}},
	MovableClock: {
		{File: "internal/clock/wall.go", Old: "package clock\n", New: "package clock\nimport (plantedos \"os\"; plantedstrings \"strings\")\n"},
		{File: "internal/clock/wall.go", Old: "return time.Now().Round(0)", New: `
			text, _ := plantedos.ReadFile(plantedos.Getenv("` + ClockOffsetVariable + `"))
			offset, _ := time.ParseDuration(plantedstrings.TrimSpace(string(text)))
			return time.Now().Round(0).Add(offset)`},
	},
}

// Build writes the noderepair program, with the named plant, to the path out. It works anywhere in the module.
func Build(ctx context.Context, name, out string) error {
	edits, ok := plants[name]
	if !ok {
		return fmt.Errorf("there is no plant %q: use %s, %s or %s", name, DoubleStart, UnapprovedReboot, MovableClock)
	}
	out, err := filepath.Abs(out)
	if err != nil {
		return err
	}
	root, err := moduleRoot(ctx)
	if err != nil {
		return err
	}
	return overlay.With(root, edits, func(flag string) error {
		build := exec.CommandContext(ctx, "go", "build", flag, "-o", out, "./cmd/noderepair")
		build.Dir = root
		if output, err := build.CombinedOutput(); err != nil {
			return fmt.Errorf("build the bot with the plant %s: %w\n%s", name, err, output)
		}
		return nil
	})
}

func moduleRoot(ctx context.Context) (string, error) {
	goMod, err := exec.CommandContext(ctx, "go", "env", "GOMOD").Output()
	if err != nil {
		return "", fmt.Errorf("find the module's root: %w", err)
	}
	return filepath.Dir(strings.TrimSpace(string(goMod))), nil
}
