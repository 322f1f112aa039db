package sandbox_test

import (
	"regexp"
	"testing"
)

// wantTimeout takes both wordings, since kubectl sets two timers to the same time.
func wantTimeout(t *testing.T, err error) {
	t.Helper()
	if err == nil || !regexp.MustCompile(`Client\.Timeout|deadline exceeded`).MatchString(err.Error()) {
		t.Errorf("got error %v, want a time-out", err)
	}
}

func TestAnAPIOutageHangsOnlyTheBotsRequests(t *testing.T) {
	asBot := []string{"--kubeconfig=" + box.BotKubeconfig, "get", "--raw=/api/v1/nodes/node-1"}
	post(t, "/sandbox/outage", `{"service": "api", "down": true}`)
	_, err := box.RunKubectl(t.Context(), "", append(asBot, "--request-timeout=300ms")...)
	wantTimeout(t, err)
	getNode(t, "node-1")

	post(t, "/sandbox/outage", `{"service": "api", "down": false}`)
	kubectl(t, asBot...)
}
