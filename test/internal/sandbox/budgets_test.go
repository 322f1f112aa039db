package sandbox_test

import "testing"

func TestABudgetBlocksTheDrainOfOneNodeUntilItIsTakenAway(t *testing.T) {
	drain := func(node string) error {
		_, err := box.RunKubectl(t.Context(), "", "drain", node, "--dry-run=server", "--timeout=2s")
		return err
	}
	for range 2 {
		post(t, "/sandbox/budget", `{"node": "node-1", "blocks": true}`)
	}
	eventually(t, "the state shows the budget", func() bool { return box.State().Nodes[0].DrainBlocked })
	wantError(t, drain("node-1"), "disruption budget")
	must(t, drain("node-2"))

	for range 2 {
		post(t, "/sandbox/budget", `{"node": "node-1", "blocks": false}`)
	}
	eventually(t, "the state shows no budget", func() bool { return !box.State().Nodes[0].DrainBlocked })
	must(t, drain("node-1"))
}
