package doctor

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/noderepair/noderepair/internal/store"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestStateFileIsJudged(t *testing.T) {
	path := filepath.Join(t.TempDir(), "state.db")
	s, err := store.Open(path)
	must(t, err)
	must(t, store.Put(s, "mark", "intact"))
	must(t, s.Close())
	if got := judgeFile(t.Context(), path); got.Status != OK {
		t.Errorf("got %+v, want no finding", got)
	}

	whole, err := os.ReadFile(path)
	must(t, err)
	for want, content := range map[string][]byte{
		"from a newer":  bytes.ReplaceAll(whole, fmt.Append(nil, "format", store.Format), []byte("format9")),
		"is damaged":    whole[:os.Getpagesize()*2],
		"no state file": bytes.ReplaceAll(whole, []byte(`"intact"`), []byte(`"intact}`)),
	} {
		other := filepath.Join(t.TempDir(), "state.db")
		must(t, os.WriteFile(other, content, 0o600))
		if got := judgeFile(t.Context(), other); got.Status != Failed || !strings.Contains(got.Detail, want) {
			t.Errorf("got %+v, want a failure with %q", got, want)
		}
	}
}

func TestSpace(t *testing.T) {
	for free, want := range map[uint64]Status{mebibyte: Failed, 32 * mebibyte: Warning, 1024 * mebibyte: OK} {
		if got := judgeSpace(free); got.Status != want {
			t.Errorf("with %d bytes free, got %+v, want %s", free, got, want)
		}
	}
}

func TestACheckThatIgnoresItsDeadlineIsAbandoned(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		hung := make(chan Result)
		defer close(hung)
		if got := within(t.Context(), time.Minute, func(context.Context) Result { return <-hung }); got.Status != Failed {
			t.Errorf("got %+v, want a failure", got)
		}
	})
}
