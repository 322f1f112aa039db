package tools

import "testing"

func TestDownloadsTheReleases(t *testing.T) {
	for _, arch := range []string{"amd64", "arm64"} {
		t.Run(arch, func(t *testing.T) {
			newHost(t)
			dir, err := newSite(t, arch).dir(t)
			requireKit(t, dir, err, "released")
		})
	}
}

func TestRefusesABadDownloadAndRecovers(t *testing.T) {
	tests := map[string]struct {
		spoil func(*site)
		want  string
	}{
		"changed program": {
			func(s *site) { s.files[kubectlPath] = []byte("something else") },
			kubectlPath + " has the SHA-256",
		},
		"changed archive": {
			func(s *site) { s.files[helmPath] = tarball(t, "linux-amd64", "helm") },
			helmPath + " has the SHA-256",
		},
		"missing program": {
			func(s *site) { delete(s.files, kubectlPath) },
			kubectlPath + ": 404 Not Found",
		},
		"missing checksum file": {
			func(s *site) { delete(s.files, kubectlPath+".sha256") },
			kubectlPath + ".sha256: 404 Not Found",
		},
		"empty checksum file": {
			func(s *site) { s.files[kubectlPath+".sha256"] = nil },
			"has no checksum for kubectl",
		},
		"checksums of other files only": {
			func(s *site) { s.files[etcdSumsPath] = []byte("0123  etcd.zip\n") },
			"SHA256SUMS has no checksum for etcd-",
		},
		"truncated download": {
			func(s *site) { s.cutOff = kubectlPath },
			kubectlPath + ": unexpected EOF",
		},
		"archive without the program": {
			func(s *site) { s.publish(helmPath, tarball(t, "linux-amd64", "LICENSE")) },
			"holds no linux-amd64/helm",
		},
		"not an archive": {
			func(s *site) { s.publish(helmPath, []byte("a page that says sorry")) },
			helmPath + ": gzip: invalid header",
		},
		"macOS": {
			func(s *site) { s.releases.goos = "darwin" },
			"for Linux only, not for darwin",
		},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			newHost(t)
			bad := newSite(t, "amd64")
			test.spoil(bad)
			_, err := bad.dir(t)
			requireError(t, err, test.want, "set NODEREPAIR_TOOLS")

			good := newSite(t, "amd64")
			dir, err := good.dir(t)
			requireKit(t, dir, err, "released")
			good.requireOneFetch(t)
		})
	}
}
