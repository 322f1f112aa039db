package oos

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httptrace"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"unicode"
	"unicode/utf8"
)

// wire stands in for a connection, where a real one would be too slow.
type wire func(*http.Request) (*http.Response, error)

func (w wire) RoundTrip(request *http.Request) (*http.Response, error) {
	httptrace.ContextClientTrace(request.Context()).GotConn(httptrace.GotConnInfo{})
	return w(request)
}

func clientOn(t *testing.T, w wire) *Client {
	t.Helper()
	client, err := New(Config{Endpoint: "http://127.0.0.1:1", Keys: accessKey(func() (id, secret string) { return "id", "hunter2" })})
	if err != nil {
		t.Fatal(err)
	}
	client.http.Transport = w
	return client
}

func answer(status int, body string) *http.Response {
	return &http.Response{StatusCode: status, Body: io.NopCloser(strings.NewReader(body))}
}

func TestACallThatHangsEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client := clientOn(t, func(request *http.Request) (*http.Response, error) {
			<-request.Context().Done()
			return nil, request.Context().Err()
		})
		_, failure := client.Start(t.Context(), command)
		expectFailure(t, failure, Unclear, "did not answer")
	})
}

func TestAWithheldRequestNeverLeaves(t *testing.T) {
	for name, serve := range map[string]func(*httptest.Server){"HTTP": (*httptest.Server).Start, "HTTPS": (*httptest.Server).StartTLS} {
		t.Run(name, func(t *testing.T) {
			var requests, asked, told atomic.Int32
			server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				requests.Add(1)
				if r.ProtoMajor != 1 {
					t.Errorf("the client speaks %s, so closing a connection would cut other calls short", r.Proto)
				}
				fmt.Fprint(w, started)
			}))
			server.EnableHTTP2 = true
			serve(server)
			client := clientFor(t, server)
			if server.TLS != nil {
				server.TLS.NextProtos = []string{"h2", "http/1.1"}
				client.http.Transport.(*http.Transport).TLSClientConfig = server.Client().Transport.(*http.Transport).TLSClientConfig.Clone()
				client.http.Transport.(*http.Transport).TLSClientConfig.NextProtos = nil
			}
			client.config.Called = func(bool) { told.Add(1) }

			// The first refusal is on a new connection and the second on a kept one, for which net/http would try another.
			for range 2 {
				withheld := command
				asked.Store(0)
				withheld.MaySend = func() bool { return asked.Add(1) > 1 }
				_, failure := client.Start(t.Context(), withheld)
				expectFailure(t, failure, Retryable, "held up")
				if _, failure := client.Start(t.Context(), command); failure != nil {
					t.Fatal(failure)
				}
			}
			server.Close()
			if requests.Load() != 2 || told.Load() != 2 {
				t.Errorf("%d requests arrived and %d were counted, want 2", requests.Load(), told.Load())
			}
		})
	}
}

func TestMaySendIsAskedAfterTheKeyIsFetched(t *testing.T) {
	client, fetched := clientFor(t, httptest.NewServer(answering(200, started))), false
	client.config.Keys = accessKey(func() (id, secret string) {
		fetched = true
		return "id", "hunter2"
	})
	request := command
	request.MaySend = func() bool { return !fetched }
	_, failure := client.Start(t.Context(), request)
	expectFailure(t, failure, Retryable, "held up")
}

func FuzzReply(f *testing.F) {
	f.Add(uint16(200), started)
	f.Add(uint16(200), `{"Execution":{"ExecutionId":"`+strings.Repeat("x", 200)+`"}}`)
	f.Add(uint16(200), `{"Executions":[{"ExecutionId":"exec-1","Tags":{"k":"v"},"Parameters":{}}],"NextToken":"more"}`)
	f.Add(uint16(200), `{"Executions":[{"Tags":{"k":"v"}}]}`)
	f.Add(uint16(400), `{"Code":"New\u001b hunter2","Message":"bad hunter2","AccessDeniedDetail":[1]}`)
	f.Add(uint16(400), `{"Code":"Throttling.User"}`)
	f.Add(uint16(502), "<html>\xff")

	f.Fuzz(func(t *testing.T, status uint16, body string) {
		client := clientOn(t, func(request *http.Request) (*http.Response, error) {
			if request.URL.Query().Has("NextToken") {
				return nil, context.DeadlineExceeded
			}
			return answer(int(status), body), nil
		})
		id, failure := client.Start(t.Context(), command)
		if failure == nil && (status != http.StatusOK || id == "" || len(id) > 128) {
			t.Errorf("status %d started %q", status, id)
		}
		if throttled := strings.Contains(body, "Throttling") || strings.Contains(body, `\u`); failure != nil && failure.Class != Unclear && status/100 != 4 && !throttled {
			t.Errorf("status %d is taken as proof that nothing was started: %v", status, failure)
		}
		found, listFailure := client.FindByTag(t.Context(), "cn-hangzhou", "k", "v")
		if found != nil && (status != http.StatusOK || found.Tags["k"] != "v" || found.ID == "") {
			t.Errorf("status %d gave the execution %+v", status, found)
		}
		expectFitToShow(t, failure)
		expectFitToShow(t, listFailure)
	})
}

func expectFitToShow(t *testing.T, failure *Error) {
	t.Helper()
	if failure == nil {
		return
	}
	const limit = 2 << 10
	text := failure.Error()
	if len(text) > limit || !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl) {
		t.Errorf("the error is not a line of at most %d bytes: %q", limit, text)
	}
}
