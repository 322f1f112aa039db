package e2e_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/test/internal/fakeslack"
)

// restartsRuntime is the body of a rule that asks at once, and is quick to carry out.
const restartsRuntime = "detector: {type: cause, cause: pleg-unhealthy}, healers: [{nodeOperation: restart-runtime}]"

func TestGroupMembersApproveOnlyWhileTheyAreMembers(t *testing.T) {
	box := lease(t)
	allowDisrupted := func(nodes int) {
		box.applyRules(fmt.Sprintf(`{limits: {maxDisrupted: %d}, rules: [{%s},
  {detector: {type: cause, cause: clock-unsynced}, healers: [{nodeOperation: restart-ntpd}]}]}`, nodes, restartsRuntime))
	}
	allowDisrupted(0)
	flags := []string{"--approvers=" + fakeslack.OnCall}
	box.restartBot(flags, nil)
	t.Cleanup(func() {
		box.Slack.Fail("usergroups.users.list", "")
		box.Slack.SetGroup(fakeslack.OnCall, "approver2", "oncall", "robot", "leaver")
	})
	box.Slack.Fail("usergroups.users.list", "internal_error")
	n := box.freshNode()
	n.fault("pleg-unhealthy", "")
	ask := n.awaitAsk("restart-runtime")
	n.awaitCall("Approve or deny", "approver2", "oncall")
	ask.clickRefused("oncall", "approve", "could not be checked")

	// A new bot does not remember the failure.
	box.Slack.Fail("usergroups.users.list", "")
	must(t, box.RestartBot(t.Context(), flags, nil))
	ask.clickRefused("robot", "approve", "a bot cannot")
	ask.clickRefused("leaver", "approve", "deactivated")
	ask.clickRefused("approver", "approve", "only approvers")
	ask.click("oncall", "approve")
	n.awaitCard("Approved by <@UONCALL>", "maxDisrupted is 0")

	// A whole story on another node outlasts the moment for which a dispatch trusts Slack's last answer.
	box.Slack.SetGroup(fakeslack.OnCall, "approver2")
	other := box.freshNode()
	other.fault("clock-unsynced", "")
	other.awaitHealed()
	allowDisrupted(1)
	n.awaitCall("by @oncall no longer counts", "approver2")
	n.wantUntouched()

	n.awaitAsk("restart-runtime").click("approver2", "approve")
	n.awaitHealed()
	if by := n.awaitCure().Spec.ApprovedBy; len(by) != 1 || by[0].ID != "UAPPROVER2" {
		t.Errorf("approvedBy = %+v, want only approver2", by)
	}
}

func TestRuleWithItsOwnApproversNeedsTwoOfThem(t *testing.T) {
	n := share(t).freshNode()
	n.ownRules(`{rules: [{allowedApprovers: [UONCALL, UVIEWER], detector: {type: cause, cause: pleg-unhealthy},
  healers: [{nodeOperation: restart-runtime, approvers: 2}]}]}`)
	n.fault("pleg-unhealthy", "")
	ask := n.awaitAsk("restart-runtime")
	n.awaitCall("Approve or deny", "oncall", "viewer")
	ask.clickRefused("approver", "approve", "<@UONCALL>")

	ask.click("oncall", "approve")
	ask.clickRefused("oncall", "approve", "already approved")
	n.awaitCard("Approved by <@UONCALL>", "Needs 2 approvals")
	n.wantUntouched()

	ask.click("viewer", "approve")
	wantText(t, "the card", n.awaitHealed().Shown, "<@UONCALL>", "<@UVIEWER>")
	n.wantRepairs("restart-runtime")
}

func TestAskExpiresAfterAReminder(t *testing.T) {
	box := lease(t)
	box.restartBot([]string{"--ask-timeout=8s"}, nil)
	n := box.freshNode()
	n.fault("pleg-unhealthy", "")
	ask := n.awaitAsk("restart-runtime")
	n.awaitCall("Reminder", "approver", "approver2")
	n.awaitCall("expired, and nothing was run", "approver", "approver2")
	ask.clickRefused("approver", "approve", "has expired")
	n.wantUntouched()

	n.press("approver", "ask-again")
	if n.awaitAsk("restart-runtime").value == ask.value {
		t.Error("the new ask has the value of the old")
	}
}

func TestTakeAndSnoozeAreKeptOnTheNode(t *testing.T) {
	n := share(t).freshNode()
	n.fault("pleg-unhealthy", "")
	ask := n.awaitAsk("restart-runtime")
	n.awaitButton("take").clickRefused("viewer", "take", "only approvers")

	n.press("approver", "take")
	t.Logf("taken:\n%s", n.awaitCard(n.name+" is with @approver").Shown)
	wantText(t, "the annotation", n.object().Annotations[v1beta1.AnnotationTakenBy], "approver")
	ask.clickRefused("approver2", "approve", "no longer open")
	n.press("approver", "hand-back")
	ask = n.awaitAsk("restart-runtime")

	n.press("approver2", "snooze")
	t.Logf("snoozed:\n%s", n.awaitCard("Snoozed by @approver2").Shown)
	if _, err := time.Parse(time.RFC3339, n.object().Annotations[v1beta1.AnnotationSnoozedUntil]); err != nil {
		t.Errorf("the end of the snooze: %v", err)
	}
	ask.clickRefused("approver", "approve", "no longer open")
	n.press("approver2", "unsnooze")
	n.awaitAsk("restart-runtime")
	n.awaitGivenBack()
	n.wantUntouched()
}

func TestApprovalForTheNextWindowRunsNothingBeforeIt(t *testing.T) {
	n := share(t).freshNode()
	n.ownRules(fmt.Sprintf(`{maintenanceWindows: [{schedule: "0 %d * * *", duration: 1h}], rules: [{%s}]}`, (time.Now().UTC().Hour()+6)%24, restartsRuntime))
	n.fault("pleg-unhealthy", "")
	ask := n.awaitButton("approve-window", "The next window opens")
	ask.click("approver", "approve-window")

	scheduled := n.awaitCard("Approved for the next window by <@UAPPROVER>", "waits for the maintenance window")
	t.Logf("scheduled:\n%s", scheduled.Shown)
	n.wantButtons(scheduled, "deny", "ask-again")
	n.awaitReply("for the window that opens")
	ask.clickRefused("approver2", "approve", "no longer open")
	n.wantUntouched()
}
