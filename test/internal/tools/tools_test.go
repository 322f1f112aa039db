package tools

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestNamedDirIsMadeAbsolute(t *testing.T) {
	parent := t.TempDir()
	want := filepath.Join(parent, "mine")
	writePrograms(t, want, "my", controlPlanePrograms...)
	t.Chdir(parent)
	if dir, err := namedDir("mine"); err != nil || dir != want {
		t.Errorf("got %q, %v, want %q", dir, err, want)
	}
}

func TestDirNamesWhatTheUsersFolderLacks(t *testing.T) {
	newHost(t)
	// With no cache folder, a Dir that ignored the variable would fail before any download.
	t.Setenv("HOME", "")
	t.Setenv("XDG_CACHE_HOME", "")
	mine := t.TempDir()
	t.Setenv(envDir, mine)
	writePrograms(t, mine, "my", "kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubectl", "helm")
	if err := os.Chmod(filepath.Join(mine, "helm"), 0o644); err != nil {
		t.Fatal(err)
	}
	_, err := Dir(t.Context())
	requireError(t, err, mine+" has no executable etcd, helm:", "unset NODEREPAIR_TOOLS")

	writePrograms(t, mine, "my", "etcd", "helm")
	dir, err := Dir(t.Context())
	requireKit(t, dir, err, "my")
}

func TestShellcheckComesFromPathElseCondaForge(t *testing.T) {
	onPath := newHost(t)
	_, err := Shellcheck(t.Context())
	requireError(t, err, "apt-get install shellcheck")

	requireShellcheck := func(want string) {
		t.Helper()
		path, err := Shellcheck(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		requireContent(t, path, want)
	}
	writeExecutable(t, filepath.Join(onPath, "conda"), condaClient("shellcheck", "shellcheck"))
	requireShellcheck("conda shellcheck")
	writePrograms(t, onPath, "my", "shellcheck")
	requireShellcheck("my shellcheck")
}

// newHost gives the test an empty cache and an empty PATH, so that no real
// conda client runs. It returns the only folder on that PATH.
func newHost(t *testing.T) string {
	t.Helper()
	onPath := t.TempDir()
	t.Setenv("PATH", onPath)
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	return onPath
}

// writePrograms writes each program with the content "ORIGIN NAME".
func writePrograms(t *testing.T, dir, origin string, programs ...string) {
	t.Helper()
	for _, program := range programs {
		writeExecutable(t, filepath.Join(dir, program), origin+" "+program)
	}
}

func writeExecutable(t *testing.T, path, content string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o755); err != nil {
		t.Fatal(err)
	}
	// WriteFile keeps the mode of a file that exists.
	if err := os.Chmod(path, 0o755); err != nil {
		t.Fatal(err)
	}
}

// requireKit fails unless a fetch succeeded and every program came from origin.
func requireKit(t *testing.T, dir string, err error, origin string) {
	t.Helper()
	if err != nil {
		t.Error(err)
		return
	}
	for _, program := range controlPlanePrograms {
		requireContent(t, filepath.Join(dir, program), origin+" "+program)
	}
}

func requireContent(t *testing.T, path, want string) {
	t.Helper()
	if got, err := os.ReadFile(path); err != nil || string(got) != want {
		t.Errorf("%s holds %q (error %v), want %q", path, got, err, want)
	}
}

func requireError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got the error %v, want one that says %q", err, part)
		}
	}
}
