package e2e_test

import (
	"os"
	"strings"
	"testing"

	"github.com/noderepair/noderepair/api/v1beta1"
)

func ntpRule(t *testing.T) string {
	t.Helper()
	rule, err := os.ReadFile("testdata/ntp-rule.yaml")
	must(t, err)
	return string(rule)
}

func TestAutomaticRepair(t *testing.T) {
	t.Parallel()
	for name, rules := range map[string]string{"the default rules": "", "ACK's rule": ntpRule(t)} {
		t.Run(name, func(t *testing.T) {
			box := lease(t)
			if rules != "" {
				box.applyFile(rules)
			}
			n := box.freshNode()
			n.fault("clock-unsynced", "")

			card := n.awaitHealed()
			wantText(t, "the card", card.Shown, "demo: ", "NTPProblem=True", "`restart-ntpd` (automatic", "Restarted chronyd.service.")
			n.wantRepairs("restart-ntpd")
			n.wantCommands("systemctl restart chronyd.service")

			job := n.awaitCure()
			if s := job.Status; s.Phase != v1beta1.PhaseSucceeded || s.ExitCode == nil || *s.ExitCode != 0 || s.ExecutionID == "" {
				t.Errorf("status = %+v, want Succeeded with exit code 0 and an execution", s)
			}
			wantText(t, "the thread", shown(n.thread(card)), job.Name, job.Status.ExecutionID, "Restarted chronyd.service.")
			wantText(t, "the NodeJob", box.kubectl("", "get", "nodejobs.nodes.alibabacloud.com", job.Name, "-o", "yaml"),
				"systemctl restart chronyd.service", "output: Restarted chronyd.service.")
			wantText(t, "the table", box.kubectl("", "get", "nodejobs", job.Name), n.name, "restart-ntpd", "Succeeded", "Cured")
			for _, m := range append(n.thread(card), card) {
				if len(m.Notified) > 0 {
					t.Errorf("%q woke %v, though nobody was needed", m.Shown, m.Notified)
				}
			}
		})
	}
}

func TestPausedDetectorRunsNothingUntilResumed(t *testing.T) {
	box := lease(t)
	box.applyFile(strings.Replace(ntpRule(t), "paused: false", "paused: true", 1))
	n := box.freshNode()
	n.fault("clock-unsynced", "")

	n.wantButtons(n.awaitCard("is held", "is paused"))
	n.wantUnvisited()

	box.applyFile(ntpRule(t))
	n.awaitHealed()
	n.wantRepairs("restart-ntpd")
}

func TestDiagnosedRepair(t *testing.T) {
	t.Parallel()
	for fault, evidence := range map[string][]string{
		"runtime-message-too-large":           {"The stalled PLEG is the symptom", "PLEG is not healthy"},
		"runtime-message-too-large-sandboxes": {"The stalled PLEG is the symptom", "dead sandboxes"},
		"runtime-message-too-large-early":     {"dead containers; the list fits again"},
	} {
		t.Run(fault, func(t *testing.T) {
			box := share(t)
			n := box.freshNode()
			n.fault(fault, "")

			card := n.awaitHealed()
			wantText(t, "the card", card.Shown, "Dead containers have pushed the runtime's list reply over 16 MiB", "ContainerGCFailed", "ResourceExhausted")
			wantText(t, "the card", card.Shown, evidence...)
			n.wantRepairs("prune-containers")
			n.awaitCure()
			if faults := box.Machine(n.name).Report().Faults; len(faults) > 0 {
				t.Errorf("the machine still has %v", faults)
			}
		})
	}
}

func TestOldEventDoesNotExplainANewStall(t *testing.T) {
	box := share(t)
	n := box.freshNode()
	n.fault("runtime-message-too-large-early", "")
	n.awaitHealed()

	n.fault("pleg-unhealthy", "")
	await(t, "a second card that asks", func() bool {
		cards := n.cards()
		return len(cards) == 2 && strings.Contains(cards[1].Shown, "run restart-runtime on")
	})
	n.wantRepairs("prune-containers")
}

