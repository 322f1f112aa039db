package oos

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"
)

const started = `{"Execution":{"ExecutionId":"exec-1","Parameters":"{}"}}`

var command = Request{Region: "cn-hangzhou", Template: Command(Instance{"cn-hangzhou", "i-1"}, "private-script", time.Minute)}

func clientFor(t *testing.T, server *httptest.Server) *Client {
	t.Helper()
	t.Setenv("ALIBABA_CLOUD_ECS_METADATA_DISABLED", "true")
	t.Cleanup(server.Close)
	client, err := New(Config{Endpoint: server.URL + "/", Keys: accessKey(func() (id, secret string) { return "id\n", "hunter2\n" })})
	if err != nil {
		t.Fatal(err)
	}
	return client
}

func answering(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}
}

func refusing(status int, code string) http.HandlerFunc {
	return answering(status, `{"Code":"`+code+`","Message":"the message","RequestId":"request-1"}`)
}

func redirecting(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path == "/" {
		http.Redirect(w, r, "/moved", http.StatusTemporaryRedirect)
		return
	}
	fmt.Fprint(w, started)
}

func expectFailure(t *testing.T, failure *Error, class Class, says string) {
	t.Helper()
	if failure == nil {
		t.Fatal("the call succeeded")
	}
	text := failure.Error()
	if failure.Class != class || !strings.Contains(text, says) {
		t.Errorf("got class %d and %q, want class %d and %q", failure.Class, text, class, says)
	}
	for _, unwanted := range []string{"private-script", "hunter2", "request-1", "127.0.0.1"} {
		if strings.Contains(text, unwanted) {
			t.Errorf("the error holds %q: %s", unwanted, text)
		}
	}
}

func TestAnswersAreClassed(t *testing.T) {
	for name, test := range map[string]struct {
		handler http.HandlerFunc
		class   Class
		says    string
	}{
		"throttled":        {refusing(400, "Throttling.Api"), Retryable, "throttling"},
		"wrong key":        {refusing(404, "InvalidAccessKeyId.NotFound"), Refused, KeyIDVariable},
		"wrong secret":     {refusing(400, "SignatureDoesNotMatch"), Refused, SecretVariable},
		"clock":            {refusing(400, "InvalidTimeStamp.Expired"), Refused, "Correct the clock"},
		"permission":       {refusing(401, "User.NoPermission"), Refused, "Allow oos:StartExecution"},
		"a new code":       {refusing(400, "Brand.New"), Refused, `"the message" (Brand.New)`},
		"a quoted secret":  {answering(400, `{"Code":"New","Message":"bad hunter2"}`), Refused, "bad [redacted]"},
		"delivered twice":  {refusing(400, "SignatureNonceUsed"), Unclear, "400"},
		"token used":       {refusing(400, "IdempotentParameterMismatch"), Unclear, "400"},
		"internal error":   {refusing(500, "InternalError"), Unclear, "500"},
		"HTML":             {answering(502, "<html>"), Unclear, "502"},
		"empty":            {answering(503, ""), Unclear, "503"},
		"4xx of a gateway": {answering(408, `["too slow"]`), Unclear, "408"},
		"redirect":         {redirecting, Unclear, "307"},
		"200 with no id":   {answering(200, `{"RequestId":"request-1"}`), Unclear, "cannot be read"},
		"200 with a list":  {answering(200, `[1]`), Unclear, "cannot be read"},
		"200 with a word":  {answering(200, `"ok"`), Unclear, "cannot be read"},
		"200 with a digit": {answering(200, `1`), Unclear, "cannot be read"},
		"200 with a truth": {answering(200, `true`), Unclear, "cannot be read"},
		"200 too large":    {answering(200, strings.Repeat(" ", maxReplyBytes)+started), Unclear, "over the limit of 2 MiB"},
		"dropped":          {func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, Unclear, "did not answer"},
	} {
		t.Run(name, func(t *testing.T) {
			_, failure := clientFor(t, httptest.NewServer(test.handler)).Start(t.Context(), command)
			expectFailure(t, failure, test.class, test.says)
		})
	}
}

func TestNoConnectionMeansNotStarted(t *testing.T) {
	server := httptest.NewServer(answering(200, started))
	client := clientFor(t, server)
	server.Close()
	_, failure := client.Start(t.Context(), command)
	expectFailure(t, failure, Retryable, "cannot be reached")

	_, failure = clientFor(t, httptest.NewTLSServer(answering(200, started))).Start(t.Context(), command)
	expectFailure(t, failure, Retryable, "certificate")
}

func TestGivingUpOnAnAnswerIsUnclear(t *testing.T) {
	ctx, giveUp := context.WithCancel(t.Context())
	client := clientFor(t, httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		giveUp()
		<-r.Context().Done()
	})))
	_, failure := client.Start(ctx, command)
	expectFailure(t, failure, Unclear, "did not answer")
}

func TestTheEnvironmentDoesNotReachOOS(t *testing.T) {
	proxy := httptest.NewServer(answering(502, "loopback traffic went to the proxy"))
	defer proxy.Close()
	t.Setenv("HTTP_PROXY", strings.Replace(proxy.URL, "://", "://bob:hunter2@", 1))
	t.Setenv("ALIBABA_CLOUD_ENDPOINT_SUFFIX", "invalid")
	client := clientFor(t, httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Proxy-Authorization") != "" {
			t.Error("OOS was sent the proxy's password")
		}
		fmt.Fprint(w, started)
	})))
	if _, failure := client.Start(t.Context(), command); failure != nil {
		t.Error(failure)
	}
}

func TestConcurrentCalls(t *testing.T) {
	client := clientFor(t, httptest.NewServer(answering(200, started)))
	var calls sync.WaitGroup
	for range 8 {
		calls.Go(func() {
			if id, failure := client.Start(t.Context(), command); id != "exec-1" {
				t.Errorf("got %q, %v", id, failure)
			}
		})
	}
	calls.Wait()
}

func TestFindDoesNotTrustTheFilter(t *testing.T) {
	pages := map[string]string{
		"":     `{"NextToken":"more","Executions":[{"ExecutionId":"newer","Tags":{"k":"v"},"Parameters":{}}]}`,
		"more": `{"Executions":[{"ExecutionId":"older","Tags":{"k":"v"}},{"ExecutionId":"foreign","Tags":{"k":"w"}}]}`,
	}
	client := clientFor(t, httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, pages[r.URL.Query().Get("NextToken")])
	})))
	if found, failure := client.FindByTag(t.Context(), "cn-hangzhou", "k", "v"); found == nil || found.ID != "older" {
		t.Errorf("FindByTag = %+v, %v", found, failure)
	}
	if found, failure := client.FindByID(t.Context(), "cn-hangzhou", "absent"); found != nil || failure != nil {
		t.Errorf("FindByID = %+v, %v", found, failure)
	}
}

func TestAnAnswerWithNoListIsNotAnEmptyList(t *testing.T) {
	_, failure := clientFor(t, httptest.NewServer(answering(200, `{}`))).FindByTag(t.Context(), "cn-hangzhou", "k", "v")
	expectFailure(t, failure, Unclear, "cannot be read")
}
