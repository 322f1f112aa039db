package standby

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/noderepair/noderepair/internal/audit"
)

const (
	// Copies are spaced so that they take a tenth of the time, within these bounds.
	leastSpacing, mostSpacing = time.Second, 30 * time.Second
	maxAuditBody              = 32 << 20
)

func (l *Link) serve(ctx context.Context) {
	routes := http.NewServeMux()
	routes.HandleFunc("GET "+pathState, l.asLeader(l.serveState))
	routes.HandleFunc("POST "+pathAudit, l.asLeader(l.takeAudit))
	server := &http.Server{
		Handler: routes, BaseContext: func(net.Listener) context.Context { return ctx },
		ReadTimeout: transferTimeout, WriteTimeout: transferTimeout, ReadHeaderTimeout: l.Lease,
		// A new standby is refused until the leader has next read the Lease.
		ErrorLog: slog.NewLogLogger(l.Log.Handler(), slog.LevelDebug),
	}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(tls.NewListener(l.listener, l.trusting(l.Roster.Peers))); !errors.Is(err, http.ErrServerClosed) {
		l.Log.Error("no standby can copy the state file any more", "error", err)
	}
}

func (l *Link) asLeader(handle func(*term, http.ResponseWriter, *http.Request)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		t := l.currentTerm()
		if t == nil || !l.Roster.Holds() {
			w.WriteHeader(http.StatusConflict)
			return
		}
		<-t.begun
		handle(t, w, r)
	}
}

// serveState answers with the file once it differs from the standby's, or in time for the standby to show that it is alive.
func (l *Link) serveState(t *term, w http.ResponseWriter, r *http.Request) {
	key, have := keyOf(r.TLS), r.FormValue(queryHave)
	s := t.update(key, func(s *standby) {
		s.node, s.have, s.due = r.FormValue(queryNode), have, time.Now().Add(l.Lease)
		if s.failing = s.sent != "" && s.sent != have; !s.failing {
			s.haveAsOf = s.sentAsOf
		}
	})
	poll, cancel := context.WithTimeout(r.Context(), l.Lease/3)
	defer cancel()
	switch isDue := l.awaitCopyDue(poll, t, s); {
	case r.Context().Err() != nil:
		t.update(key, func(s *standby) { s.due = time.Now() }) // it has hung up
	case l.currentTerm() != t || !l.Roster.Holds():
		w.WriteHeader(http.StatusConflict)
	case isDue:
		l.sendState(t, key, w)
	default:
		w.WriteHeader(http.StatusNotModified)
	}
}

func (l *Link) awaitCopyDue(ctx context.Context, t *term, s standby) bool {
	if revision, changed := l.Store.Revision(); revision == s.have {
		select {
		case <-changed:
		case <-t.over:
			return false
		case <-ctx.Done():
			return false
		}
	}
	return wait.PollUntilContextCancel(ctx, glance, true, func(context.Context) (bool, error) {
		return t.hurrying.Load() > 0 || time.Now().After(s.nextCopy), nil
	}) == nil
}

// sendState reads the revision first. If a commit slips in, the copy is only newer than it says.
func (l *Link) sendState(t *term, key string, w http.ResponseWriter) {
	began := time.Now()
	revision, _ := l.Store.Revision()
	w.Header().Set(headerRevision, revision)
	err := l.Store.Backup(w)
	took := time.Since(began)
	t.update(key, func(s *standby) {
		s.sent, s.sentAsOf, s.failing, s.due = revision, began, s.failing || err != nil, time.Now().Add(l.Lease+took)
		s.nextCopy = time.Now().Add(min(max(10*took, leastSpacing), mostSpacing))
	})
	if err != nil {
		l.Log.Warn("could not send the state file to a standby", "error", err)
		panic(http.ErrAbortHandler) // so that what was sent does not pass for the whole
	}
}

// takeAudit files the records that a former leader made after its last copy.
func (l *Link) takeAudit(_ *term, w http.ResponseWriter, r *http.Request) {
	var records []audit.Record
	if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxAuditBody)).Decode(&records); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
	} else if err := l.Store.Merge(records); err != nil {
		http.Error(w, err.Error(), http.StatusInsufficientStorage)
	}
}
