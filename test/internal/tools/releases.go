package tools

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"
)

// downloadTimeout ends a stalled download and still lets 100 MB through a slow line.
const downloadTimeout = 20 * time.Minute

// releases says where the projects publish their builds, and which platform's to take.
type releases struct {
	kubernetesURL, etcdURL, helmURL, prometheusURL string
	goos, goarch                                   string
}

func officialReleases(goos, goarch string) releases {
	return releases{
		kubernetesURL: "https://dl.k8s.io/release",
		etcdURL:       "https://github.com/etcd-io/etcd/releases/download",
		helmURL:       "https://get.helm.sh",
		prometheusURL: "https://github.com/prometheus/prometheus/releases/download",
		goos:          goos,
		goarch:        goarch,
	}
}

// artifact is a published file that is, or holds, one program.
type artifact struct {
	program     string
	url         string
	checksumURL string
	// member is the program's path in a .tar.gz, or empty if the file is the program.
	member string
}

func (r releases) artifacts() []artifact {
	platform := r.goos + "-" + r.goarch
	etcdRelease := r.etcdURL + "/v" + etcdVersion
	etcd := fmt.Sprintf("etcd-v%s-%s", etcdVersion, platform)
	helm := fmt.Sprintf("%s/helm-v%s-%s.tar.gz", r.helmURL, helmVersion, platform)
	artifacts := []artifact{
		{program: "etcd", url: etcdRelease + "/" + etcd + ".tar.gz", checksumURL: etcdRelease + "/SHA256SUMS", member: etcd + "/etcd"},
		{program: "helm", url: helm, checksumURL: helm + ".sha256", member: platform + "/helm"},
	}
	for _, program := range []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubectl"} {
		url := fmt.Sprintf("%s/v%s/bin/%s/%s/%s", r.kubernetesURL, kubernetesVersion, r.goos, r.goarch, program)
		artifacts = append(artifacts, artifact{program: program, url: url, checksumURL: url + ".sha256"})
	}
	return artifacts
}

func (r releases) install(ctx context.Context, prefix string) error {
	if r.goos != "linux" {
		return fmt.Errorf("the Kubernetes project publishes its servers for Linux only, not for %s: build them from source, or use a Linux VM or container", r.goos)
	}
	return installArtifacts(ctx, prefix, r.artifacts()...)
}

func installArtifacts(ctx context.Context, prefix string, artifacts ...artifact) error {
	bin := filepath.Join(prefix, "bin")
	if err := os.MkdirAll(bin, 0o755); err != nil {
		return err
	}
	for _, a := range artifacts {
		program, err := a.fetch(ctx)
		if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(bin, a.program), program, 0o755); err != nil {
			return err
		}
	}
	return nil
}

// fetch returns the program. Nothing is unpacked or written before its checksum has matched.
func (a artifact) fetch(ctx context.Context) ([]byte, error) {
	checksums, err := download(ctx, a.checksumURL)
	if err != nil {
		return nil, err
	}
	want, found := findChecksum(string(checksums), path.Base(a.url))
	if !found {
		return nil, fmt.Errorf("%s has no checksum for %s", a.checksumURL, path.Base(a.url))
	}
	file, err := download(ctx, a.url)
	if err != nil {
		return nil, err
	}
	if sum := sha256.Sum256(file); hex.EncodeToString(sum[:]) != want {
		return nil, fmt.Errorf("%s has the SHA-256 %x, but its published checksum is %s", a.url, sum, want)
	}
	if a.member == "" {
		return file, nil
	}
	program, err := unpack(file, a.member)
	if err != nil {
		return nil, fmt.Errorf("unpack %s: %w", a.url, err)
	}
	return program, nil
}

// findChecksum reads both published forms: a bare hash (Kubernetes, Helm) and
// the "HASH  NAME" lines of sha256sum (etcd, Prometheus).
func findChecksum(checksums, name string) (sum string, found bool) {
	if fields := strings.Fields(checksums); len(fields) == 1 {
		return fields[0], true
	}
	for line := range strings.Lines(checksums) {
		if fields := strings.Fields(line); len(fields) == 2 && path.Base(fields[1]) == name {
			return fields[0], true
		}
	}
	return "", false
}

func download(ctx context.Context, url string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, downloadTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, http.NoBody)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("download %s: %s", url, response.Status)
	}
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return nil, fmt.Errorf("download %s: %w", url, err)
	}
	return body, nil
}

// unpack returns one member of a .tar.gz.
func unpack(archive []byte, member string) ([]byte, error) {
	unzipped, err := gzip.NewReader(bytes.NewReader(archive))
	if err != nil {
		return nil, err
	}
	files := tar.NewReader(unzipped)
	for {
		header, err := files.Next()
		if errors.Is(err, io.EOF) {
			return nil, fmt.Errorf("it holds no %s", member)
		}
		if err != nil {
			return nil, err
		}
		if path.Clean(header.Name) == member {
			return io.ReadAll(files)
		}
	}
}
