package tools

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
)

const (
	promtoolProgram = "promtool"
	// prometheusVersion pins only the download.
	prometheusVersion = "3.5.0"
)

// Promtool returns the path of promtool: the one on PATH, else Debian's, else
// the official release's. conda-forge's prometheus package lacks it.
func Promtool(ctx context.Context) (string, error) {
	return promtool(ctx, officialReleases(runtime.GOOS, runtime.GOARCH))
}

func promtool(ctx context.Context, from releases) (string, error) {
	if path, err := exec.LookPath(promtoolProgram); err == nil {
		return path, nil
	}
	dir, err := kit{
		name:     promtoolProgram,
		programs: []string{promtoolProgram},
		sources:  append(debianPromtool(), source{name: "the official release", install: from.installPromtool}),
		advice:   "put promtool on your PATH, for example with `brew install prometheus`",
	}.dir(ctx)
	if err != nil {
		return "", err
	}
	return filepath.Join(dir, promtoolProgram), nil
}

// debianPromtool has two sources where there is apt, because Debian 12 has promtool in the server's package.
func debianPromtool() []source {
	if _, err := exec.LookPath("apt-get"); err != nil {
		return nil
	}
	var sources []source
	for _, name := range []string{"promtool", "prometheus"} {
		sources = append(sources, source{
			name:    "Debian's package " + name,
			install: func(ctx context.Context, prefix string) error { return unpackDebian(ctx, name, prefix) },
		})
	}
	return sources
}

// unpackDebian does not install the package, which would need root and start a server.
func unpackDebian(ctx context.Context, name, prefix string) error {
	if err := os.MkdirAll(prefix, 0o755); err != nil {
		return err
	}
	get := exec.CommandContext(ctx, "apt-get", "download", name)
	get.Dir = prefix
	if err := run(get); err != nil {
		return err
	}
	files, err := os.ReadDir(prefix)
	if err != nil || len(files) == 0 {
		return errors.Join(err, errors.New("apt-get downloaded nothing"))
	}
	archive := filepath.Join(prefix, files[0].Name())
	if err := run(exec.CommandContext(ctx, "dpkg-deb", "--extract", archive, prefix)); err != nil {
		return err
	}
	return errors.Join(os.Remove(archive), os.Symlink("usr/bin", filepath.Join(prefix, "bin")))
}

func (r releases) installPromtool(ctx context.Context, prefix string) error {
	release := r.prometheusURL + "/v" + prometheusVersion
	name := fmt.Sprintf("prometheus-%s.%s-%s", prometheusVersion, r.goos, r.goarch)
	return installArtifacts(ctx, prefix, artifact{
		program: promtoolProgram, url: release + "/" + name + ".tar.gz", checksumURL: release + "/sha256sums.txt", member: name + "/" + promtoolProgram,
	})
}
