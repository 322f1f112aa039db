// Package runner_test drives healers.Runner against the OOS stand-in and a simulated machine.
package runner_test

import (
	"context"
	"errors"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/healers"
	"github.com/noderepair/noderepair/test/internal/fakeoos"
	"github.com/noderepair/noderepair/test/internal/machine"
)

const (
	nodeName   = "node-1"
	nodeUID    = "uid-of-node-1"
	region     = "cn-hangzhou"
	instanceID = "i-bp1node1"
	keyID      = "test-key"
	keySecret  = "test-secret"

	restartKubelet = "systemctl restart kubelet.service"
	restartChronyd = "systemctl restart chronyd.service"
)

// world is one accepted job, its node and OOS. Only the Runners' clock is skipped ahead.
type world struct {
	*testing.T
	oos     *fakeoos.Server
	server  *httptest.Server
	machine *machine.Machine
	cluster *cluster
	jobs    *jobStore
	runner  *healers.Runner
	began   time.Time
	skipped atomic.Int64
}

// newWorld gives the job a step for each script.
func newWorld(t *testing.T, scripts ...string) *world {
	t.Setenv("ALIBABA_CLOUD_ECS_METADATA_DISABLED", "true")
	w := &world{T: t, machine: machine.New(nodeName), began: time.Now()}
	w.oos = fakeoos.New(fakeoos.Config{Region: region, AccessKeyID: keyID, AccessKeySecret: keySecret, Pace: time.Millisecond})
	w.oos.SetIgnoreTokens(true) // nothing may rest on what OOS does with a repeated ClientToken
	w.oos.AddInstance(instanceID, w.machine)
	w.server = httptest.NewServer(w.oos)
	t.Cleanup(w.server.Close)
	t.Cleanup(w.oos.Close)

	w.cluster = newCluster(w)

	job := &v1beta1.NodeJob{
		ObjectMeta: metav1.ObjectMeta{Name: "job-1", UID: uuid.NewUUID(), ResourceVersion: "1", CreationTimestamp: metav1.NewTime(w.began)},
		Spec: v1beta1.NodeJobSpec{
			NodeName: nodeName, NodeUID: nodeUID, ProviderID: region + "." + instanceID, BootID: w.machine.Report().BootID, Operation: "mend",
		},
		Status: v1beta1.NodeJobStatus{Phase: v1beta1.PhasePending},
	}
	for _, script := range scripts {
		job.Spec.Steps = append(job.Spec.Steps, v1beta1.Step{Operation: "mend", Script: script, TimeoutSeconds: 60})
	}
	w.jobs = &jobStore{job: job}
	w.runner = w.newRunner(nil)
	return w
}

// newWorldFor gives the job an operation's plan.
func newWorldFor(t *testing.T, operation healers.Operation) *world {
	w := newWorld(t)
	w.jobs.job.Spec.Operation, w.jobs.job.Spec.Steps = operation.Name, operation.Steps
	return w
}

// nextJob replaces the job with a new one for the same node.
func (w *world) nextJob(name string, operation healers.Operation) {
	job := w.jobs.job
	job.Name, job.UID, job.CreationTimestamp = name, uuid.NewUUID(), metav1.NewTime(w.now())
	job.Spec.Operation, job.Spec.Steps = operation.Name, operation.Steps
	job.Status = v1beta1.NodeJobStatus{Phase: v1beta1.PhasePending}
}

func builtin(name string) healers.Operation {
	all := healers.Builtins()
	return all[slices.IndexFunc(all, func(operation healers.Operation) bool { return operation.Name == name })]
}

func accessKey(id, secret string) healers.Credentials {
	return healers.Credentials{AccessKey: func() (string, string) { return id, secret }}
}

func (w *world) newRunner(change func(*healers.Config)) *healers.Runner {
	w.Helper()
	config := healers.Config{Jobs: w.jobs, Cluster: w.cluster.CoreV1(), Endpoint: w.server.URL, Credentials: accessKey(keyID, keySecret), Now: w.now}
	if change != nil {
		change(&config)
	}
	runner, err := healers.NewRunner(config)
	if err != nil {
		w.Fatal(err)
	}
	return runner
}

func (w *world) now() time.Time       { return w.began.Add(time.Duration(w.skipped.Load())) }
func (w *world) skip(d time.Duration) { w.skipped.Add(int64(d)) }