func TestApprovedRepair(t *testing.T) {
	box := share(t)
	n := box.freshNode()
	n.fault("pleg-unhealthy", "")

	ask := n.awaitAsk("restart-runtime")
	n.awaitCall("Approve or deny", "approver", "approver2")
	ask.clickRefused("viewer", "approve", "only approvers")
	ask.clickRefused("viewer", "deny", "only approvers")
	ask.clickRefused("outsider", "approve", "another workspace")
	n.awaitAsk("restart-runtime")
	n.wantUntouched()

	ask.click("approver", "approve")
	ask.clickRefused("approver2", "approve", "no longer open")
	card := n.awaitHealed()
	ask.clickRefused("approver", "approve", "no longer open")

	wantText(t, "the card", card.Shown, "approved by <@UAPPROVER>")
	if len(card.Buttons) > 0 {
		t.Errorf("a healed card has buttons: %+v", card.Buttons)
	}
	n.wantRepairs("restart-runtime")
	n.wantCommands("systemctl restart containerd.service")
	if by := n.awaitCure().Spec.ApprovedBy; len(by) != 1 || by[0].ID != "UAPPROVER" || by[0].Name != "approver" {
		t.Errorf("approvedBy = %+v, want only approver", by)
	}
}

func TestDenyEndsIt(t *testing.T) {
	box := lease(t)
	n := box.freshNode()
	n.fault("pleg-unhealthy", "")
	ask := n.awaitAsk("restart-runtime")

	ask.click("approver2", "deny")
	n.awaitCard("Denied by <@UAPPROVER2>")
	ask.clickRefused("approver", "approve", "no longer open")

	const reason = "the vendor is looking at it"
	objections, err := box.Slack.Submit(t.Context(), "approver2", n.awaitModal("approver2", "Denied").ID, reason)
	if err != nil || len(objections) > 0 {
		t.Fatalf("giving a reason: %v, %v", objections, err)
	}
	n.awaitReply("@approver2 gave a reason: " + reason)

	// A whole story on another node gives a restarted bot the time to ask again, if it would.
	box.restartBot(nil, nil)
	other := box.freshNode()
	other.fault("clock-unsynced", "")
	other.awaitHealed()
	n.wantButtons(n.awaitCard("Denied by", reason), "heal")
	n.wantUntouched()

	n.fault("healthy", "")
	n.awaitCard(n.name + " recovered")
}

func TestLadderClimbsAndRunsOut(t *testing.T) {
	n := share(t).freshNode()
	n.ownRules(`{rules: [{detector: {type: cause, cause: pleg-unhealthy}, healers: [
  {nodeOperation: restart-runtime, approval: none}, {nodeOperation: restart-kubelet}]}]}`)
	n.fault("pleg-unhealthy", "nothing")

	n.awaitCard(n.name+" needs you", "no healer is left", "What you can do")
	if woken := n.awaitReply("needs a person").Notified; len(woken) == 0 {
		t.Error("nobody was told that the ladder ran out")
	}
	n.wantRepairs("restart-runtime", "restart-kubelet")
}

func TestFaultWithNoRuleNeedsAClick(t *testing.T) {
	box := lease(t)
	box.applyFile(ntpRule(t))
	n := box.freshNode()
	n.fault("runtime-message-too-large", "")

	ask := n.awaitAsk("prune-containers")
	wantText(t, "the card", ask.card.Shown, "No rule covers this fault")
	n.wantUntouched()
	ask.click("approver", "approve")
	n.awaitHealed()
}

func TestApprovedStepThatIsHeldCanStillBeDenied(t *testing.T) {
	box := lease(t)
	box.applyRules(`{limits: {maxDisrupted: 0}, rules: [{detector: {type: cause, cause: pleg-unhealthy}, healers: [{nodeOperation: restart-runtime}]}]}`)
	n := box.freshNode()
	n.fault("pleg-unhealthy", "")
	ask := n.awaitAsk("restart-runtime")
	ask.click("approver", "approve")

	n.wantButtons(n.awaitCard("Approved by <@UAPPROVER>", "maxDisrupted is 0"), "deny")
	ask.click("approver2", "deny")
	n.awaitCard("Denied by <@UAPPROVER2>")
	n.wantUntouched()
}
