package chaos

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/test/internal/fakeoos"
	"github.com/noderepair/noderepair/test/internal/fakeslack"
)

// Moment is a place in the bot's work between a commit and its effect, or an effect and its record.
type Moment string

const (
	jobCreated    Moment = "job-created"
	stepMarked    Moment = "step-marked"
	startReceived Moment = "start-received"
	startAccepted Moment = "start-accepted"
	postStored    Moment = "post-stored"
	clickAcked    Moment = "click-acked"
	// anyMoment is for the planner to replace.
	anyMoment Moment = "any"
)

var moments = []Moment{jobCreated, stepMarked, startReceived, startAccepted, postStored, clickAcked}

// aimTimeout is how long a blow waits for its moment before it falls anyway.
const aimTimeout = 5 * time.Second

// ambush is a blow that waits for its moment.
type ambush struct {
	moment Moment
	strike func()
	done   chan struct{}
}

// sights hold one ambush at a time.
type sights struct{ waiting atomic.Pointer[ambush] }

// pass is called at each moment, and reports whether a blow has fallen there.
func (s *sights) pass(moment Moment) bool {
	a := s.waiting.Load()
	if a == nil || a.moment != moment || !s.waiting.CompareAndSwap(a, nil) {
		return false
	}
	defer close(a.done)
	a.strike()
	return true
}

// strikeAt calls strike once, at the moment if that comes in time, and reports whether it came.
func (s *sights) strikeAt(ctx context.Context, moment Moment, strike func()) (hit bool) {
	a := &ambush{moment: moment, strike: strike, done: make(chan struct{})}
	s.waiting.Store(a)
	select {
	case <-a.done:
	case <-ctx.Done():
	case <-time.After(aimTimeout):
	}
	if s.waiting.CompareAndSwap(a, nil) {
		strike()
		return false
	}
	<-a.done
	return true
}

// strike makes a blow fall as the move aims it.
func (g *game) strike(ctx context.Context, m Move, blow func()) {
	switch {
	case m.Aim == "":
		blow()
	case g.sights.strikeAt(ctx, m.Aim, blow):
		g.log.Printf("hit %s", m.Aim)
		g.count(func(t *Tally) { t.Hits[string(m.Aim)]++ })
	default:
		g.log.Printf("missed %s", m.Aim)
	}
}

// watchMoments reports the moments of the stand-ins and of the jobs until ctx ends.
func (g *game) watchMoments(ctx context.Context) {
	g.box.OOS.SetHook(g.onOOSCall)
	g.box.Slack.OnStored(func(m fakeslack.Message) {
		if m.Edits == 0 {
			g.sights.pass(postStored)
		}
	})
	var jobs cache.Controller
	g.jobs, jobs = cache.NewInformerWithOptions(cache.InformerOptions{
		ObjectType: &v1beta1.NodeJob{},
		ListerWatcher: &cache.ListWatch{
			ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
				return g.resources.Jobs.List(ctx, options)
			},
			WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
				return g.resources.Jobs.Watch(ctx, options)
			},
		},
		Handler: cache.ResourceEventHandlerFuncs{
			AddFunc: func(any) { g.sights.pass(jobCreated) },
			UpdateFunc: func(_, object any) {
				if job, ok := object.(*v1beta1.NodeJob); ok && slices.ContainsFunc(job.Status.Steps, isOnlyMarked) {
					g.sights.pass(stepMarked)
				}
			},
		},
	})
	g.helpers.Go(func() { jobs.RunWithContext(ctx) })
}

func isOnlyMarked(step v1beta1.StepStatus) bool {
	return step.Phase == v1beta1.PhaseRunning && step.Key != "" && step.ExecutionID == ""
}

// onOOSCall drops a start that was struck on its way in, so that the bot's mark stands for nothing.
func (g *game) onOOSCall(call fakeoos.Call) (drop bool) {
	switch {
	case call.Action != fakeoos.StartExecution:
		return false
	case call.Stage == fakeoos.Accepted:
		g.sights.pass(startAccepted)
		return false
	}
	g.pause(time.Duration(g.startDelay.Swap(0)))
	return g.sights.pass(startReceived)
}

func (g *game) knownJobs() []*v1beta1.NodeJob {
	var jobs []*v1beta1.NodeJob
	for _, object := range g.jobs.List() {
		if job, ok := object.(*v1beta1.NodeJob); ok {
			jobs = append(jobs, job)
		}
	}
	return jobs
}
