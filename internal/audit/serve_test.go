package audit

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/util/wait"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func repeated(n int) []Record { return slices.Repeat([]Record{{Kind: Vote, Node: "w-1"}}, n) }

type sourceFunc func(Filter, func(Record) error) error

func (f sourceFunc) Records(filter Filter, each func(Record) error) error { return f(filter, each) }

// serve returns a connection to a new server, and what stops the server.
func serve(t *testing.T, stateFile string, source sourceFunc) (remote *Remote, stop func()) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	served := make(chan error, 1)
	go func() { served <- Serve(ctx, stateFile, source) }()
	stop = sync.OnceFunc(func() {
		cancel()
		must(t, <-served)
	})
	t.Cleanup(stop)
	must(t, wait.PollUntilContextTimeout(ctx, time.Millisecond, 20*time.Second, true, func(ctx context.Context) (bool, error) {
		remote, _ = Dial(ctx, stateFile)
		return remote != nil, nil
	}))
	t.Cleanup(func() { must(t, remote.Close()) })
	return remote, stop
}

func TestSocketIsPrivateAndReplacesAStaleOne(t *testing.T) {
	for name, file := range map[string]string{
		"short": "s.db", "long directory": strings.Repeat("d", 200) + "/s.db", "long name": strings.Repeat("n", 250),
	} {
		t.Run(name, func(t *testing.T) {
			stateFile := filepath.Join(t.TempDir(), file)
			must(t, os.MkdirAll(filepath.Dir(stateFile), 0o700))
			stale, err := listen(socketPath(stateFile))
			must(t, err)
			must(t, stale.Close())

			remote, stop := serve(t, stateFile, func(f Filter, each func(Record) error) error { return each(Record{Node: f.Node}) })
			var got []Record
			must(t, remote.Records(Filter{Node: "w-1"}, func(r Record) error {
				got = append(got, r)
				return nil
			}))
			if diff := cmp.Diff([]Record{{Node: "w-1"}}, got); diff != "" {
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
	if err := Serve(t.Context(), stateFile, nil); err == nil || !strings.Contains(err.Error(), "s.db.sock") {
		t.Errorf("Serve = %v, want an error with the name", err)
	}
	_, err := os.Stat(stateFile + ".sock")
	must(t, err)
}

func TestBotsErrorReachesTheReader(t *testing.T) {
	remote, _ := serve(t, filepath.Join(t.TempDir(), "s.db"), func(Filter, func(Record) error) error { return errors.New("bad page") })
	if err := remote.Records(Filter{}, nil); err == nil || !strings.Contains(err.Error(), "bad page") {
		t.Errorf("got %v, want the bot's error", err)
	}
}

func TestStalledReaderLetsTheBotStopAndIsTold(t *testing.T) {
	remote, stop := serve(t, filepath.Join(t.TempDir(), "s.db"), func(_ Filter, each func(Record) error) (err error) {
		for err == nil {
			err = each(Record{})
		}
		return err
	})
	err := remote.Records(Filter{}, func(Record) error {
		stop()
		return nil
	})
	if err == nil || !strings.Contains(err.Error(), "incomplete") {
		t.Errorf("got %v, want word that the export is incomplete", err)
	}
}
