package e2e_test

import (
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/test/internal/fakeoos"
	"github.com/noderepair/noderepair/test/internal/fakeslack"
	"github.com/noderepair/noderepair/test/internal/sandbox"
)

// A killPoint arranges for kill to be called while the bot waits for one particular answer.
type killPoint func(n *node, kill func())

// afterSlackStores strikes when Slack has a message and the bot does not know it yet.
func afterSlackStores(part string) killPoint {
	return func(n *node, kill func()) {
		n.t.Cleanup(func() { n.box.Slack.OnStored(nil) })
		n.box.Slack.OnStored(func(m fakeslack.Message) {
			cards := n.cards()
			if len(cards) > 0 && (m.TS == cards[0].TS || m.ThreadTS == cards[0].TS) && strings.Contains(m.Shown, part) {
				kill()
			}
		})
	}
}

// atOOS strikes at the nth such request that is not the start of evidence, and drops it.
func atOOS(action string, stage fakeoos.Stage, nth int32) killPoint {
	return func(n *node, kill func()) {
		n.t.Cleanup(func() { n.box.OOS.SetHook(nil) })
		var seen atomic.Int32
		n.box.OOS.SetHook(func(call fakeoos.Call) bool {
			if call.Action != action || call.Stage != stage || call.Operation == readOnly || seen.Add(1) != nth {
				return false
			}
			kill()
			return true
		})
	}
}

// arm returns a function that waits for the kill and starts the bot again.
func (n *node) arm(point killPoint, wipe bool) (revive func()) {
	var killed atomic.Bool
	point(n, sync.OnceFunc(func() {
		n.box.KillBot()
		killed.Store(true)
	}))
	return func() {
		n.t.Helper()
		await(n.t, "the bot to reach the point", killed.Load)
		if wipe {
			must(n.t, n.box.WipeBot())
		}
		must(n.t, n.box.StartBot(n.t.Context()))
	}
}

func TestKilledInAnAutomaticRepair(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct {
		name, fault, operation string
		point                  killPoint
		wipe                   bool
	}{
		{"before the step is marked", "clock-unsynced", "restart-ntpd", atOOS(fakeoos.ListExecutions, fakeoos.Received, 1), false},
		{"when OOS has accepted", "clock-unsynced", "restart-ntpd", atOOS(fakeoos.StartExecution, fakeoos.Accepted, 1), false},
		{"when OOS has accepted, with the state lost", "runtime-message-too-large", "prune-containers", atOOS(fakeoos.StartExecution, fakeoos.Accepted, 1), true},
		{"while following the execution", "runtime-message-too-large-early", "prune-containers", atOOS(fakeoos.ListExecutions, fakeoos.Received, 2), false},
		{"when the result is posted", "runtime-message-too-large", "prune-containers", afterSlackStores("prune-containers finished with exit code 0"), false},
		{"when the result is posted, with the state lost", "clock-unsynced", "restart-ntpd", afterSlackStores("exit code 0"), true},
		{"when the card turns healed", "clock-unsynced", "restart-ntpd", afterSlackStores(" healed"), false},
	} {
		t.Run(tc.name, func(t *testing.T) {
			box := lease(t)
			n := box.freshNode()
			revive := n.arm(tc.point, tc.wipe)
			n.fault(tc.fault, "")
			revive()

			n.awaitHealed()
			n.wantRepairs(tc.operation)
			n.awaitCure()
		})
	}
}

func TestKilledWhileAsking(t *testing.T) {
	t.Parallel()
	for name, point := range map[string]killPoint{
		"when the card is posted": afterSlackStores("run restart-runtime"),
		"when the ask is posted":  afterSlackStores("Approve or deny"),
	} {
		t.Run(name, func(t *testing.T) {
			box := lease(t)
			n := box.freshNode()
			revive := n.arm(point, false)
			n.fault("pleg-unhealthy", "")
			revive()

			ask := n.awaitAsk("restart-runtime")
			n.wantUntouched()
			ask.click("approver", "approve")
			card := n.awaitHealed()
			n.wantRepairs("restart-runtime")
			if asks := strings.Count(shown(n.thread(card)), "Approve or deny"); asks > 1 {
				t.Errorf("the approvers were asked %d times", asks)
			}
		})
	}
}

