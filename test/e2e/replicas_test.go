package e2e_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/noderepair/noderepair/test/internal/sandbox"
)

// replica is one of the bots that stand in for the sandbox's own during a test.
type replica struct {
	*sandbox.Replica
	box *rig
}

// replica stops the sandbox's bot until the test ends, and starts another.
func (box *rig) replica(name string, args ...string) replica {
	t := box.t
	t.Helper()
	if box.BotRunning() {
		box.StopBot()
		t.Cleanup(func() { must(t, box.StartBot(context.Background())) })
	}
	r := replica{box.Replica(t.Name() + "-" + name), box}
	t.Cleanup(func() {
		r.Stop()
		if log := r.log(); t.Failed() || strings.Contains(log, "DATA RACE") || strings.Contains(log, "panic:") {
			t.Errorf("the log of %s:\n%s", name, log)
		}
	})
	must(t, r.Start(t.Context(), args...))
	return r
}

func (r replica) log() string {
	log, _ := os.ReadFile(r.Log)
	return string(log)
}

func (r replica) awaitLog(text string, times int) {
	r.box.t.Helper()
	await(r.box.t, "the log to say "+text, func() bool { return strings.Count(r.log(), text) >= times })
}

// awaitLead also requires that nobody else is connected to Slack.
func (r replica) awaitLead() {
	r.box.t.Helper()
	await(r.box.t, "the replica to lead", func() bool { return r.Leads(context.Background()) })
	await(r.box.t, "it alone to answer", func() bool {
		reply, err := r.box.Command(r.box.t.Context(), "viewer", "status")
		return err == nil && strings.Contains(reply.Shown, "Ready") && r.box.Slack.Sockets() == 1
	})
}

func (r replica) run(args ...string) string {
	r.box.t.Helper()
	output, err := exec.CommandContext(r.box.t.Context(), filepath.Join(binDir, "noderepair"), append(args, "--state-file="+r.StateFile)...).CombinedOutput()
	if err != nil {
		r.box.t.Fatalf("%v: %v\n%s", args, err, output)
	}
	return string(output)
}

const copied = "copied the leader's state file"

func TestUpgradeAndFailoverKeepTheHistory(t *testing.T) {
	box := lease(t)
	a := box.replica("a")
	a.awaitLead()
	b := box.replica("b")
	b.awaitLog(copied, 1)
	n := box.freshNode()
	n.fault("pleg-unhealthy", "")
	ask := n.awaitAsk("restart-runtime")

	// The refusal is the last thing that the leader files before it is told to stop.
	ask.clickRefused("viewer", "approve", "approver")
	a.Stop()
	b.awaitLead()
	wantText(t, "the new leader's trail", b.run("audit"), "UVIEWER")
	must(t, a.Start(t.Context()))
	a.awaitLog(copied, 1)

	// One yes of two is unspent when the leader is cut off.
	n.ownRules(`{rules: [{detector: {type: cause, cause: pleg-unhealthy, for: 0s}, healers: [{nodeOperation: restart-runtime, approvers: 2}]}]}`)
	first := n.awaitButton("approve", "Needs 2 approvals")
	first.click("approver", "approve")
	await(t, "the standby to have the yes", func() bool { return strings.Contains(a.run("audit"), "UAPPROVER") })
	b.Partition(true)
	a.awaitLead()
	n.awaitReply("leader changed")
	n.wantUntouched()

	await(t, "a new ask", func() bool { return n.awaitAsk("restart-runtime").value != first.value })
	again := n.awaitAsk("restart-runtime")
	again.click("approver", "approve")
	again.click("approver2", "approve")
	n.awaitHealed()
	n.wantRepairs("restart-runtime")
}

func TestLeaderHandsOverBeforeItsNodeIsRebooted(t *testing.T) {
	box := lease(t)
	n := box.freshNode()
	a := box.replica("a", "--node-name="+n.name)
	a.awaitLead()
	n.fault("kernel-deadlock", "")
	n.awaitCard("no standby on a well node")
	n.awaitCall("needs a person", "approver", "approver2")

	b := box.replica("b", "--node-name=node-1")
	b.awaitLead()
	n.awaitAsk("reboot").click("approver", "approve")
	n.awaitHealed()
	n.wantRepairs("reboot")
	if !b.Leads(t.Context()) {
		t.Error("the lead went back")
	}
}

func TestFullDiskDamageAndRestore(t *testing.T) {
	box := lease(t)
	a := box.replica("a")
	a.awaitLead()
	n := box.freshNode()
	n.blockDrain()
	n.fault("kernel-deadlock", "")
	ask := n.awaitAsk("reboot")
	backup := filepath.Join(t.TempDir(), "backup.db")
	a.run("state", "backup", backup)
	ask.click("approver", "approve")
	await(t, "the cordon", n.cordoned)

	must(t, a.FillDisk(true))
	n.fault("healthy", "")
	n.awaitGivenBack()
	box.awaitMessage("cannot write its state file")
	must(t, a.FillDisk(false))
	n.awaitCard("recovered")

	a.Kill()
	const damage = "this was a state file, and is one no more"
	must(t, os.WriteFile(a.StateFile, []byte(strings.Repeat(damage, 1000)), 0o600))
	must(t, a.Start(t.Context()))
	a.awaitLead()
	box.awaitMessage("damaged")

	a.run("state", "restore", backup)
	box.awaitMessage("restored")
	wantText(t, "the restored trail", a.run("audit"), n.name)
	box.awaitStatus("no open incidents")
	n.wantRepairs()
}
