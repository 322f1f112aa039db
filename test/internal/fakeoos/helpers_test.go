package fakeoos

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"
	"testing/synctest"
	"time"
)

const targetsJSON = `"targets":{"Type":"ResourceIds","ResourceIds":["i-1"]}`

// stub is an instance whose every command has the same result.
type stub struct {
	output  string
	code    int
	takes   time.Duration
	offline bool
}

func (s *stub) Reboot()      {}
func (s *stub) ForceReboot() {}
func (s *stub) PowerOff()    { s.offline = true }
func (s *stub) Online() bool { return !s.offline }

func (s *stub) Run(ctx context.Context, _ string) (string, int) {
	select {
	case <-time.After(s.takes):
	case <-ctx.Done():
	}
	return s.output, s.code
}

// bench is a Server on a virtual clock, with one instance, i-1.
type bench struct {
	*Server
	t    *testing.T
	node *stub
}

func onBench(t *testing.T, name string, test func(*testing.T, bench)) {
	t.Run(name, func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			b := bench{New(Config{Region: "cn-hangzhou", AccessKeyID: "id", AccessKeySecret: "secret", Pace: time.Second}), t, &stub{}}
			defer b.Close()
			b.AddInstance("i-1", b.node)
			test(t, b)
		})
	})
}

// elapse moves the virtual clock.
func elapse(d time.Duration) {
	<-time.After(d)
	synctest.Wait()
}

func unsigned(action string, query url.Values) *http.Request {
	r := httptest.NewRequestWithContext(context.Background(), http.MethodPost, "/?"+query.Encode(), nil)
	r.Header.Set("X-Acs-Action", action)
	r.Header.Set("X-Acs-Version", apiVersion)
	r.Header.Set("X-Acs-Date", time.Now().UTC().Format(timeLayout))
	r.Header.Set("X-Acs-Signature-Nonce", rand.Text())
	r.Header.Set("X-Acs-Content-Sha256", hash(""))
	return r
}

func signed(r *http.Request) *http.Request {
	headers := headersToSign(r)
	r.Header.Set("Authorization", fmt.Sprintf("%s Credential=id,SignedHeaders=%s,Signature=%s",
		algorithm, joinNames(headers), sign("secret", r.Method, r.URL.Query(), headers)))
	return r
}

func (b bench) send(r *http.Request) reply {
	b.t.Helper()
	recorder := httptest.NewRecorder()
	b.ServeHTTP(recorder, r)
	var body reply
	if err := json.Unmarshal(recorder.Body.Bytes(), &body); err != nil {
		b.t.Fatal(err)
	}
	return body
}

func (b bench) call(action string, query url.Values) reply {
	b.t.Helper()
	return b.send(signed(unsigned(action, query)))
}

func (b bench) mustStart(query url.Values) string {
	b.t.Helper()
	answer := b.call(StartExecution, query)
	if answer.Execution == nil {
		b.t.Fatalf("refused: %s", answer.Message)
	}
	return answer.Execution.ExecutionID
}

func (b bench) show(id string) executionView[json.RawMessage] {
	b.t.Helper()
	return b.call(ListExecutions, url.Values{"ExecutionId": {id}}).Executions[0]
}

func commandQuery() url.Values {
	return url.Values{"TemplateName": {runCommandTemplate}, "Parameters": {`{` + targetsJSON + `,"commandContent":"true"}`}}
}

func rebootQuery(safetyCheck string) url.Values {
	return url.Values{"TemplateName": {rebootTemplate}, "Parameters": {`{` + targetsJSON + `}`}, "SafetyCheck": {safetyCheck}}
}

func with(query url.Values, name string, values ...string) url.Values {
	query[name] = values
	return query
}
