package healers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/healers/internal/oos"
)

// JobWriter writes a job's status, and must refuse a stale resourceVersion.
type JobWriter interface {
	UpdateStatus(context.Context, *v1beta1.NodeJob, metav1.UpdateOptions) (*v1beta1.NodeJob, error)
}

// Config sets up a Runner. Only Jobs is required.
type Config struct {
	Jobs JobWriter
	// Cluster is for cordons, drains and reboots. Without it, a job that has one is
	// cancelled, and a script is sent without a look at whether its node is still there.
	Cluster corev1client.CoreV1Interface
	// Endpoint is the URL of OOS. Empty means that of the node's region.
	Endpoint string
	// VPC chooses the endpoints of OOS and STS that are reached from inside a VPC.
	VPC         bool
	Credentials Credentials
	// PollInterval is the time between looks at an execution, and the first back-off. The default is 5s.
	PollInterval time.Duration
	// LookupTimeout is how long OOS must keep denying all knowledge of a step that
	// may have been sent, before the job is Unknown. The default is 3m.
	LookupTimeout time.Duration
	// StartTimeout is how long a step may wait for OOS to take it. The default is 10m.
	StartTimeout time.Duration
	// DrainTimeout is how long a node's pods are evicted for. The job then waits for its
	// status.drain to be extended or waived, or for Cancel, for up to 24h. The default is 10m.
	DrainTimeout time.Duration
	// BootTimeout is how long a node has to be Ready again after a reboot. The default is 10m.
	BootTimeout time.Duration
	// Called, if set, is told after each call to OOS whether that took it.
	Called func(ok bool)
	// MayAct, if set, is asked just before a step is sent to OOS, a node is cordoned or its pods
	// are evicted, and false puts that off. It is for "this bot still holds the Lease", and must be quick.
	MayAct func() bool
	Now    func() time.Time
}

// Runner carries out NodeJobs. It is safe for concurrent use.
//
// No step runs twice, however many Runners there are and wherever they crash. A
// step is marked as Running by a conditional write before OOS is called, and only
// the writer calls. Whoever finds that mark just looks for the execution. The mark
// is taken back only by its writer, on proof that OOS did not take the call.
// The writer's right to call lapses after a third of the LookupTimeout, or 30s if that is less.
type Runner struct {
	config Config
	oos    *oos.Client
	waits  waits
}

// NewRunner returns a Runner. It contacts nothing.
func NewRunner(config Config) (*Runner, error) {
	if config.Jobs == nil {
		return nil, errors.New("a Runner needs Config.Jobs to record its work")
	}
	if min(config.PollInterval, config.LookupTimeout, config.StartTimeout, config.DrainTimeout, config.BootTimeout) < 0 {
		return nil, errors.New("a poll interval or time-out is negative: give a positive duration")
	}
	config.PollInterval = cmp.Or(config.PollInterval, 5*time.Second)
	config.LookupTimeout = cmp.Or(config.LookupTimeout, 3*time.Minute)
	config.StartTimeout = cmp.Or(config.StartTimeout, 10*time.Minute)
	config.DrainTimeout = cmp.Or(config.DrainTimeout, 10*time.Minute)
	config.BootTimeout = cmp.Or(config.BootTimeout, 10*time.Minute)
	if config.Now == nil {
		config.Now = time.Now
	}
	if config.MayAct == nil {
		config.MayAct = func() bool { return true }
	}
	keys, err := config.Credentials.keys(config.VPC, config.Now)
	if err != nil {
		return nil, err
	}
	client, err := oos.New(oos.Config{Endpoint: config.Endpoint, VPC: config.VPC, Keys: keys, Called: config.Called})
	if err != nil {
		return nil, err
	}
	return &Runner{config: config, oos: client, waits: waits{now: config.Now, base: config.PollInterval, byKey: map[string]*wait{}}}, nil
}

// Check says why no job can run on a node, in sentences that name the fix. It contacts nothing.
func (r *Runner) Check(providerID string) error {
	if _, obstacle := r.locate(providerID); obstacle != nil {
		return obstacle
	}
	return nil
}

