package tools

import (
	"bytes"
	"context"
	"fmt"
	"os/exec"
	"time"
)

// condaSources returns a source for each conda client on PATH, the fastest first.
func condaSources(packages ...string) []source {
	var sources []source
	for _, client := range []string{"micromamba", "mamba", "conda"} {
		path, err := exec.LookPath(client)
		if err != nil {
			continue
		}
		sources = append(sources, source{
			name: "conda-forge with " + client,
			install: func(ctx context.Context, prefix string) error {
				return condaCreate(ctx, path, prefix, packages)
			},
		})
	}
	return sources
}

func condaCreate(ctx context.Context, client, prefix string, packages []string) error {
	// --override-channels keeps the channels of the user's own configuration out.
	args := append([]string{"create", "-y", "-q", "-p", prefix, "--override-channels", "-c", "conda-forge"}, packages...)
	return run(exec.CommandContext(ctx, client, args...))
}

// run puts what a failed command printed into its error.
func run(cmd *exec.Cmd) error {
	// A cancelled command's children may keep its output open.
	cmd.WaitDelay = 5 * time.Second
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, bytes.TrimSpace(output))
	}
	return nil
}
