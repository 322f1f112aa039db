package sandbox_test

import (
	"testing"
)

func TestAnAPIOutageHangsOnlyTheBotsRequests(t *testing.T) {
	asBot := []string{"--kubeconfig=" + box.BotKubeconfig, "get", "--raw=/api/v1/nodes/node-1"}
	post(t, "/sandbox/outage", `{"service": "api", "down": true}`)
	_, err := box.RunKubectl(t.Context(), "", append(asBot, "--request-timeout=300ms")...)
	wantError(t, err, "Client.Timeout")
	getNode(t, "node-1")

	post(t, "/sandbox/outage", `{"service": "api", "down": false}`)
	kubectl(t, asBot...)
}
