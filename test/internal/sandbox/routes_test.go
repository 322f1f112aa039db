package sandbox_test

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"
)

func TestRoutes(t *testing.T) {
	tests := []struct {
		request string // method, path and body
		status  int
		want    string
	}{
		{`GET / `, 200, "<title>"},
		{`GET /sandbox/executions `, 200, "[]"},
		{`GET /sandbox/state `, 200, `"conditions":[],"faults":[]`},
		{`GET /sandbox/state `, 200, `"name":"approver2","team_id":"T0SANDBOX","is_bot":false,"deleted":false,"approver":true`},
		{`GET /sandbox/state `, 200, `"name":"robot","team_id":"T0SANDBOX","is_bot":true`},
		{`GET /sandbox/state `, 200, `"id":"SONCALL","handle":"oncall"`},
		{`GET /sandbox/views `, 200, `"viewer":[]`},
		{`GET /sandbox/fault `, 405, "takes POST"},
		{`GET /sandbox/nodes `, 404, "/sandbox/messages"},
		{`POST /sandbox/fault node=node-1`, 400, "curedBy"},
		{`POST /sandbox/fault {"node": "node-99", "fault": "healthy"}`, 404, "node-1 to node-7"},
		{`POST /sandbox/fault {"node": "node-1", "fault": "flu"}`, 400, "clock-unsynced"},
		{`POST /sandbox/fault {"node": "node-1", "fault": "disk-full", "curedBy": "tea"}`, 400, "nothing"},
		{`POST /sandbox/detector {"node": "node-99"}`, 404, "node-1 to node-7"},
		{`POST /sandbox/click {"user": "eve", "ts": "1.0", "action_id": "approve"}`, 400, "viewer"},
		{`POST /sandbox/click {"user": "viewer", "ts": "1.0", "action_id": "approve"}`, 404, "/sandbox/messages"},
		{`POST /sandbox/click {"user": "viewer"}`, 400, "action_id"},
		{`POST /sandbox/command {"user": "eve", "text": "help"}`, 400, "viewer"},
		{`POST /sandbox/command {"user": "outsider", "text": "help"}`, 200, `"blocks":[]`},
		{`POST /sandbox/command {"user": "viewer", "thread_ts": "1.0"}`, 400, "mention the bot instead"},
		{`POST /sandbox/mention {"user": "viewer", "thread_ts": "1.0"}`, 404, "/sandbox/messages"},
		{`POST /sandbox/mention {"user": "viewer", "channel": "C0NONE"}`, 404, "/sandbox/state"},
		{`POST /sandbox/mention {"user": "viewer", "channel": "C0UNJOINED"}`, 400, "channels that it is in"},
		{`POST /sandbox/home {"user": "outsider"}`, 400, "another workspace"},
		{`POST /sandbox/click {"user": "approver", "home": true, "action_id": "take"}`, 404, "/sandbox/home"},
		{`GET /sandbox/files `, 200, "[]"},
		{`POST /sandbox/storm {"fault": "disk-full", "count": 99}`, 400, "use 1 to"},
		{`POST /sandbox/storm {"fault": "flu"}`, 400, "clock-unsynced"},
		{`POST /sandbox/submit {"user": "eve", "view_id": "V1"}`, 400, "viewer"},
		{`POST /sandbox/submit {"user": "viewer", "view_id": "V1"}`, 404, "/sandbox/views"},
		{`POST /sandbox/close {"user": "viewer", "view_id": "V1"}`, 404, "/sandbox/views"},
		{`POST /sandbox/budget {"node": "node-1"}`, 400, "true, false"},
		{`POST /sandbox/budget {"node": "node-99", "blocks": true}`, 404, "node-1 to node-7"},
		{`POST /sandbox/budget {"node": "node-99", "blocks": false}`, 404, "node-1 to node-7"},
		{`POST /sandbox/bot {"do": "dance"}`, 400, "kill, start, wipe"},
		{`POST /sandbox/outage {"service": "dns", "down": true}`, 400, "slack, oos, api"},
		{`POST /sandbox/outage {"service": "oos"}`, 400, "true, false"},
	}
	for _, test := range tests {
		parts := strings.SplitN(test.request, " ", 3)
		status, body := send(t, newRequest(t, parts[0], parts[1], parts[2]))
		if status != test.status || !strings.Contains(body, test.want) {
			t.Errorf("%s: got %d %s, want %d with %q", test.request, status, body, test.status, test.want)
		}
		var failure struct{ Error string }
		if status != http.StatusOK && (json.Unmarshal([]byte(body), &failure) != nil || failure.Error == "") {
			t.Errorf(`%s: got %s, want JSON with an "error"`, test.request, body)
		}
	}
}

func TestOnlyTheSandboxsOwnPageMayCallIt(t *testing.T) {
	tests := []struct {
		host, origin string
		status       int
	}{
		{"localhost:8080", "http://localhost:8080", http.StatusOK},
		{"[::1]:8080", "", http.StatusOK},
		{"localhost:8080", "http://localhost:9090", http.StatusForbidden},
		{"127.0.0.1:8080", "null", http.StatusForbidden},
		{"example.com:8080", "http://example.com:8080", http.StatusForbidden},
	}
	for _, test := range tests {
		request := newRequest(t, http.MethodPost, "/sandbox/outage", `{"service": "oos", "down": false}`)
		request.Host = test.host
		request.Header.Set("Origin", test.origin)
		if status, body := send(t, request); status != test.status {
			t.Errorf("host %q, origin %q: got %d %s, want %d", test.host, test.origin, status, body, test.status)
		}
	}
}
