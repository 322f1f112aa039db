package sandbox_test

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/noderepair/noderepair/test/internal/sandbox"
)

func TestStartRefuses(t *testing.T) {
	foreign := t.TempDir()
	must(t, os.WriteFile(filepath.Join(foreign, "kubeconfig"), nil, 0o600))
	tests := map[string]sandbox.Options{
		"name one with --dir":        {NoBot: true},
		"another sandbox is running": {NoBot: true, Dir: boxDir},
		"was not made by a sandbox":  {NoBot: true, Dir: foreign},
		"takes only a loopback":      {NoBot: true, Dir: t.TempDir(), Listen: ":0"},
		"choose another port":        {NoBot: true, Dir: t.TempDir(), Listen: strings.TrimPrefix(box.URL, "http://")},
		"cannot simulate -1 nodes":   {NoBot: true, Dir: t.TempDir(), Nodes: -1},
		"build it with `make build`": {Dir: t.TempDir(), BotBinary: filepath.Join(foreign, "noderepair")},
	}
	for want, options := range tests {
		_, err := sandbox.Start(t.Context(), options)
		wantError(t, err, want)
	}
	if diff := cmp.Diff(sandbox.Info{URL: box.URL, Kubeconfig: box.Kubeconfig, Kubectl: box.Kubectl}, readInfo(t, boxDir)); diff != "" {
		t.Errorf("the running sandbox's sandbox.json: %s", diff)
	}
}

func TestAFolderIsReusedAndNothingIsLeftRunning(t *testing.T) {
	dir := t.TempDir()
	notes := filepath.Join(dir, "notes.txt")
	must(t, os.WriteFile(notes, nil, 0o600))
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	_, err := sandbox.Start(ctx, sandbox.Options{Dir: dir, NoBot: true, Progress: func(string) { interrupt() }})
	wantError(t, err, "canceled")
	stale := filepath.Join(dir, "state", "noderepair.db")
	must(t, os.WriteFile(stale, nil, 0o600))

	second, err := sandbox.Start(t.Context(), sandbox.Options{Dir: dir, Nodes: 1, NoBot: true})
	must(t, err)
	info := readInfo(t, dir)
	second.Close()

	for path, want := range map[string]error{notes: nil, stale: fs.ErrNotExist, filepath.Join(dir, "sandbox.json"): fs.ErrNotExist} {
		if _, err := os.Stat(path); !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", path, err, want)
		}
	}
	for _, address := range []string{info.URL, second.Config.Host, second.SlackAPIURL, second.OOSEndpoint} {
		parsed, err := url.Parse(address)
		must(t, err)
		if conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", parsed.Host); err == nil {
			conn.Close()
			t.Errorf("%s still answers", address)
		}
	}
}

func readInfo(t *testing.T, dir string) sandbox.Info {
	t.Helper()
	raw, err := os.ReadFile(filepath.Join(dir, "sandbox.json"))
	must(t, err)
	var info sandbox.Info
	must(t, json.Unmarshal(raw, &info))
	return info
}