// advance makes one pass over the job as it is stored.
func (w *world) advance() time.Duration {
	w.Helper()
	job := w.jobs.get()
	again, err := w.runner.Advance(w.Context(), job)
	if err != nil {
		w.Fatal(err)
	}
	if diff := cmp.Diff(w.jobs.get(), job); diff != "" {
		w.Fatalf("Advance left a job that is not the stored one (-stored +left):\n%s", diff)
	}
	if phase := job.Status.Phase; (again == 0) != (phase == "" || phase.Finished()) {
		w.Fatalf("Advance returned again=%s in phase %q", again, phase)
	}
	return again
}

// runFor advances the job whenever the Runner asks, until it is finished or the time has passed.
func (w *world) runFor(d time.Duration) {
	w.Helper()
	for end := w.now().Add(d); w.now().Before(end); {
		w.awaitOOS()
		again := w.advance()
		if again == 0 {
			return
		}
		w.skip(again)
	}
}

// runUntil advances the job until it has begun the step with the name.
func (w *world) runUntil(operation string) {
	w.Helper()
	w.runWhile(func(status v1beta1.NodeJobStatus) bool {
		return !slices.ContainsFunc(status.Steps, func(s v1beta1.StepStatus) bool { return s.Operation == operation })
	})
}

func (w *world) runWhile(goOn func(v1beta1.NodeJobStatus) bool) {
	w.Helper()
	for goOn(w.jobs.get().Status) {
		w.awaitOOS()
		again := w.advance()
		if again == 0 {
			w.Fatalf("the job ended early: %s", w.jobs.get().Status.Message)
		}
		w.skip(again)
	}
}

// finish runs the job to its end, and checks the phase and parts of the message.
func (w *world) finish(phase v1beta1.Phase, says ...string) v1beta1.NodeJobStatus {
	w.Helper()
	w.runFor(time.Hour)
	return w.expect(phase, says...)
}

func (w *world) expect(phase v1beta1.Phase, says ...string) v1beta1.NodeJobStatus {
	w.Helper()
	status := w.jobs.get().Status
	if status.Phase != phase {
		w.Fatalf("the job is %s, want %s: %s\n%s", status.Phase, phase, status.Message, status.Output)
	}
	for _, part := range says {
		if !strings.Contains(status.Message, part) {
			w.Errorf("the message lacks %q: %s", part, status.Message)
		}
	}
	if phase.Finished() && (strings.HasPrefix(status.Message, "Step ") || status.FinishedAt == nil && w.jobs.writes > 0 || status.Ending != "") {
		w.Errorf("a finished job looks unfinished: %+v", status)
	}
	return status
}

func (w *world) expectReason(want v1beta1.Reason) {
	w.Helper()
	if status := w.jobs.get().Status; status.Reason != want {
		w.Errorf("the reason is %q, want %q: %s", status.Reason, want, status.Message)
	}
}

func (w *world) awaitOOS() {
	w.Helper()
	busy := func(e fakeoos.Execution) bool { return e.Status != "Success" && e.Status != "Failed" }
	err := wait.PollUntilContextTimeout(w.Context(), time.Millisecond, time.Minute, true, func(context.Context) (bool, error) {
		return !slices.ContainsFunc(w.oos.Executions(), busy), nil
	})
	if err != nil {
		w.Fatalf("executions did not finish: %v", w.oos.Executions())
	}
}

// expectEffects checks how often StartExecution was called, and what was done to the machine.
func (w *world) expectEffects(starts int, commands ...string) {
	w.Helper()
	w.awaitOOS()
	if got := w.oos.Calls(fakeoos.StartExecution); got != starts {
		w.Errorf("StartExecution was called %d times, want %d", got, starts)
	}
	if got := w.machine.Commands(); !slices.Equal(got, commands) {
		w.Errorf("the machine ran %q, want %q", got, commands)
	}
	if violations := w.oos.Violations(); len(violations) > 0 {
		w.Errorf("OOS refused requests: %q", violations)
	}
}

// jobStore holds one job as the API server would.
type jobStore struct {
	mu     sync.Mutex
	job    *v1beta1.NodeJob
	writes int
}

func (s *jobStore) UpdateStatus(ctx context.Context, job *v1beta1.NodeJob, _ metav1.UpdateOptions) (*v1beta1.NodeJob, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if job.ResourceVersion != s.job.ResourceVersion {
		return nil, apierrors.NewConflict(v1beta1.GroupVersion.WithResource("nodejobs").GroupResource(), job.Name, errors.New("stale"))
	}
	s.writes++
	s.job.Status, s.job.ResourceVersion = *job.Status.DeepCopy(), strconv.Itoa(s.writes+1)
	return s.job.DeepCopy(), nil
}

func (s *jobStore) get() *v1beta1.NodeJob {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.job.DeepCopy()
}
