package sandbox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"
)

const (
	maxBodyBytes  = 1 << 20
	headerTimeout = 30 * time.Second
)

func (s *Sandbox) listen(ctx context.Context, address string) (net.Listener, error) {
	if host, _, err := net.SplitHostPort(address); err != nil || !isLoopback(host) {
		return nil, fmt.Errorf("cannot listen on %q: the sandbox has no login, so --listen takes only a loopback address and port, such as 127.0.0.1:8080", address)
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%w; choose another port with --listen", err)
	}
	s.onClose(func() { _ = listener.Close() })
	return listener, nil
}

// serve answers on the listener until Close, and returns its URL.
func (s *Sandbox) serve(listener net.Listener, handler http.Handler) string {
	server := &http.Server{Handler: handler, ReadHeaderTimeout: headerTimeout}
	go func() { _ = server.Serve(listener) }() // It returns only when closed.
	s.onClose(func() { _ = server.Close() })
	return "http://" + listener.Addr().String()
}

func isLoopback(host string) bool {
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}

// localOnly keeps other sites that are open in the user's browser from driving
// the sandbox, directly or through a name that they point at loopback.
func localOnly(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch origin := r.Header.Get("Origin"); {
		case !isLoopback((&url.URL{Host: r.Host}).Hostname()):
			writeError(w, refuse(http.StatusForbidden, "the host %q is refused: use 127.0.0.1 or localhost", r.Host))
		case origin != "" && origin != "http://"+r.Host:
			writeError(w, refuse(http.StatusForbidden, "the origin %q is refused: only the sandbox's own page may call it", origin))
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// refusal is an error with the HTTP status that suits it. Any other error is a 500.
type refusal struct {
	error
	status int
}

func (r refusal) Unwrap() error { return r.error }

func refuse(status int, format string, args ...any) error {
	return refusal{error: fmt.Errorf(format, args...), status: status}
}

// refuseValue refuses a missing or unknown value, and names the valid ones.
func refuseValue(field, value string, valid ...string) error {
	if value == "" {
		return refuse(http.StatusBadRequest, "%q is missing: use one of %s", field, strings.Join(valid, ", "))
	}
	return refuse(http.StatusBadRequest, "unknown %s %q: use one of %s", field, value, strings.Join(valid, ", "))
}

// get answers GET with the result of read.
func get[Reply any](read func() Reply) http.HandlerFunc {
	return only(http.MethodGet, func(w http.ResponseWriter, _ *http.Request) { writeJSON(w, http.StatusOK, read()) })
}

// post answers POST with the result of act. It reads the body as JSON whatever its Content-Type, for `curl -d`.
func post[Body, Reply any](act func(*http.Request, Body) (Reply, error)) http.HandlerFunc {
	return only(http.MethodPost, func(w http.ResponseWriter, r *http.Request) {
		var body Body
		raw, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBodyBytes))
		if err == nil {
			err = json.Unmarshal(raw, &body)
		}
		if err != nil {
			example, _ := json.Marshal(new(Body))
			writeError(w, refuse(http.StatusBadRequest, "the body must be JSON of the form %s: %w", example, err))
			return
		}
		reply, err := act(r, body)
		if err != nil {
			writeError(w, err)
			return
		}
		writeJSON(w, http.StatusOK, reply)
	})
}

func only(method string, next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.Method != method {
			w.Header().Set("Allow", method)
			writeError(w, refuse(http.StatusMethodNotAllowed, "%s takes %s, not %s", r.URL.Path, method, r.Method))
			return
		}
		next(w, r)
	}
}

func writeError(w http.ResponseWriter, err error) {
	status := http.StatusInternalServerError
	if refused, ok := errors.AsType[refusal](err); ok {
		status = refused.status
	}
	writeJSON(w, status, map[string]string{"error": err.Error()})
}

func writeJSON[T any](w http.ResponseWriter, status int, value T) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(value) // The client may have gone.
}
