package main

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
)

const (
	program      = "noderepair"
	module       = "github.com/noderepair/noderepair"
	allPlatforms = "linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64"
)

// releaseVersion is what both Helm and an image's tag accept.
var releaseVersion = regexp.MustCompile(`^\d+\.\d+\.\d+(-[0-9A-Za-z.-]+)?$`)

type platform struct{ os, arch string }

// release is one version, being built from one checkout.
type release struct {
	root, version, commit string
	// date is the commit's, and stands in for every file's.
	date      time.Time
	platforms []platform
	// pushTo is nil if the image stays here.
	pushTo name.Reference

	scratch   string
	checksums string
}

// newRelease finds every mistake in the options before anything is compiled.
func newRelease(ctx context.Context, o options) (*release, error) {
	r := &release{root: o.root}
	chart, err := os.ReadFile(filepath.Join(o.root, chartDir, chartFile))
	if err != nil {
		return nil, err
	}
	r.version = strings.TrimPrefix(cmp.Or(o.version, appVersion(chart)), "v")
	if !releaseVersion.MatchString(r.version) {
		return nil, fmt.Errorf("%q is not a version. Give one such as VERSION=1.2.3 or VERSION=1.2.3-rc.1", r.version)
	}
	if r.platforms, err = parsePlatforms(cmp.Or(o.platforms, allPlatforms)); err != nil {
		return nil, err
	}
	if (o.imageOnly || o.push != "") && len(r.imagePlatforms()) == 0 {
		return nil, errors.New("an image is for Linux. Add linux/amd64 or linux/arm64 to PLATFORMS")
	}
	if o.push != "" {
		// With no default registry, a forgotten host cannot send the image to a public one.
		tag, err := name.NewTag(o.push, name.WithDefaultRegistry(""), name.WithDefaultTag(r.version))
		if err != nil || tag.RegistryStr() == "" {
			return nil, fmt.Errorf("%q does not name a registry and a repository. Give both, such as PUSH=registry.example.com/ops/noderepair", o.push)
		}
		r.pushTo = tag
	}
	// Outside a git checkout both are empty, and the date is 1970.
	r.commit = r.git(ctx, "describe", "--always", "--abbrev=12", "--dirty", "--exclude=*")
	seconds, _ := strconv.ParseInt(r.git(ctx, "log", "-1", "--format=%ct"), 10, 64)
	r.date = time.Unix(seconds, 0).UTC()
	return r, nil
}

func parsePlatforms(list string) ([]platform, error) {
	pairs := strings.Fields(strings.ReplaceAll(list, ",", " "))
	slices.Sort(pairs)
	var platforms []platform
	for _, pair := range slices.Compact(pairs) {
		goos, arch, _ := strings.Cut(pair, "/")
		if goos == "" || arch == "" {
			return nil, fmt.Errorf("%q is not a platform. Give PLATFORMS some of: %s", pair, allPlatforms)
		}
		platforms = append(platforms, platform{goos, arch})
	}
	return platforms, nil
}

func (r *release) git(ctx context.Context, args ...string) string {
	out, _ := exec.CommandContext(ctx, "git", append([]string{"-C", r.root}, args...)...).Output()
	return strings.TrimSpace(string(out))
}

// compile returns the path of a static binary, which it builds once.
func (r *release) compile(ctx context.Context, p platform) (string, error) {
	path := filepath.Join(r.scratch, p.os+"_"+p.arch, p.executable(program))
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	log.Printf("compiling for %s/%s", p.os, p.arch)
	link := fmt.Sprintf("-s -w -X %[1]s/internal/version.version=%s -X %[1]s/internal/version.commit=%[3]s", module, r.version, r.commit)
	cmd := exec.CommandContext(ctx, "go", "build", "-trimpath", "-buildvcs=false", "-ldflags", link, "-o", path, "./cmd/"+program)
	cmd.Dir, cmd.Stderr = r.root, os.Stderr
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+p.os, "GOARCH="+p.arch)
	if err := cmd.Run(); err != nil {
		return "", fmt.Errorf("compile for %s/%s: %w", p.os, p.arch, err)
	}
	return path, nil
}

func (r *release) binary(ctx context.Context, p platform) ([]byte, error) {
	path, err := r.compile(ctx, p)
	if err != nil {
		return nil, err
	}
	return os.ReadFile(path)
}

func (p platform) executable(base string) string {
	if p.os == "windows" {
		return base + ".exe"
	}
	return base
}

// write puts a file in dist/, and notes its checksum as sha256sum would.
func (r *release) write(filename string, data []byte) error {
	dir := filepath.Join(r.root, "dist")
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(dir, filename), data, 0o644); err != nil {
		return err
	}
	r.checksums += fmt.Sprintf("%x  %s\n", sha256.Sum256(data), filename)
	log.Printf("wrote dist/%s (%d KiB)", filename, len(data)>>10)
	return nil
}

func (r *release) writePacked(filename string, pack packer, files []file) error {
	data, err := packed(pack, files, r.date)
	if err != nil {
		return err
	}
	return r.write(filename, data)
}
