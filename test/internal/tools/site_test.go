package tools

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"strconv"
	"sync/atomic"
	"testing"
)

// Paths on a site for amd64.
const (
	kubectlPath  = "/kubernetes/v" + kubernetesVersion + "/bin/linux/amd64/kubectl"
	etcdSumsPath = "/etcd/v" + etcdVersion + "/SHA256SUMS"
	helmPath     = "/helm/helm-v" + helmVersion + "-linux-amd64.tar.gz"
)

// site stands in for the three projects' download hosts, with their layouts and
// checksum formats. Each program's content is "released NAME".
type site struct {
	releases releases
	files    map[string][]byte
	// cutOff is a path whose download breaks off half-way.
	cutOff   string
	requests atomic.Int32
}

func newSite(t *testing.T, arch string) *site {
	t.Helper()
	s := &site{files: map[string][]byte{}}
	for _, program := range []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubectl"} {
		s.publish(path.Join("/kubernetes", "v"+kubernetesVersion, "bin/linux", arch, program), []byte("released "+program))
	}
	platform := "linux-" + arch
	s.publish("/helm/helm-v"+helmVersion+"-"+platform+".tar.gz", tarball(t, platform, "LICENSE", "helm"))

	etcd := "etcd-v" + etcdVersion + "-" + platform
	archive := tarball(t, etcd, "etcdctl", "etcd")
	s.files[path.Join(path.Dir(etcdSumsPath), etcd+".tar.gz")] = archive
	s.files[etcdSumsPath] = fmt.Appendf(nil, "%x  etcd-v%s-darwin-amd64.zip\n%x  %s.tar.gz\n",
		sha256.Sum256(nil), etcdVersion, sha256.Sum256(archive), etcd)

	server := httptest.NewServer(s)
	t.Cleanup(server.Close)
	s.releases = releases{
		kubernetesURL: server.URL + "/kubernetes",
		etcdURL:       server.URL + "/etcd",
		helmURL:       server.URL + "/helm",
		goos:          "linux",
		goarch:        arch,
	}
	return s
}

// publish serves a file with a bare checksum beside it.
func (s *site) publish(name string, content []byte) {
	s.files[name] = content
	s.files[name+".sha256"] = fmt.Appendf(nil, "%x\n", sha256.Sum256(content))
}

func (s *site) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.requests.Add(1)
	content, found := s.files[r.URL.Path]
	if !found {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Length", strconv.Itoa(len(content)))
	if r.URL.Path == s.cutOff {
		content = content[:len(content)/2]
	}
	_, _ = w.Write(content)
}

// dir gets the control plane as Dir does, but with this site as the last source.
func (s *site) dir(t *testing.T) (string, error) {
	t.Helper()
	return controlPlane(s.releases).dir(t.Context())
}

// requireOneFetch fails unless each of the site's files was requested once.
func (s *site) requireOneFetch(t *testing.T) {
	t.Helper()
	if got := int(s.requests.Load()); got != len(s.files) {
		t.Errorf("the site got %d requests, want one for each of its %d files", got, len(s.files))
	}
}

func tarball(t *testing.T, folder string, names ...string) []byte {
	t.Helper()
	var archive bytes.Buffer
	zipped := gzip.NewWriter(&archive)
	files := tar.NewWriter(zipped)
	for _, name := range names {
		content := []byte("released " + name)
		if err := files.WriteHeader(&tar.Header{Name: folder + "/" + name, Mode: 0o755, Size: int64(len(content))}); err != nil {
			t.Fatal(err)
		}
		if _, err := files.Write(content); err != nil {
			t.Fatal(err)
		}
	}
	if err := errors.Join(files.Close(), zipped.Close()); err != nil {
		t.Fatal(err)
	}
	return archive.Bytes()
}
