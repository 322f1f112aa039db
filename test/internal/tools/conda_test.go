package tools

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
)

const (
	controlPlanePackages = "kubernetes-server=" + kubernetesVersion + " kubernetes-client=" + kubernetesVersion + " kubernetes-helm etcd"
	failingClient        = "#!/bin/sh\necho nothing provides etcd >&2\nexit 1\n"
)

// condaClient is a script that accepts only a conda-forge install of the
// packages. It writes the programs with the content "CLIENT NAME".
func condaClient(packages string, programs ...string) string {
	return fmt.Sprintf(`#!/bin/sh
[ "$*" = "create -y -q -p $5 --override-channels -c conda-forge %s" ] || exit 2
PATH=/usr/bin:/bin
mkdir -p "$5/bin" && cd "$5/bin" || exit 3
for program in %s; do
	printf '%%s' "${0##*/} $program" >"$program" && chmod +x "$program"
done
`, packages, strings.Join(programs, " "))
}

func TestTakesTheFirstSourceThatWorks(t *testing.T) {
	working := condaClient(controlPlanePackages, controlPlanePrograms...)
	tests := map[string]struct {
		clients map[string]string
		want    string
	}{
		"all clients":        {map[string]string{"micromamba": working, "mamba": working, "conda": working}, "micromamba"},
		"only conda":         {map[string]string{"conda": working}, "conda"},
		"one client fails":   {map[string]string{"micromamba": failingClient, "mamba": working}, "mamba"},
		"every client fails": {map[string]string{"micromamba": failingClient, "conda": failingClient}, "released"},
		"a partial install":  {map[string]string{"micromamba": condaClient(controlPlanePackages, "etcd")}, "released"},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			onPath := newHost(t)
			for client, script := range test.clients {
				writeExecutable(t, filepath.Join(onPath, client), script)
			}
			dir, err := newSite(t, "amd64").dir(t)
			requireKit(t, dir, err, test.want)
		})
	}
}

func TestSaysWhyEachSourceFailed(t *testing.T) {
	writeExecutable(t, filepath.Join(newHost(t), "mamba"), failingClient)
	s := newSite(t, "amd64")
	clear(s.files)
	_, err := s.dir(t)
	requireError(t, err, "with mamba: exit status 1: nothing provides etcd", "the official releases: download", "set NODEREPAIR_TOOLS")
}
