//go:build linux || darwin

package store

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/noderepair/noderepair/internal/audit"
)

// envChild tells a test that it runs in a process of its own, and gives it a path.
const envChild = "STORE_TEST_CHILD"

func child(t *testing.T, path string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), envChild+"="+path, "GORACE=atexit_sleep_ms=0")
	return cmd
}

// fillDisk makes every write of the process fail beyond that offset of a file, until room is called.
func fillDisk(t *testing.T, offset int) (room func()) {
	var before syscall.Rlimit
	must(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &before))
	must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: uint64(offset), Max: before.Max}))
	return func() { must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &before)) }
}

func TestFullDiskIsTroubleAndNotDamage(t *testing.T) {
	if os.Getenv(envChild) == "" {
		if out, err := child(t, "-").CombinedOutput(); err != nil {
			t.Fatalf("%v:\n%s", err, out)
		}
		return
	}
	whole := backupOf(t, lived(t))
	// The disk fills at the first write, within a page, or when the file must grow.
	for _, offset := range []int{0, len(whole) / 3, len(whole)} {
		path := fileWith(t, whole)
		room := fillDisk(t, offset)
		s := open(t, path)
		if offset == 0 && !strings.Contains(fmt.Sprint(s.Trouble()), syscall.EFBIG.Error()) {
			t.Errorf("after Open, the trouble is %v", s.Trouble())
		}
		written := 0
		for s.Audit(audit.Record{Node: "full", Text: strings.Repeat("x", 5000)}) == nil {
			written++
		}
		if s.Trouble() == nil || s.Probe() == nil {
			t.Fatalf("full at %d, the trouble is %v", offset, s.Trouble())
		}
		same(t, "open", ids(s.Active()))
		backup := backupOf(t, s)
		if _, err := s.Receive(bytes.NewReader(append(backup, 0))); err == nil || Unfit(err) {
			t.Errorf("full at %d, Receive = %v, want the disk's error", offset, err)
		}

		room()
		must(t, errors.Join(s.Probe(), s.Trouble()))
		same(t, written, len(trail(t, s, audit.Filter{Node: "full"})))
		receive(t, s, backup).Discard()
		same(t, nil, beside(t, path))
		wantNotices(t, s)
		useAll(t, s)
	}
	fullDiskChangesNoFile(t, whole)
}

func fullDiskChangesNoFile(t *testing.T, whole []byte) {
	absent, broken, s := filepath.Join(t.TempDir(), "state.db"), fileWith(t, []byte("damage")), fresh(t)
	received := receive(t, s, whole)
	defer fillDisk(t, 0)()
	_, err1 := Open(absent)
	_, err2 := Open(broken)
	for _, err := range []error{err1, err2, s.Restore(received)} {
		if err == nil || !strings.Contains(err.Error(), syscall.EFBIG.Error()) {
			t.Errorf("got %v, want the disk's error", err)
		}
	}
	made, err := filepath.Glob(absent + "*")
	must(t, err)
	same(t, nil, slices.Concat(made, beside(t, broken), beside(t, s.path)))
	same(t, []string{"damage", ""}, []string{string(contentOf(t, broken)), ids(s.Active())})
}

func TestKilledAdoptLeavesTheOldFileOrTheNew(t *testing.T) {
	if path := os.Getenv(envChild); path != "" {
		s, backups := open(t, path), [][]byte{contentOf(t, path+"-a"), contentOf(t, path+"-b")}
		for i := 0; ; i++ {
			received := receive(t, s, backups[i%2])
			fmt.Println("adopting")
			must(t, s.Adopt(received))
		}
	}
	s := fresh(t)
	path, id := s.path, s.ID()
	for _, name := range []string{"a", "b"} {
		source := fresh(t)
		save(t, source, spell(name, "w-1", 1, 0))
		must(t, os.WriteFile(path+"-"+name, backupOf(t, source), 0o600))
		follow(t, s, source)
	}
	must(t, s.Close())

	for kill := range 8 {
		cmd := child(t, path)
		out, err := cmd.StdoutPipe()
		must(t, errors.Join(err, cmd.Start()))
		for lines, n := bufio.NewScanner(out), 0; n <= kill; n++ {
			if !lines.Scan() || lines.Text() != "adopting" {
				t.Fatalf("the child said %q", lines.Text())
			}
		}
		// Writes of its own put the kill at another point each time.
		for range kill {
			must(t, WriteNew(filepath.Join(t.TempDir(), "delay"), func(io.Writer) error { return nil }))
		}
		must(t, cmd.Process.Kill())
		_ = cmd.Wait()

		s = open(t, path)
		if active := ids(s.Active()); active != "a" && active != "b" || s.ID() != id {
			t.Errorf("after kill %d, %q is active and the id is %s, not %s", kill, active, s.ID(), id)
		}
		same(t, []string{"-a", "-b"}, beside(t, path))
		must(t, s.Close())
	}
}

func TestLockOnAReplacedFileDoesNotCount(t *testing.T) {
	s := fresh(t)
	waiting, err := os.Open(s.path)
	must(t, err)
	defer waiting.Close()
	same(t, true, isAt(s.path, waiting))
	follow(t, s, fresh(t))
	s.retiring.Wait()
	locked, err := tryLock(waiting, true)
	must(t, err)
	same(t, []bool{true, false}, []bool{locked, isAt(s.path, waiting)})
}
