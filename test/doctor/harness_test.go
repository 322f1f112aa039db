// Package doctor_test breaks, in one sandbox, each thing that doctor checks. The tests take turns, and put back what they break.
package doctor_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/noderepair/noderepair/bot"
	"github.com/noderepair/noderepair/healers"
	"github.com/noderepair/noderepair/internal/doctor"
	"github.com/noderepair/noderepair/test/internal/fakeslack"
	"github.com/noderepair/noderepair/test/internal/sandbox"
)

var (
	world  *sandbox.Sandbox
	binary string
)

func TestMain(m *testing.M) {
	if err := errors.Join(os.Setenv("ALIBABA_CLOUD_ECS_METADATA_DISABLED", "true"), run(m)); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(m *testing.M) error {
	dir, err := os.MkdirTemp("", "noderepair-doctor-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	binary = filepath.Join(dir, "noderepair")
	var building errgroup.Group
	building.Go(build)
	world, err = sandbox.Start(context.Background(), sandbox.Options{Dir: filepath.Join(dir, "world"), Nodes: 2, BotBinary: binary, NoBot: true})
	if err == nil {
		defer world.Close()
	}
	if err := errors.Join(err, building.Wait()); err != nil {
		return err
	}
	if err := world.StartBot(context.Background()); err != nil {
		return err
	}
	if code := m.Run(); code != 0 {
		return fmt.Errorf("exit code %d", code)
	}
	return nil
}

// build uses -race if the tests do, only so that no package is compiled a second time.
func build() error {
	info, _ := debug.ReadBuildInfo()
	race := slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
	command := exec.CommandContext(context.Background(), "go", "build", fmt.Sprint("-race=", race), "-ldflags=-w", "-o", binary, "../../cmd/noderepair")
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("build noderepair: %w\n%s", err, output)
	}
	return nil
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func botEnv(name string) (value string) {
	for _, entry := range world.BotCommand().Env {
		if rest, found := strings.CutPrefix(entry, name+"="); found {
			value = rest
		}
	}
	return value
}

func accessKey() (id, secret string) {
	return botEnv("ALIBABA_CLOUD_ACCESS_KEY_ID"), botEnv("ALIBABA_CLOUD_ACCESS_KEY_SECRET")
}

// inPod is what doctor has in a pod of the sandbox's bot.
func inPod(t *testing.T) doctor.Config {
	t.Helper()
	cluster, err := clientcmd.BuildConfigFromFlags("", world.BotKubeconfig)
	must(t, err)
	return doctor.Config{
		Place: doctor.InPod, Cluster: cluster, Namespace: sandbox.Namespace, StateFile: world.BotStateFile, Approvers: []string{"UAPPROVER"},
		Slack: bot.Config{BotToken: fakeslack.BotToken, AppToken: fakeslack.AppToken, Channel: fakeslack.Channel, APIURL: world.SlackAPIURL},
		Cloud: healers.Config{Endpoint: world.OOSEndpoint, PollInterval: 100 * time.Millisecond, Credentials: healers.Credentials{AccessKey: accessKey}},
	}
}

// onLaptop has an administrator's kubeconfig and nothing else.
func onLaptop(t *testing.T) doctor.Config {
	return doctor.Config{Cluster: world.Config, Namespace: sandbox.Namespace, StateFile: filepath.Join(t.TempDir(), "absent", "state.db")}
}

// finding is what a check should say: text is in its detail, and fix in its fix.
type finding struct {
	check     string
	status    doctor.Status
	text, fix string
}

func (f finding) matches(r doctor.Result) bool {
	return r.Check == f.check && r.Status == f.status && strings.Contains(r.Detail, f.text) && strings.Contains(r.Fix, f.fix) &&
		(r.Status != doctor.Failed || r.Fix != "")
}

// expect runs doctor until it reports the findings and no other failure, as the cluster takes a moment to show a change.
func expect(t *testing.T, config doctor.Config, want ...finding) {
	t.Helper()
	var results []doctor.Result
	ctx := context.WithoutCancel(t.Context()) // so that a clean-up can wait too
	err := wait.PollUntilContextTimeout(ctx, 200*time.Millisecond, 10*time.Second, true, func(context.Context) (bool, error) {
		results = doctor.Run(ctx, config)
		missing := func(f finding) bool { return !slices.ContainsFunc(results, f.matches) }
		stray := func(r doctor.Result) bool {
			return r.Status == doctor.Failed && !slices.ContainsFunc(want, func(f finding) bool { return f.check == r.Check })
		}
		return !slices.ContainsFunc(want, missing) && !slices.ContainsFunc(results, stray), nil
	})
	if err != nil {
		t.Errorf("want %q, and no other failure; got:", want)
	}
	for _, r := range results {
		if r.Status != doctor.OK {
			t.Logf("%s %s: %s → %s", r.Status, r.Check, r.Detail, r.Fix)
		}
	}
}

func kubectl(t *testing.T, stdin string, args ...string) string {
	t.Helper()
	output, err := world.RunKubectl(context.WithoutCancel(t.Context()), stdin, append([]string{"--namespace", sandbox.Namespace}, args...)...)
	must(t, err)
	return output
}

// create makes resources that last as long as the test.
func create(t *testing.T, manifest string) {
	t.Helper()
	kubectl(t, manifest, "create", "-f", "-")
	cascade := "--cascade=background"
	if strings.Contains(manifest, "StatefulSet") {
		cascade = "--cascade=foreground" // slower, but leaves no pod to the next test
	}
	t.Cleanup(func() {
		kubectl(t, manifest, "delete", "--force", "--grace-period=0", cascade, "-f", "-")
	})
}

// workload is a StatefulSet, whose pods the simulated nodes run.
func workload(name, label string, replicas int, podSpec string) string {
	return fmt.Sprintf(`---
{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: %s, labels: &l {app.kubernetes.io/name: %s}},
spec: {replicas: %d, selector: {matchLabels: *l}, template: {metadata: {labels: *l},
spec: {containers: [{name: main, image: example.invalid/main}], %s}}}}`, name, label, replicas, podSpec)
}
