package e2e_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/noderepair/noderepair/api/v1beta1"
)

func TestApprovedRebootFromAskToUncordon(t *testing.T) {
	n := share(t).freshNode()
	n.blockDrain(deployment("orders-db", 1, "nodeSelector: {kubernetes.io/hostname: $NODE}, volumes: [{name: scratch, emptyDir: {}}]"),
		barePod("name: debug, finalizers: [example.com/slow-to-stop]"))
	pods, bootID := n.pods(), n.object().Status.NodeInfo.BootID
	n.fault("kernel-deadlock", "")

	ask := n.awaitAsk("reboot")
	n.awaitCall("Approve or deny", "approver", "approver2")
	t.Logf("the ask:\n%s", ask.card.Shown)
	wantText(t, "the notification", ask.card.Text, "demo: run reboot on "+n.name+"?", "only replica of "+n.name+"/orders-db")
	wantText(t, "the card", ask.card.Shown, "Only sick node in this zone.", "the only replica", "No controller, so gone for good", n.name+"/debug",
		"1 emptyDir will be lost", n.name+"/cart: budget allows 0, so it blocks the drain", "Estimate from", "Needs 1 approval, expires", "again before acting")
	wantText(t, "the details", n.details(), "Evidence", "evicts its pods", "has ECS reboot the instance", n.name+"/debug")
	n.wantUntouched()

	n.unblockDrain()
	ask.click("approver", "approve")
	n.awaitReply("its drain has begun")
	await(t, "all but the slow pod to go", func() bool { return slices.Equal(n.pods(), []string{"debug"}) })
	if object := n.object(); !object.Spec.Unschedulable || object.Annotations[scaleDownDisabled] != "true" {
		t.Errorf("in the drain, cordoned = %v and annotations = %v", object.Spec.Unschedulable, object.Annotations)
	}
	n.wantButtons(n.awaitCard("repairing "+n.name, n.name+"/debug"), "stop")
	n.wantRepairs()

	n.patchPod("debug", `{"metadata": {"finalizers": null}}`)
	card := n.awaitHealed()
	n.awaitGivenBack()
	n.wantRepairs("reboot")
	wantText(t, "the thread", shown(n.thread(card)), "approved by @approver", "ECS has been told to reboot")
	if n.object().Status.NodeInfo.BootID == bootID {
		t.Error("the boot id has not changed")
	}
	if slices.ContainsFunc(n.pods(), func(pod string) bool { return slices.Contains(pods, pod) }) {
		t.Errorf("pods before: %v, after: %v", pods, n.pods())
	}
}

// blockedDrain is an approved reboot that has run into a budget.
type blockedDrain struct {
	*node
	ask, question screen
}

func awaitBlockedDrain(t *testing.T) blockedDrain {
	t.Helper()
	n := share(t).freshNode()
	n.blockDrain()
	n.fault("kernel-deadlock", "")
	ask := n.awaitAsk("reboot")
	ask.click("approver", "approve")

	question := n.awaitButton("keep-waiting", "the drain of "+n.name+" is blocked", n.name+"/cart is held by the budget "+n.name+"/cart")
	t.Logf("the question:\n%s", question.card.Shown)
	n.wantButtons(question.card, "keep-waiting", "approve", "deny")
	n.awaitCall("is blocked", "approver", "approver2")
	if !n.cordoned() {
		t.Error("the node is drained without a cordon")
	}
	return blockedDrain{n, ask, question}
}

// wantCalledOff requires the node to be given back with its pod, and never rebooted.
func (d blockedDrain) wantCalledOff() {
	d.t.Helper()
	await(d.t, "the job to be cancelled", func() bool {
		jobs := d.jobs()
		return len(jobs) == 1 && jobs[0].Status.Phase == v1beta1.PhaseCancelled
	})
	d.awaitGivenBack()
	d.awaitReply("reboot did not run")
	d.wantRunning(heldPod)
	d.wantRepairs()
}

func TestBlockedDrainKeepsWaiting(t *testing.T) {
	d := awaitBlockedDrain(t)
	d.question.click("approver2", "keep-waiting")
	d.awaitReply("@approver2 chose to keep waiting")
	d.question.clickRefused("approver", "approve", "no longer open")
	d.wantRunning(heldPod)
	d.wantRepairs()

	d.unblockDrain()
	d.awaitHealed()
	d.awaitGivenBack()
	d.wantRepairs("reboot")
	if slices.Contains(d.pods(), heldPod) {
		t.Errorf("%s was never evicted", heldPod)
	}
}

