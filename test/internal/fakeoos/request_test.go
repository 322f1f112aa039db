package fakeoos

import (
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"
)

const invalidCode = "StandIn.InvalidRequest"

func (b bench) expectRefused(r *http.Request, code string) {
	b.t.Helper()
	if got := b.send(r); got.Code != code || len(b.Violations()) != 1 || len(b.Executions()) != 0 {
		b.t.Errorf("got %q, want %q; violations %q, executions %v", got.Code, code, b.Violations(), b.Executions())
	}
}

func TestBadHeaders(t *testing.T) {
	for _, test := range []struct {
		name, value  string
		afterSigning bool
		code         string
	}{
		{"X-Acs-Version", "2014-05-26", false, "InvalidVersion"},
		{"X-Acs-Action", "GetExecution", false, "InvalidAction.NotFound"},
		{"X-Acs-Date", "yesterday", false, "InvalidTimeStamp.Format"},
		{"X-Acs-Date", "1999-12-31T23:44:00Z", false, "InvalidTimeStamp.Expired"}, // the virtual clock starts in 2000
		{"X-Acs-Signature-Nonce", "", false, "MissingSignatureNonce"},
		{"X-Acs-Security-Token", "stray", false, "InvalidStsToken"},
		{"X-Acs-Content-Sha256", hash("body"), false, invalidCode},
		{"Proxy-Authorization", "Basic Ym9i", false, invalidCode},
		{"X-Acs-Signature-Nonce", "changed", true, "SignatureDoesNotMatch"},
		{"X-Acs-Unsigned", "yes", true, invalidCode},
		{"Authorization", "", true, invalidCode},
	} {
		onBench(t, test.name, func(_ *testing.T, b bench) {
			r := signed(unsigned(StartExecution, commandQuery()))
			r.Header.Set(test.name, test.value)
			if !test.afterSigning {
				signed(r)
			}
			b.expectRefused(r, test.code)
		})
	}
}

func TestStaleRequests(t *testing.T) {
	onBench(t, "a replay", func(_ *testing.T, b bench) {
		r := signed(unsigned(ListExecutions, nil))
		b.send(r)
		b.expectRefused(r, "SignatureNonceUsed")
	})
	onBench(t, "an expired token", func(_ *testing.T, b bench) {
		b.keys["id"] = key{secret: "secret", token: "token", expires: time.Now().Add(-time.Second)}
		r := unsigned(ListExecutions, nil)
		r.Header.Set("X-Acs-Security-Token", "token")
		b.expectRefused(signed(r), "ExpiredStsToken")
	})
}

func TestBadQueries(t *testing.T) {
	parameters := func(members string) url.Values { return with(commandQuery(), "Parameters", "{"+members+"}") }
	script := func(text, more string) url.Values {
		return parameters(targetsJSON + `,"commandContent":"` + text + `"` + more)
	}
	for name, test := range map[string]struct {
		action string
		query  url.Values
		code   string
	}{
		"no template":       {StartExecution, with(commandQuery(), "TemplateName"), "MissingTemplateName"},
		"unknown template":  {StartExecution, with(commandQuery(), "TemplateName", "Mine"), "EntityNotExists.Template"},
		"flattened tags":    {StartExecution, with(commandQuery(), "Tags.k", "v"), invalidCode},
		"reserved tag":      {StartExecution, with(commandQuery(), "Tags", `{"acs-k":"v"}`), invalidCode},
		"tag of a number":   {StartExecution, with(commandQuery(), "Tags", `{"k":1}`), invalidCode},
		"repeated":          {StartExecution, with(commandQuery(), "Description", "a", "b"), invalidCode},
		"other region":      {StartExecution, with(commandQuery(), "RegionId", "cn-beijing"), invalidCode},
		"bad token":         {StartExecution, with(commandQuery(), "ClientToken", "a/b"), invalidCode},
		"long URL":          {StartExecution, with(commandQuery(), "Description", strings.Repeat("a", maxURLBytes)), invalidCode},
		"no targets":        {StartExecution, parameters(`"commandContent":"true"`), invalidCode},
		"no script":         {StartExecution, parameters(targetsJSON), invalidCode},
		"long script":       {StartExecution, script(strings.Repeat("a", maxCommandBytes+1), ""), invalidCode},
		"braces":            {StartExecution, script("{{ a }}", ""), invalidCode},
		"undeclared":        {StartExecution, script("true", `,"forceStop":true`), invalidCode},
		"wrong type":        {StartExecution, script("true", `,"timeout":"60"`), invalidCode},
		"small page":        {ListExecutions, url.Values{"MaxResults": {"9"}}, invalidCode},
		"two tags":          {ListExecutions, url.Values{"Tags": {`{"a":"b","c":"d"}`}}, invalidCode},
		"made-up page":      {ListExecutions, url.Values{"NextToken": {"2"}}, invalidCode},
		"nothing to cancel": {CancelExecution, url.Values{"ExecutionId": {"exec-1"}}, invalidCode},
	} {
		onBench(t, name, func(_ *testing.T, b bench) { b.expectRefused(signed(unsigned(test.action, test.query)), test.code) })
	}
}
