package control

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"sync"
	"time"

	"github.com/noderepair/noderepair/internal/audit"
	"github.com/noderepair/noderepair/internal/store"
)

// maxFilter is far more than an audit.Filter needs.
const maxFilter = 64 << 10

// Serve answers on the socket until ctx ends. Call it only while the store is open, which shows that a socket
// already there is stale. restore is given a checked backup, to pass to Store.Restore or to refuse with the reason.
func Serve(ctx context.Context, stateFile string, state *store.Store, restore func(context.Context, *store.Copy) error) error {
	path := socketPath(stateFile)
	listener, err := listen(path)
	if err != nil {
		return fmt.Errorf("cannot open the socket for noderepair audit and noderepair state: %w. "+
			"Set --state-file to a shorter path on a local volume, and keep the name %s free", err, path)
	}
	defer os.Remove(path)

	var connections sync.WaitGroup
	defer connections.Wait()
	server := &http.Server{
		Handler:     desk{state, restore}.routes(),
		BaseContext: func(net.Listener) context.Context { return ctx },
		ConnState: func(_ net.Conn, now http.ConnState) {
			switch now {
			case http.StateNew:
				connections.Add(1)
			case http.StateClosed:
				connections.Done()
			}
		},
	}
	defer server.Close()
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(listener); ctx.Err() == nil {
		return fmt.Errorf("serve %s: %w", path, err)
	}
	return nil
}

type desk struct {
	store   *store.Store
	restore func(context.Context, *store.Copy) error
}

func (d desk) routes() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("POST "+pathRecords, handler(d.records))
	mux.Handle("POST "+pathCheck, handler(d.check))
	mux.Handle("POST "+pathBackup, handler(d.backup))
	mux.Handle("POST "+pathRestore, handler(d.receive))
	return mux
}

// handler's error reaches the client whether or not the answer has begun.
type handler func(*answer, *http.Request) error

func (h handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Trailer", trailerError)
	out := &answer{to: w}
	switch err := h(out, r); {
	case err == nil:
	case out.begun:
		w.Header().Set(trailerError, err.Error())
	case store.Unfit(err):
		http.Error(w, err.Error(), http.StatusUnprocessableEntity)
	default:
		http.Error(w, err.Error(), http.StatusInternalServerError)
	}
}

type answer struct {
	to    http.ResponseWriter
	begun bool
	// impatient drops a reader that has stalled.
	impatient bool
}

func (a *answer) Write(data []byte) (int, error) {
	a.begun = true
	if a.impatient {
		_ = http.NewResponseController(a.to).SetWriteDeadline(time.Now().Add(patience)) // if this fails, so does the write
	}
	return a.to.Write(data)
}

func (d desk) records(out *answer, r *http.Request) error {
	var filter audit.Filter
	if err := json.NewDecoder(io.LimitReader(r.Body, maxFilter)).Decode(&filter); err != nil {
		return err
	}
	return audit.WriteJSONLines(out, d.store, filter)
}

func (d desk) check(out *answer, _ *http.Request) error {
	report, err := d.store.Check()
	if err != nil {
		return err
	}
	return json.NewEncoder(out).Encode(report)
}

func (d desk) backup(out *answer, _ *http.Request) error {
	out.impatient = true
	return d.store.Backup(out)
}

func (d desk) receive(out *answer, r *http.Request) error {
	backup, err := d.store.Receive(r.Body)
	if err != nil {
		// A client that is still sending would see a broken pipe instead of the reason.
		_, _ = io.CopyN(io.Discard, r.Body, store.MaxSize)
		return err
	}
	defer backup.Discard()
	if err := d.restore(r.Context(), backup); err != nil {
		return err
	}
	return json.NewEncoder(out).Encode(backup.Report)
}