func TestBlockedDrainIsWaivedByANewApproval(t *testing.T) {
	d := awaitBlockedDrain(t)
	d.ask.clickRefused("approver", "approve", "no longer open")
	d.question.clickRefused("viewer", "approve", "only approvers")
	d.wantRepairs()

	d.question.click("approver2", "approve")
	d.awaitHealed()
	d.awaitGivenBack()
	d.wantRepairs("reboot")
	d.wantRunning(heldPod)
	if by := d.awaitCure().Status.Drain.WaivedBy; len(by) != 1 || by[0].ID != "UAPPROVER2" {
		t.Errorf("waivedBy = %+v, want only approver2", by)
	}
}

func TestBlockedDrainIsGivenUp(t *testing.T) {
	d := awaitBlockedDrain(t)
	d.question.click("approver", "deny")
	d.wantCalledOff()
	d.awaitCard("Given up by <@UAPPROVER>")
}

func TestStopDuringADrain(t *testing.T) {
	d := awaitBlockedDrain(t)
	d.question.click("approver", "keep-waiting")
	stop := d.awaitButton("stop")
	stop.clickRefused("viewer", "stop", "only approvers")
	stop.click("approver2", "stop")
	d.wantCalledOff()
	d.awaitCard("Stopped by <@UAPPROVER2>")
}

func TestAPersonsUncordonCancelsTheRepair(t *testing.T) {
	d := awaitBlockedDrain(t)
	d.patch(`{"spec": {"unschedulable": false}}`)
	d.awaitCard("cancelled by an uncordon")
	d.question.clickRefused("approver", "approve", "no longer open")
	d.wantCalledOff()
}

func TestAPersonsCordonStays(t *testing.T) {
	n := share(t).freshNode()
	n.patch(`{"spec": {"unschedulable": true}}`)
	n.fault("kernel-deadlock", "")
	n.awaitAsk("reboot").click("approver", "approve")
	n.awaitHealed()
	n.wantRepairs("reboot")
	await(t, "the autoscaler to be let back", func() bool { return n.object().Annotations[scaleDownDisabled] == "" })
	if !n.cordoned() {
		t.Error("the person's cordon was lifted")
	}
}

func TestProtectedPodsAreWaitedForBehindACordon(t *testing.T) {
	n := share(t).freshNode()
	n.run(1, barePod(`name: training, annotations: {karpenter.sh/do-not-disrupt: "true"}`))
	n.fault("kernel-deadlock", "")

	waiting := n.awaitButton("ask-now", "Waiting for 1 protected pod", n.name+"/training", "cordoned")
	t.Logf("the wait:\n%s", waiting.card.Shown)
	n.wantButtons(waiting.card, "ask-now")
	n.wantRunning("training")
	if told := shown(n.thread(waiting.card)); !n.cordoned() || strings.Contains(told, "Approve") {
		t.Errorf("want a cordon and no ask; cordoned: %v, thread:\n%s", n.cordoned(), told)
	}

	n.patchPod("training", `{"status": {"phase": "Succeeded"}}`, "status")
	n.awaitAsk("reboot").click("approver", "approve")
	n.awaitHealed()
	n.awaitGivenBack()
	n.wantRepairs("reboot")
}

func TestForcedRebootIsASeparateApproval(t *testing.T) {
	n := share(t).freshNode()
	n.fault("kernel-deadlock", "force-reboot")
	ordinary := n.awaitAsk("reboot")
	ordinary.click("approver", "approve")

	forced := n.awaitAsk("force-reboot")
	t.Logf("the ask:\n%s", forced.card.Shown)
	wantText(t, "the confirm dialog", forced.card.Buttons[0].Confirm, "cuts the machine's power")
	ordinary.clickRefused("approver", "approve", "no longer open")
	n.wantRepairs("reboot")

	forced.click("approver2", "approve")
	n.awaitHealed()
	n.awaitGivenBack()
	n.wantRepairs("reboot", "force-reboot")
}

// Its sandbox is its own, since three nodes in a row that a reboot does not cure would suspend it for others.
func TestDefaultLadderRunsOutAfterItsReboot(t *testing.T) {
	n := lease(t).freshNode()
	n.fault("pleg-unhealthy", "nothing")
	ask := n.awaitAsk("restart-runtime")
	wantText(t, "the details", n.details(), "What restart-runtime runs, as root", "systemctl restart")
	ask.click("approver", "approve")
	n.awaitAsk("reboot").click("approver", "approve")

	n.wantButtons(n.awaitCard(n.name+" needs you", "no healer is left", "What you can do"))
	n.awaitCall("needs a person", "approver", "approver2")
	n.awaitGivenBack()
	n.wantRepairs("restart-runtime", "restart-kubelet", "reboot")
}