// locate returns the instance behind a node, or what keeps the Runner from it.
func (r *Runner) locate(providerID string) (oos.Instance, *oos.Error) {
	const fixProviderID = "The cloud controller or the kubelet's --provider-id must set spec.providerID to REGION.INSTANCE, such as cn-hangzhou.i-bp1abc."
	instance, ok := oos.ParseProviderID(providerID)
	switch failure := r.oos.CheckKeys(); {
	case failure != nil:
		return instance, failure
	case providerID == "":
		return instance, refusal("The node has no provider id, so its ECS instance is not known", fixProviderID)
	case !ok:
		return instance, refusal(fmt.Sprintf("The node's provider id %.80q does not name an ECS instance", providerID), fixProviderID)
	}
	return instance, nil
}

func refusal(cause, fix string) *oos.Error {
	return &oos.Error{Class: oos.Refused, Cause: cause, Fix: fix}
}

// Advance takes a job one step further without waiting, and leaves in *job what it
// wrote. It returns when to call again, or zero for a job that is finished or has
// not been accepted. Calling early is harmless. Trouble with a step shows in the job's
// status; an error means that the status could not be written, or a cordon not lifted.
func (r *Runner) Advance(ctx context.Context, job *v1beta1.NodeJob) (again time.Duration, err error) {
	switch {
	case job.Status.Phase == "" || job.Status.Phase.Finished():
		return 0, nil
	case job.Status.Ending != "":
		return 0, r.conclude(ctx, job)
	}
	s := currentStep(job)
	if backOff := r.waits.remaining(s.key); backOff > 0 {
		return backOff, nil
	}
	if err := r.take(ctx, s); err != nil || job.Status.Phase.Finished() {
		return 0, err
	}
	return cmp.Or(r.waits.remaining(s.key), r.config.PollInterval), nil
}

// take does what the step needs next, and records it.
func (r *Runner) take(ctx context.Context, s step) error {
	var p progress
	switch {
	case s.usesOOS() && !s.marked():
		return r.send(ctx, s)
	case s.Action == v1beta1.ActionReboot:
		p = r.followReboot(ctx, s)
	case s.usesOOS():
		p = r.follow(ctx, s)
	case s.Action == v1beta1.ActionCordon && !s.marked():
		p = r.beginCordon(ctx, s)
	case s.Action == v1beta1.ActionCordon:
		p = r.cordon(ctx, s)
	case s.Action == v1beta1.ActionDrain:
		p = r.drain(ctx, s)
	case s.Action == v1beta1.ActionAwaitBoot:
		p = r.awaitBoot(ctx, s)
	case s.Action == v1beta1.ActionUncordon:
		p = r.uncordon(ctx, s)
	default:
		p = s.report(v1beta1.PhaseCancelled, "This version of the bot does not know the action %q.", s.Action)
	}
	return r.record(ctx, s, p)
}

// Cancel ends a job that CanStop or has no phase, with why as its message, and gives
// back its cordon. It refuses any other. Its write is conditional, so it cannot win against a start.
func (r *Runner) Cancel(ctx context.Context, job *v1beta1.NodeJob, why string) error {
	switch {
	case job.Status.Phase != "" && !CanStop(job):
		return fmt.Errorf("job %s is %s, so it is too late to cancel it", job.Name, job.Status.Phase)
	case job.Status.Ending != "":
		return r.conclude(ctx, job)
	}
	s, next := currentStep(job), job.DeepCopy()
	if s.marked() {
		next.Status.Steps = s.entries(s.report(v1beta1.PhaseCancelled, "%s", why), r.now())
	}
	next.Status.Phase, next.Status.Message = v1beta1.PhaseCancelled, why
	r.waits.forget(s.key)
	unblock(next.Status.Drain)
	return r.end(ctx, job, next)
}

func (r *Runner) isPast(deadline time.Time) bool { return !r.config.Now().Before(deadline) }
