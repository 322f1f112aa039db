package process

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"
)

const roleVariable = "PROCESS_TEST_ROLE"

func TestAChildDiesWhenItsParentIsKilled(t *testing.T) {
	// Parent and child inherit the pipe, so reading it ends only when both are dead.
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer reader.Close()
	parent, err := startRole(t.Context(), "parent", t.TempDir(), writer)
	writer.Close()
	if err != nil {
		t.Fatal(err)
	}
	defer parent.Kill()
	if err := reader.SetDeadline(time.Now().Add(time.Minute)); err != nil {
		t.Fatal(err)
	}
	var child int
	if _, err := fmt.Fscanln(reader, &child); err != nil {
		t.Fatal(err)
	}

	parent.Kill()

	if _, err := io.ReadAll(reader); err != nil {
		t.Errorf("the child outlived its parent: %v", errors.Join(err, syscall.Kill(child, syscall.SIGKILL)))
	}
}

func TestMain(m *testing.M) {
	role := os.Getenv(roleVariable)
	if role == "" {
		os.Exit(m.Run())
	}
	pipe := os.NewFile(3, "pipe")
	if role == "child" {
		fmt.Fprintln(pipe, os.Getpid())
	} else if _, err := startRole(context.Background(), "child", os.Getenv("HOME"), pipe); err != nil {
		panic(err)
	}
	<-time.After(time.Hour)
	pipe.Close()
}

// startRole runs this test binary as the parent or the child.
func startRole(ctx context.Context, role, dir string, pipe *os.File) (*Process, error) {
	cmd := Command(ctx, dir, os.Args[0])
	cmd.Env = append(cmd.Env, roleVariable+"="+role)
	cmd.ExtraFiles = []*os.File{pipe}
	return Start(cmd, filepath.Join(dir, role+".log"))
}
