package main

import (
	"bytes"
	"context"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"path/filepath"
	"slices"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"golang.org/x/crypto/x509roots/fallback/bundle"
)

const nonRoot = 65532

func (r *release) imagePlatforms() []platform {
	return slices.DeleteFunc(slices.Clone(r.platforms), func(p platform) bool { return p.os != "linux" })
}

// writeImage saves one image for all Linux platforms, and pushes it if asked to.
func (r *release) writeImage(ctx context.Context) error {
	if len(r.imagePlatforms()) == 0 {
		return nil
	}
	index := mutate.IndexMediaType(empty.Index, types.OCIImageIndex)
	for _, p := range r.imagePlatforms() {
		binary, err := r.binary(ctx, p)
		if err != nil {
			return err
		}
		image, err := r.image(p, binary)
		if err != nil {
			return err
		}
		index = mutate.AppendManifests(index, mutate.IndexAddendum{Add: image, Descriptor: v1.Descriptor{Platform: &v1.Platform{OS: p.os, Architecture: p.arch}}})
	}
	if err := r.save(index); err != nil || r.pushTo == nil {
		return err
	}
	return r.push(ctx, index)
}

func (r *release) image(p platform, binary []byte) (v1.Image, error) {
	contents, err := packed(asTarGzip, []file{
		{name: "etc/", mode: 0o755},
		{name: "etc/ssl/", mode: 0o755},
		{name: "etc/ssl/certs/", mode: 0o755},
		{name: "etc/ssl/certs/ca-certificates.crt", mode: 0o644, data: certificates()},
		{name: program, mode: 0o755, data: binary},
		{name: "var/", mode: 0o755},
		{name: "var/lib/", mode: 0o755},
		{name: "var/lib/" + program + "/", mode: 0o770, owner: nonRoot},
	}, r.date)
	if err != nil {
		return nil, err
	}
	layer, err := tarball.LayerFromOpener(func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(contents)), nil }, tarball.WithMediaType(types.OCILayer))
	if err != nil {
		return nil, err
	}
	image, err := mutate.ConfigFile(mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON), r.imageConfig(p))
	if err != nil {
		return nil, err
	}
	return mutate.Append(image, mutate.Addendum{Layer: layer, History: v1.History{Created: v1.Time{Time: r.date}, CreatedBy: "make image"}})
}

func (r *release) imageConfig(p platform) *v1.ConfigFile {
	return &v1.ConfigFile{
		OS: p.os, Architecture: p.arch, Created: v1.Time{Time: r.date}, RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{
			Entrypoint: []string{"/" + program},
			Env:        []string{"PATH=/"},
			// By number, so that kubelet can verify runAsNonRoot.
			User: fmt.Sprintf("%d:%[1]d", nonRoot),
			Labels: map[string]string{
				"org.opencontainers.image.title":       program,
				"org.opencontainers.image.description": "Diagnoses and repairs Kubernetes nodes, with approvals in Slack",
				"org.opencontainers.image.source":      "https://" + module,
				"org.opencontainers.image.licenses":    "Apache-2.0",
				"org.opencontainers.image.version":     r.version,
				"org.opencontainers.image.revision":    r.commit,
				"org.opencontainers.image.created":     r.date.Format(time.RFC3339),
			},
		},
	}
}

// certificates returns Mozilla's roots, but for those being distrusted: a PEM file cannot hold their cut-off date.
func certificates() []byte {
	var roots []byte
	for root := range bundle.Roots() {
		if root.Constraint == nil {
			roots = append(roots, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Certificate})...)
		}
	}
	return roots
}

// save writes the image as a tar file of an OCI layout.
func (r *release) save(index v1.ImageIndex) error {
	dir, err := layout.Write(filepath.Join(r.scratch, "image"), empty.Index)
	if err != nil {
		return err
	}
	if err := dir.AppendIndex(index, layout.WithAnnotations(map[string]string{
		"org.opencontainers.image.ref.name": r.version,
		// The name that kubelet gives the chart's default image, for an import with no registry.
		"io.containerd.image.name": "docker.io/library/" + program + ":" + r.version,
	})); err != nil {
		return err
	}
	files, err := readTree(string(dir), "")
	if err != nil {
		return err
	}
	return r.writePacked(fmt.Sprintf("%s_%s_image.tar", program, r.version), asTar, files)
}

func (r *release) push(ctx context.Context, index v1.ImageIndex) error {
	digest, err := index.Digest()
	if err != nil {
		return err
	}
	if err := remote.WriteIndex(r.pushTo, index, remote.WithContext(ctx), remote.WithAuthFromKeychain(authn.DefaultKeychain)); err != nil {
		return fmt.Errorf("cannot push to %s. Check the name, and log in with docker login or podman login: %w", r.pushTo.Name(), err)
	}
	log.Printf("pushed %s@%s", r.pushTo.Name(), digest)
	return nil
}
