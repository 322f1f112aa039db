// Package chart_test runs the real Helm on the chart, and the real binary on what that renders.
package chart_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/noderepair/noderepair/test/internal/controlplane/process"
	"github.com/noderepair/noderepair/test/internal/tools"
)

const (
	chart     = "../../deploy/chart"
	least     = "--values=testdata/least.yaml"
	most      = "--values=testdata/most.yaml"
	namespace = "repair"

	noKey      = "--set=nodeRepairer.accessKey=,nodeRepairer.accessSecret="
	rrsa       = noKey + ",cloud.credentials=rrsa,cloud.rrsa.roleArn=acs:ram::1:role/r,cloud.rrsa.oidcProviderArn=acs:ram::1:oidc-provider/p"
	ecsRole    = noKey + ",cloud.credentials=ecs-ram-role,cloud.ramRole=workers"
	ownSecrets = noKey + ",cloud.existingSecret=my-key,slack.botToken=,slack.appToken=,slack.existingSecret=my-slack"
	monitoring = "--set=podMonitor.enabled=true,prometheusRule.enabled=true"
)

var toolsDir, binDir string

func TestMain(m *testing.M) {
	var errs [2]error
	toolsDir, errs[0] = tools.Dir(context.Background())
	binDir, errs[1] = os.MkdirTemp("", "noderepair-chart-")
	if err := errors.Join(errs[:]...); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer os.RemoveAll(binDir)
	m.Run()
}

// build uses -race to share the compiled packages with the tests.
var build = sync.OnceValues(func() ([]byte, error) {
	return exec.CommandContext(context.Background(), "go", "build", "-race", "-ldflags=-w", "-o", binDir+"/", "../../cmd/noderepair").CombinedOutput()
})

// shell runs programs with none of the caller's configuration.
type shell struct {
	home string
	env  []string
}

func newShell(t *testing.T, env ...string) shell {
	t.Helper()
	return shell{home: t.TempDir(), env: append(env, "ALIBABA_CLOUD_ECS_METADATA_DISABLED=true", "GORACE=atexit_sleep_ms=0")}
}

// run returns the standard output. An error holds the standard error.
func (s shell) run(ctx context.Context, stdin, program string, args ...string) (string, error) {
	dir := toolsDir
	if program == "noderepair" {
		if output, err := build(); err != nil {
			return "", fmt.Errorf("build the binary: %w\n%s", err, output)
		}
		dir = binDir
	}
	var stderr bytes.Buffer
	cmd := process.Command(ctx, s.home, filepath.Join(dir, program), args...)
	cmd.Env, cmd.Stdin, cmd.Stderr = append(cmd.Env, s.env...), strings.NewReader(stdin), &stderr
	output, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s: %w: %s", program, err, stderr.Bytes())
	}
	return string(output), err
}

func (s shell) must(t *testing.T, stdin, program string, args ...string) string {
	t.Helper()
	output, err := s.run(t.Context(), stdin, program, args...)
	check(t, err)
	return output
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func requireError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Fatalf("error = %v, want one with %q", err, part)
	}
}

func helmArgs(verb string, values ...string) []string {
	return append([]string{verb, "noderepair", chart, "--namespace", namespace, least}, values...)
}

func render(t *testing.T, values ...string) string {
	t.Helper()
	return newShell(t).must(t, "", "helm", helmArgs("template", values...)...)
}

// find returns the first object of a kind, or nil.
func find[T any](t *testing.T, manifest, kind string) *T {
	t.Helper()
	for document := range strings.SplitSeq(manifest, "\n---\n") {
		var meta metav1.TypeMeta
		check(t, yaml.Unmarshal([]byte(document), &meta))
		if meta.Kind == kind {
			object := new(T)
			check(t, yaml.Unmarshal([]byte(document), object))
			return object
		}
	}
	return nil
}
