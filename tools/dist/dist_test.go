package main

import (
	"crypto/x509"
	"fmt"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/validate"
)

// precompiled is a release of this checkout whose binaries are already there, since real ones take minutes.
func precompiled(t *testing.T, o options) *release {
	t.Helper()
	o.root = "../.."
	r, err := newRelease(t.Context(), o)
	must(t, err)
	r.root, r.scratch = t.TempDir(), t.TempDir()
	must(t, os.CopyFS(filepath.Join(r.root, chartDir), os.DirFS(filepath.Join(o.root, chartDir))))
	for _, name := range []string{"LICENSE", "README.md"} {
		must(t, os.WriteFile(filepath.Join(r.root, name), []byte(name), 0o644))
	}
	for _, p := range append(r.platforms, platform{runtime.GOOS, runtime.GOARCH}) {
		dir := filepath.Join(r.scratch, p.os+"_"+p.arch)
		must(t, os.MkdirAll(dir, 0o755))
		must(t, os.WriteFile(filepath.Join(dir, p.executable(program)), fmt.Appendf(nil, "#!/bin/sh\necho %s $*\n", p.arch), 0o755))
	}
	return r
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestAReleaseIsCompleteAndReproducible(t *testing.T) {
	build := func() *release {
		r := precompiled(t, options{version: "v1.2.3"})
		must(t, r.writeImage(t.Context()))
		must(t, r.writeArchives(t.Context()))
		must(t, r.writeChart())
		return r
	}
	r := build()
	if again := build(); r.checksums != again.checksums {
		t.Errorf("two builds differ:\n%s\n%s", r.checksums, again.checksums)
	}
	for _, tc := range []struct{ script, want string }{
		{"ls", "noderepair_1.2.3_windows_amd64.zip"},
		{"tar xf noderepair_1.2.3_linux_arm64.tar.gz && ./kubectl-noderepair version && cat LICENSE", "arm64 version\nLICENSE"},
		{"tar xOf noderepair_1.2.3_darwin_arm64.tar.gz completions/_noderepair", "completion zsh"},
		{"tar xOf noderepair-1.2.3.tgz noderepair/Chart.yaml", "\nversion: 1.2.3\nappVersion: 1.2.3\n"},
		{"tar tf noderepair_1.2.3_image.tar", "oci-layout"},
	} {
		cmd := exec.CommandContext(t.Context(), "sh", "-c", tc.script)
		cmd.Dir = filepath.Join(r.root, "dist")
		if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(out), tc.want) {
			t.Errorf("%s: got %q and %v, want %q", tc.script, out, err, tc.want)
		}
	}
}

func TestThePushedImageIsValidForBothArchitectures(t *testing.T) {
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	defer server.Close()
	repository := server.Listener.Addr().String() + "/ops/noderepair"
	must(t, precompiled(t, options{version: "1.2.3", push: repository}).writeImage(t.Context()))

	tag, err := name.NewTag(repository + ":1.2.3")
	must(t, err)
	index, err := remote.Index(tag)
	must(t, err)
	must(t, validate.Index(index))
	manifest, err := index.IndexManifest()
	must(t, err)
	var got []string
	for _, entry := range manifest.Manifests {
		image, err := index.Image(entry.Digest)
		must(t, err)
		config, err := image.ConfigFile()
		must(t, err)
		got = append(got, fmt.Sprint(entry.Platform, " ", config.Config.User, " ", config.Config.Entrypoint))
	}
	if want := "linux/amd64 65532:65532 [/noderepair], linux/arm64 65532:65532 [/noderepair]"; strings.Join(got, ", ") != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if !x509.NewCertPool().AppendCertsFromPEM(certificates()) {
		t.Error("the image has no CA certificate")
	}
}

func TestMistakesAreFoundBeforeCompiling(t *testing.T) {
	for want, o := range map[string]options{
		"is not a version":         {version: "latest"},
		"is not a platform":        {platforms: "linux"},
		"an image is for Linux":    {platforms: "darwin/arm64", imageOnly: true},
		"does not name a registry": {push: "ops/noderepair"},
	} {
		o.root = "../.."
		if _, err := newRelease(t.Context(), o); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want %q", o, err, want)
		}
	}
}
