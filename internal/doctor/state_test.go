package doctor

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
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

func TestTheFormatIsReadFromAStoreInUse(t *testing.T) {
	path := filepath.Join(t.TempDir(), "state.db")
	s, err := store.Open(path)
	must(t, err)
	defer s.Close()
	for i := range 20 {
		must(t, store.Put(s, strconv.Itoa(i), strings.Repeat("x", 200)))
		must(t, s.AddOutage(store.Outage{What: "slack", From: time.Now(), To: time.Now()}))
		if format, err := formatOf(path); format != store.Format || err != nil {
			t.Fatalf("after %d writes, formatOf = %d, %v", i, format, err)
		}
	}

	whole, err := os.ReadFile(path)
	must(t, err)
	for want, content := range map[string][]byte{
		"has format 9": bytes.ReplaceAll(whole, fmt.Append(nil, "format", store.Format), []byte("format9")),
		"is damaged":   whole[:os.Getpagesize()*2],
	} {
		other := filepath.Join(t.TempDir(), "state.db")
		must(t, os.WriteFile(other, content, 0o600))
		if got := judgeFile(other); got.Status != Failed || !strings.Contains(got.Detail, want) {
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