func TestKilledAfterAnApproval(t *testing.T) {
	box := lease(t)
	n := box.freshNode()
	n.fault("pleg-unhealthy", "")
	ask := n.awaitAsk("restart-runtime")

	// With OOS away the kill cannot fall between the mark and the call, which has a test of its own.
	must(t, box.SetOutage(sandbox.ServiceOOS, true))
	ask.click("approver", "approve")
	box.KillBot()
	must(t, box.SetOutage(sandbox.ServiceOOS, false))
	must(t, box.StartBot(t.Context()))

	wantText(t, "the card", n.awaitHealed().Shown, "approved by <@UAPPROVER>")
	n.wantRepairs("restart-runtime")
}

func TestLostStateAsksAgainOnTheSameCard(t *testing.T) {
	box := lease(t)
	n := box.freshNode()
	n.fault("pleg-unhealthy", "")
	old := n.awaitAsk("restart-runtime")

	box.KillBot()
	must(t, box.WipeBot())
	must(t, box.StartBot(t.Context()))
	await(t, "a new ask", func() bool { return n.awaitAsk("restart-runtime").value != old.value })
	old.clickRefused("approver", "approve", "no longer open")
	n.wantUntouched()

	n.awaitAsk("restart-runtime").click("approver", "approve")
	n.awaitHealed()
	n.wantRepairs("restart-runtime")
}

func TestKilledJustBeforeTheCallToOOS(t *testing.T) {
	box := lease(t)
	n := box.freshNode()
	revive := n.arm(atOOS(fakeoos.StartExecution, fakeoos.Received, 1), false)
	n.fault("clock-unsynced", "")
	revive()

	n.awaitCard(n.name+" needs you", "not known whether restart-ntpd ran")
	if woken := n.awaitReply("needs a person").Notified; len(woken) == 0 {
		t.Error("nobody was told of the unknown result")
	}
	if jobs := n.jobs(); len(jobs) != 1 || jobs[0].Status.Phase != v1beta1.PhaseUnknown {
		t.Errorf("jobs = %+v, want one that is Unknown", jobs)
	}
	n.wantRepairs()

	n.press("approver", "settle-not-run")
	n.awaitAsk("restart-ntpd").click("approver", "approve")
	n.awaitHealed()
	n.wantRepairs("restart-ntpd")
}

func TestSlackOutageHoldsUpNoLowRiskRepair(t *testing.T) {
	box := lease(t)
	n := box.freshNode()
	must(t, box.SetOutage(sandbox.ServiceSlack, true))
	t.Cleanup(func() { must(t, box.SetOutage(sandbox.ServiceSlack, false)) })
	must(t, box.RestartBot(t.Context(), nil, nil))
	n.fault("clock-unsynced", "")
	n.awaitCure()

	box.Slack.LoseNextPostReply()
	must(t, box.SetOutage(sandbox.ServiceSlack, false))
	n.awaitHealed()
	await(t, "the socket to come back", box.Slack.Connected)
}

func TestArchivedChannelStopsNoStartAndNoLowRiskRepair(t *testing.T) {
	box := lease(t)
	box.Slack.SetArchived(fakeslack.Channel, true)
	t.Cleanup(func() { box.Slack.SetArchived(fakeslack.Channel, false) })
	r := box.replica("new")
	r.awaitLog("is archived. Unarchive it", 1)
	n := box.freshNode()
	n.fault("clock-unsynced", "")
	n.awaitCure()
	box.Slack.SetArchived(fakeslack.Channel, false)
	n.awaitHealed()
}

func TestOOSOutageIsANamedWait(t *testing.T) {
	box := lease(t)
	n := box.freshNode()
	must(t, box.SetOutage(sandbox.ServiceOOS, true))
	t.Cleanup(func() { must(t, box.SetOutage(sandbox.ServiceOOS, false)) })
	n.fault("clock-unsynced", "")
	n.awaitCard("restart-ntpd has not started", "keeps trying until")

	must(t, box.SetOutage(sandbox.ServiceOOS, false))
	n.awaitHealed()
	n.wantRepairs("restart-ntpd")
}

func TestLostStateLeavesNoDeadAskOnShow(t *testing.T) {
	box := lease(t)
	n := box.freshNode()
	n.fault("pleg-unhealthy", "")
	n.awaitAsk("restart-runtime")

	box.KillBot()
	must(t, box.WipeBot())
	n.fault("healthy", "")
	must(t, box.StartBot(t.Context()))
	if card := n.awaitCard("incident was lost"); len(card.Buttons) > 0 {
		t.Errorf("buttons = %+v", card.Buttons)
	}
}
