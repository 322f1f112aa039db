package watcher

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"go.uber.org/goleak"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
)

// emptyCluster cannot stream a list, and keeps each watch open until its client leaves.
func emptyCluster(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Connection", "close") // an idle connection belongs to the process, not to a Watcher
	switch {
	case r.FormValue("sendInitialEvents") != "":
		w.WriteHeader(http.StatusBadRequest)
	case r.FormValue("watch") != "":
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	default:
		fmt.Fprint(w, `{"metadata":{"resourceVersion":"1"}}`)
	}
}

func start(ctx context.Context, t *testing.T, server *httptest.Server) *Watcher {
	t.Helper()
	w, err := New(&rest.Config{Host: server.URL, QPS: -1}, "kube-system")
	if err == nil {
		err = w.Start(logr.NewContext(ctx, logr.Discard()), Handlers{Node: func(string) {}, Rules: func() {}})
	}
	if err != nil {
		t.Fatal(err)
	}
	return w
}

func eventually(t *testing.T, check func() error) {
	t.Helper()
	var last error
	if wait.PollUntilContextTimeout(t.Context(), 10*time.Millisecond, 30*time.Second, true, func(context.Context) (bool, error) {
		last = check()
		return last == nil, nil
	}) != nil {
		t.Fatal(last)
	}
}

func awaitCurrent(t *testing.T, w *Watcher) {
	t.Helper()
	eventually(t, func() error {
		if _, current := w.CurrentSince(); !current {
			return fmt.Errorf("the caches of %s are not current", w.host)
		}
		return nil
	})
}

func TestStartLeavesNoGoroutineBehind(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(emptyCluster))
	defer server.Close()
	before := goleak.IgnoreCurrent()

	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	awaitCurrent(t, start(ctx, t, server))
	stop()
	eventually(t, func() error { return goleak.Find(before) })
}

func TestEveryCacheCountsTowardsSight(t *testing.T) {
	for _, resource := range []string{"nodes", "events", "nodejobs", "noderepairers", "nodeoperations", "configmaps"} {
		t.Run(resource, func(t *testing.T) {
			held, answer := context.WithCancel(t.Context())
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if path.Base(r.URL.Path) == resource && r.FormValue("watch") != "" && r.FormValue("sendInitialEvents") == "" {
					<-held.Done()
				}
				emptyCluster(w, r)
			}))
			t.Cleanup(server.Close)

			w := start(t.Context(), t, server)
			if _, current := w.CurrentSince(); current {
				t.Error("current without a watch")
			}
			answer()
			awaitCurrent(t, w)
		})
	}
}
