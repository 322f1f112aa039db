package watcher

import (
	"context"
	"errors"
	"net"
	"net/http"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/klog/v2"
)

const (
	// retryPause, or up to twice as much, passes between requests to an API server that is away.
	retryPause = time.Second
	// overdueAfter is how long a watch may outlast the time-out that the server was to end it at.
	overdueAfter = 30 * time.Second
)

// tracked is a source that reports to a feed what a reflector does with it.
type tracked[List runtime.Object] struct {
	from source[List]
	feed *feed
}

func track[List runtime.Object](from source[List], f *feed) source[List] {
	return tracked[List]{from, f}
}

// List is called only when the reflector cannot go on from what it has.
func (t tracked[List]) List(ctx context.Context, options metav1.ListOptions) (List, error) {
	t.feed.broke()
	return outlast(ctx, func() (List, error) { return t.from.List(ctx, options) })
}

func (t tracked[List]) Watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	return outlast(ctx, func() (watch.Interface, error) { return t.watch(ctx, options) })
}

func (t tracked[List]) watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	// A watch that begins with every object is a relist too.
	relists := options.SendInitialEvents != nil && *options.SendInitialEvents
	if relists {
		t.feed.broke()
	}
	// A reflector always sets the time-out, but leaves it to the server. Without
	// HTTP/2 and its pings, nothing else would end a watch that has gone silent.
	ctx, cancel := context.WithTimeout(ctx, time.Duration(*options.TimeoutSeconds)*time.Second+overdueAfter)
	upstream, err := t.from.Watch(ctx, options)
	if err != nil {
		cancel()
		t.feed.broke()
		return nil, err
	}
	if !relists {
		t.feed.opened()
	}
	events := make(chan watch.Event)
	proxy := watch.NewProxyWatcher(events)
	go func() {
		defer cancel()
		t.feed.relay(ctx, upstream, events, proxy.StopChan())
	}()
	return proxy, nil
}

// outlast repeats a request for as long as the API server is away. A reflector that saw those failures
// would pause for up to a minute, which an informer cannot be told to shorten, at times deaf to its context.
func outlast[T any](ctx context.Context, request func() (T, error)) (T, error) {
	for first := true; ; first = false {
		result, err := request()
		switch {
		case !isAway(err):
			return result, err
		case first && ctx.Err() == nil:
			klog.FromContext(ctx).Error(err, "cannot watch the API server, and will keep trying")
		}
		select {
		case <-time.After(wait.Jitter(retryPause, 1)):
		case <-ctx.Done():
			return result, ctx.Err()
		}
	}
}

// isAway leaves out the answers that make a reflector change its request, such as an expired version.
func isAway(err error) bool {
	if status, ok := errors.AsType[*apierrors.StatusError](err); ok {
		code := status.Status().Code
		return code == http.StatusTooManyRequests || code == http.StatusBadGateway || code == http.StatusServiceUnavailable
	}
	_, unanswered := errors.AsType[net.Error](err)
	return unanswered
}

// relay reports each event before it passes it on, so that the report comes before the reflector's next request.
func (f *feed) relay(ctx context.Context, upstream watch.Interface, events chan<- watch.Event, stopped <-chan struct{}) {
	defer close(events)
	defer upstream.Stop()
	for {
		var event watch.Event
		var open bool
		select {
		case event, open = <-upstream.ResultChan():
		case <-ctx.Done():
		case <-stopped:
			return
		}
		switch {
		case ctx.Err() != nil:
			f.broke()
			return
		case !open:
			f.closed()
			return
		case event.Type == watch.Error:
			f.broke()
		case endsRelist(event):
			f.opened()
		}
		select {
		case events <- event:
		case <-stopped:
			return
		}
		if event.Type == watch.Error {
			return
		}
	}
}

func endsRelist(event watch.Event) bool {
	if event.Type != watch.Bookmark {
		return false
	}
	object, err := meta.Accessor(event.Object)
	return err == nil && object.GetAnnotations()[metav1.InitialEventsAnnotationKey] == "true"
}
