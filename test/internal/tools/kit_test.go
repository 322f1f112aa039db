package tools

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"testing"
)

func TestCallersShareOneFetch(t *testing.T) {
	newHost(t)
	s := newSite(t, "amd64")
	var callers sync.WaitGroup
	for range 4 {
		callers.Go(func() {
			dir, err := s.dir(t)
			requireKit(t, dir, err, "released")
		})
	}
	callers.Wait()

	dir, err := s.dir(t)
	requireKit(t, dir, err, "released")
	s.requireOneFetch(t)
}

func TestADamagedCacheIsFetchedAgain(t *testing.T) {
	newHost(t)
	s := newSite(t, "amd64")
	dir, err := s.dir(t)
	if err != nil {
		t.Fatal(err)
	}
	if err := os.Remove(filepath.Join(dir, "etcd")); err != nil {
		t.Fatal(err)
	}
	dir, err = s.dir(t)
	requireKit(t, dir, err, "released")
}

func TestAnInterruptedInstallIsNotUsed(t *testing.T) {
	newHost(t)
	s := newSite(t, "amd64")
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	var leftover string
	interrupted := controlPlane(s.releases)
	interrupted.sources = append([]source{{
		name: "a source that is interrupted at the very end",
		install: func(ctx context.Context, prefix string) error {
			leftover = prefix
			writePrograms(t, filepath.Join(prefix, "bin"), "partial", controlPlanePrograms...)
			interrupt()
			return ctx.Err()
		},
	}}, interrupted.sources...)
	if _, err := interrupted.dir(ctx); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v, want %v", err, context.Canceled)
	}

	dir, err := s.dir(t)
	requireKit(t, dir, err, "released")
	if _, err := os.Stat(leftover); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("the interrupted install is still in %s: %v", leftover, err)
	}
}

func TestAWaitForTheLockCanBeCancelled(t *testing.T) {
	path := filepath.Join(t.TempDir(), "lock")
	held, err := lock(t.Context(), path)
	if err != nil {
		t.Fatal(err)
	}
	defer held.Close()

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := lock(ctx, path); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want %v", err, context.Canceled)
	}
}
