package control

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
	"time"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/goleak"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/noderepair/noderepair/internal/audit"
	"github.com/noderepair/noderepair/internal/store"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Errorf("got %v, want an error with %q", err, words)
	}
}

// bulk is more than a socket's buffers hold.
var bulk = slices.Repeat([]audit.Record{{Kind: audit.Vote, Text: strings.Repeat("x", 100_000)}}, 15)

func filled(t *testing.T, records ...audit.Record) (_ *store.Store, path string) {
	t.Helper()
	path = filepath.Join(t.TempDir(), "s.db")
	state, err := store.Open(path)
	must(t, err)
	t.Cleanup(func() { must(t, state.Close()) })
	must(t, state.Audit(records...))
	return state, path
}

// serve returns the way to a new server, and what stops the server.
func serve(t *testing.T, stateFile string, state *store.Store) (bot State, stop func()) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	served := make(chan error, 1)
	go func() {
		served <- Serve(ctx, stateFile, state, func(_ context.Context, c *store.Copy) error { return state.Restore(c) })
	}()
	stop = sync.OnceFunc(func() {
		cancel()
		must(t, <-served)
	})
	t.Cleanup(stop)
	must(t, wait.PollUntilContextTimeout(ctx, time.Millisecond, 20*time.Second, true, func(context.Context) (running bool, _ error) {
		bot, running = Reach(t.Context(), stateFile)
		return running, nil
	}))
	return bot, stop
}

func TestSocketIsPrivateAndReplacesAStaleOne(t *testing.T) {
	want := audit.Record{At: time.Unix(1e9, 0).UTC(), Node: "w-1"}
	state, _ := filled(t, want, audit.Record{Node: "w-2"})
	for name, file := range map[string]string{
		"short": "s.db", "long directory": strings.Repeat("d", 200) + "/s.db", "long name": strings.Repeat("n", 250),
	} {
		t.Run(name, func(t *testing.T) {
			stateFile := filepath.Join(t.TempDir(), file)
			must(t, os.MkdirAll(filepath.Dir(stateFile), 0o700))
			stale, err := listen(socketPath(stateFile))
			must(t, err)
			must(t, stale.Close())

			bot, stop := serve(t, stateFile, state)
			var got []audit.Record
			must(t, bot.Records(audit.Filter{Node: "w-1"}, func(r audit.Record) error {
				got = append(got, r)
				return nil
			}))
			if diff := cmp.Diff([]audit.Record{want}, got); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
			info, err := os.Stat(socketPath(stateFile))
			must(t, err)
			if info.Mode().Perm() != 0o600 {
				t.Errorf("the socket's mode is %v", info.Mode())
			}
			stop()
			if _, err := os.Stat(socketPath(stateFile)); !errors.Is(err, fs.ErrNotExist) {
				t.Errorf("the socket was left behind: %v", err)
			}
		})
	}
}

func TestFileInTheSocketsPlaceIsKept(t *testing.T) {
	stateFile := filepath.Join(t.TempDir(), "s.db")
	must(t, os.WriteFile(stateFile+".sock", nil, 0o600))
	wantError(t, Serve(t.Context(), stateFile, nil, nil), "s.db.sock")
	_, err := os.Stat(stateFile + ".sock")
	must(t, err)
}

func TestDamageUnderARunningBotReachesTheReader(t *testing.T) {
	state, path := filled(t, append(slices.Repeat([]audit.Record{{}}, 600), audit.Record{Text: "last"})...)
	bot, _ := serve(t, path, state)
	whole, err := os.ReadFile(path)
	must(t, err)
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	must(t, err)
	_, err = file.WriteAt([]byte("}"), int64(bytes.Index(whole, []byte(`"last"`))))
	must(t, errors.Join(err, file.Close()))

	wantError(t, bot.Records(audit.Filter{}, func(audit.Record) error { return nil }), "could not read its state file: read audit/")
	if _, err := bot.Check(); !store.Unfit(err) {
		t.Errorf("Check = %v, want word of the damage", err)
	}
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(data []byte) (int, error) { return f(data) }

func TestStalledReaderLetsTheBotStopAndIsTold(t *testing.T) {
	state, path := filled(t, bulk...)
	bot, stop := serve(t, path, state)
	wantError(t, bot.Records(audit.Filter{}, func(audit.Record) error {
		stop()
		return nil
	}), "incomplete")

	bot, stop = serve(t, path, state)
	wantError(t, bot.Backup(writerFunc(func(data []byte) (int, error) {
		stop()
		return len(data), nil
	})), "incomplete")
}

func TestOnlyAWholeBackupIsRestored(t *testing.T) {
	source, _ := filled(t, bulk...)
	var backup bytes.Buffer
	must(t, source.Backup(&backup))
	half := backup.Bytes()[:backup.Len()/2]

	state, path := filled(t)
	bot, _ := serve(t, path, state)
	before, _ := state.Revision()
	for want, stream := range map[string]io.Reader{
		"cut short":     bytes.NewReader(half),
		"gzip: invalid": io.MultiReader(strings.NewReader("\x1f\x8b"), bytes.NewReader(backup.Bytes())),
		"timeout":       io.MultiReader(bytes.NewReader(half), iotest.ErrReader(iotest.ErrTimeout)),
	} {
		_, err := bot.Restore(stream)
		wantError(t, err, want)
	}
	if after, _ := state.Revision(); after != before {
		t.Error("a backup that was refused changed the state")
	}

	report, err := bot.Restore(&backup)
	must(t, err)
	if report.Records != len(bulk) {
		t.Errorf("restored %+v, want %d records", report, len(bulk))
	}
}
