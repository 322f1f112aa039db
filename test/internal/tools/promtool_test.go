package tools

import (
	"crypto/sha256"
	"fmt"
	"net/http/httptest"
	"path/filepath"
	"testing"
)

// debian12 is an apt with no package called promtool.
var debian12 = map[string]string{
	"apt-get": "#!/bin/sh\n[ \"$*\" = 'download prometheus' ] && printf 'debian promtool' >prometheus_2.42.0_amd64.deb\n",
	"dpkg-deb": `#!/bin/sh
PATH=/usr/bin:/bin
[ "$1" = --extract ] && mkdir -p "$3/usr/bin" && install "$2" "$3/usr/bin/promtool"
`,
}

func TestPromtoolComesFromPathElseDebianElseItsRelease(t *testing.T) {
	tests := map[string]struct {
		onPath map[string]string
		want   string
	}{
		"on PATH":   {map[string]string{"promtool": "my promtool", "apt-get": failingClient}, "my promtool"},
		"Debian":    {debian12, "debian promtool"},
		"apt fails": {map[string]string{"apt-get": failingClient}, "released promtool"},
		"no apt":    {nil, "released promtool"},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			onPath := newHost(t)
			for program, content := range test.onPath {
				writeExecutable(t, filepath.Join(onPath, program), content)
			}
			path, err := promtool(t.Context(), prometheusReleases(t))
			if err != nil {
				t.Fatal(err)
			}
			requireContent(t, path, test.want)
		})
	}
}

func prometheusReleases(t *testing.T) releases {
	t.Helper()
	const release, name = "/v" + prometheusVersion + "/", "prometheus-" + prometheusVersion + ".darwin-arm64"
	archive := tarball(t, name, "prometheus", "promtool")
	server := httptest.NewServer(&site{files: map[string][]byte{
		release + name + ".tar.gz": archive,
		release + "sha256sums.txt": fmt.Appendf(nil, "%x  %s.tar.gz\n", sha256.Sum256(archive), name),
	}})
	t.Cleanup(server.Close)
	return releases{prometheusURL: server.URL, goos: "darwin", goarch: "arm64"}
}
