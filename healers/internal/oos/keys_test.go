package oos

import (
	"context"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// Nothing is sent to the proxy, as loopback is exempt. net/http reads the variable once only.
const proxyAddress = "http://proxy.invalid:3128"

func TestMain(m *testing.M) {
	for name, value := range map[string]string{"HTTPS_PROXY": proxyAddress, "NO_PROXY": "sts-vpc.eu-central-1.aliyuncs.com"} {
		if err := os.Setenv(name, value); err != nil {
			panic(err)
		}
	}
	m.Run()
}

func issuerOf(t *testing.T, source interface {
	Keys(func() time.Time) (Keys, error)
}) issuer {
	t.Helper()
	keys, err := source.Keys(time.Now)
	if err != nil {
		t.Fatal(err)
	}
	return keys.(*session).issuer
}

// This test only asks where requests would go. It sends none.
func TestEndpointsAndTheProxy(t *testing.T) {
	expect := func(client *http.Client, origin *url.URL, want string, proxied bool) {
		t.Helper()
		proxy, err := client.Transport.(*http.Transport).Proxy(&http.Request{URL: origin})
		if origin.String() != want || err != nil || (proxy != nil && proxy.String() == proxyAddress) != proxied {
			t.Errorf("got %s through %v (%v), want %s, proxied: %t", origin, proxy, err, want, proxied)
		}
	}
	for vpc, want := range map[bool]struct{ oos, sts string }{
		false: {"https://oos.eu-central-1.aliyuncs.com", "https://sts.aliyuncs.com"},
		true:  {"https://oos-vpc.eu-central-1.aliyuncs.com", "https://sts-vpc.eu-central-1.aliyuncs.com"},
	} {
		client, err := New(Config{VPC: vpc})
		if err != nil {
			t.Fatal(err)
		}
		expect(client.http, client.origin("eu-central-1"), want.oos, true)
		s := issuerOf(t, RRSA{RoleARN: "role", ProviderARN: "provider", TokenFile: "file", VPC: vpc}).(*sts)
		expect(s.http, s.origin("eu-central-1"), want.sts, !vpc)
	}
	if m := issuerOf(t, ECSRole{Endpoint: "http://localhost"}).(*metadata); m.http.Transport.(*http.Transport).Proxy != nil {
		t.Error("the metadata service may be asked through a proxy")
	}
}

func TestOddAnswersOfIssuers(t *testing.T) {
	file := filepath.Join(t.TempDir(), "token")
	if err := os.WriteFile(file, []byte("hunter2"), 0o600); err != nil {
		t.Fatal(err)
	}
	const endless = `"AccessKeyId":"id","AccessKeySecret":"hunter2","SecurityToken":"hunter2"`
	for says, handler := range map[string]http.HandlerFunc{
		"holds no credentials": answering(200, `{`+endless+`,"Credentials":{`+endless+`}}`),
		"status 500":           answering(500, "hunter2"),
		"status 307": func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, "/moved", http.StatusTemporaryRedirect)
		},
	} {
		server := httptest.NewServer(handler)
		t.Cleanup(server.Close)
		for _, source := range []issuer{
			issuerOf(t, RRSA{RoleARN: "role", ProviderARN: "provider", TokenFile: file, Endpoint: server.URL}),
			issuerOf(t, ECSRole{Name: "role", Endpoint: server.URL}),
		} {
			_, failure := source.issue(t.Context(), "cn-hangzhou")
			expectFailure(t, failure, Retryable, says)
		}
	}
}

// slowIssuer answers when it is let, and otherwise at its deadline.
type slowIssuer struct {
	let   chan struct{}
	calls atomic.Int32
}

func (*slowIssuer) String() string { return "the role" }

func (i *slowIssuer) issue(ctx context.Context, _ string) (lease, *Error) {
	i.calls.Add(1)
	select {
	case <-i.let:
		return lease{key{"id", "secret", "token"}, time.Hour}, nil
	case <-ctx.Done():
		return lease{}, noKey(Retryable, "It hangs", "Wait.")
	}
}

func TestCallersShareARenewalThatHasADeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		slow := &slowIssuer{let: make(chan struct{})}
		s := &session{issuer: slow, now: time.Now}
		_, failure := s.get(t.Context(), "region")
		expectFailure(t, failure, Retryable, "It hangs")

		impatient, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, failure = s.get(impatient, "region")
		expectFailure(t, failure, Retryable, "did not come in time")

		var callers sync.WaitGroup
		for range 8 {
			callers.Go(func() {
				if k, failure := s.get(t.Context(), "region"); k.id != "id" {
					t.Errorf("got no key: %v", failure)
				}
			})
		}
		synctest.Wait()
		close(slow.let)
		callers.Wait()
		if calls := slow.calls.Load(); calls != 2 {
			t.Errorf("the issuer was asked %d times, want 2", calls)
		}
	})
}
