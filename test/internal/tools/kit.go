package tools

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

const lockPollInterval = 100 * time.Millisecond

// kit is a set of programs that are fetched and cached together:
//
//	CACHE/noderepair/NAME.lock     held while fetching
//	CACHE/noderepair/NAME/env-*/   what a source installed
//	CACHE/noderepair/NAME/bin      a link to env-*/bin
//
// The link is made last, so an interrupted install is never taken for a
// finished one. A rename would not do: a conda environment cannot be moved.
type kit struct {
	name     string
	programs []string
	// sources are tried in order until one works.
	sources []source
	// advice is what the user can do when none does.
	advice string
}

// source is one way to get a kit.
type source struct {
	name string
	// install creates prefix and puts the programs into prefix/bin.
	install func(ctx context.Context, prefix string) error
}

// dir returns the folder with the kit's programs, which it fetches if the cache lacks them.
func (k kit) dir(ctx context.Context) (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("find a cache folder for %s: %w", k.name, err)
	}
	root := filepath.Join(cache, "noderepair", k.name)
	bin := filepath.Join(root, "bin")
	if requirePrograms(bin, k.programs) == nil {
		return bin, nil
	}

	held, err := lock(ctx, root+".lock")
	if err != nil {
		return "", fmt.Errorf("lock the cache of %s: %w", k.name, err)
	}
	defer held.Close()
	// Whoever held the lock before may have done the work.
	if requirePrograms(bin, k.programs) == nil {
		return bin, nil
	}
	if err := k.fetch(ctx, bin); err != nil {
		return "", err
	}
	return bin, nil
}

func (k kit) fetch(ctx context.Context, bin string) error {
	var failures strings.Builder
	for _, from := range k.sources {
		fmt.Fprintf(os.Stderr, "Fetching %s from %s into %s\n", k.name, from.name, bin)
		err := k.install(ctx, from, bin)
		if err == nil {
			return nil
		}
		if ctx.Err() != nil {
			return fmt.Errorf("fetch %s: %w", k.name, ctx.Err())
		}
		fmt.Fprintf(&failures, "\n  from %s: %v", from.name, err)
	}
	return fmt.Errorf("cannot get %s: %s%s", k.name, k.advice, &failures)
}

// install clears what earlier attempts left, installs from one source and links bin to the result.
func (k kit) install(ctx context.Context, from source, bin string) error {
	root := filepath.Dir(bin)
	if err := os.RemoveAll(root); err != nil {
		return err
	}
	if err := os.MkdirAll(root, 0o755); err != nil {
		return err
	}
	// The name is new each time, because the installer of a killed caller may still be writing.
	env := "env-" + rand.Text()
	if err := from.install(ctx, filepath.Join(root, env)); err != nil {
		return err
	}
	if err := requirePrograms(filepath.Join(root, env, "bin"), k.programs); err != nil {
		return err
	}
	return os.Symlink(filepath.Join(env, "bin"), bin)
}

// lock waits for an exclusive lock on the file. Closing the file releases it,
// and so does the end of the process.
func lock(ctx context.Context, path string) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, err
	}
	file, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	// A blocking flock could not be cancelled.
	for {
		err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		if err == nil {
			return file, nil
		}
		if !errors.Is(err, syscall.EWOULDBLOCK) {
			return nil, errors.Join(err, file.Close())
		}
		select {
		case <-ctx.Done():
			return nil, errors.Join(ctx.Err(), file.Close())
		case <-time.After(lockPollInterval):
		}
	}
}
