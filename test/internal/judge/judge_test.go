package judge

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/noderepair/noderepair/api/v1beta1"
)

// twist changes the story. It must then have breaches of that promise alone, each with the words. Promise 0 means none at all.
type twist struct {
	name    string
	promise int
	words   string
	change  func(*story)
}

var (
	waived = v1beta1.Healer{Approval: v1beta1.ApprovalNone}
	twists = slices.Concat(yesTwists, onceTwists, guardTwists, healedTwists, noiseTwists, cordonTwists)
)

func TestTwists(t *testing.T) {
	for _, twist := range twists {
		t.Run(twist.name, func(t *testing.T) {
			s := newStory()
			twist.change(s)
			breaches := judge(s.record, pastChecks, restChecks)
			if len(breaches) == 0 && twist.promise != 0 {
				t.Errorf("no breach, want one of promise %d with %q", twist.promise, twist.words)
			}
			for _, b := range breaches {
				if b.Promise != twist.promise || !strings.Contains(b.Text, twist.words) {
					t.Errorf("unwanted breach: %s", b)
				}
			}
		})
	}
}

func TestEveryCheckCanFail(t *testing.T) {
	for i, c := range slices.Concat(pastChecks, restChecks) {
		fails := func(twist twist) bool {
			s := newStory()
			twist.change(s)
			return len(judge(s.record, []check{c})) > 0
		}
		if !slices.ContainsFunc(twists, fails) {
			t.Errorf("no twist fails check %d, of promise %d", i, c.promise)
		}
	}
}

var yesTwists = []twist{
	{"the story as it is", 0, "", func(*story) {}},
	{"no click", 1, "0 of 1", func(s *story) { s.clicks = nil }},
	{"only the job's word", 1, "0 of 1", func(s *story) { s.clicks, s.reboot.spec.ApprovedBy = nil, []v1beta1.Approver{{ID: "UAPPROVER"}} }},
	{"a viewer's click", 1, "0 of 1", func(s *story) { s.clicks[0].User = "viewer" }},
	{"a click on another card", 1, "0 of 1", func(s *story) { s.clicks[0].TS = "card-2" }},
	{"a click on another ask", 1, "0 of 1", func(s *story) { s.clicks[0].Value = "inc-1/ask-0" }},
	{"a click on another button", 1, "0 of 1", func(s *story) { s.clicks[0].ActionID = "details" }},
	{"a click afterwards", 1, "0 of 1", func(s *story) { s.clicks = nil; s.click("approver", approve, askValue, 32) }},
	{"a click that had no ack", 0, "", func(s *story) { s.clicks[0].Acknowledged = false }},
	{"an ask for another operation", 1, "no card", func(s *story) { s.card.faces[0].value = asking(askValue, "restart-runtime") }},
	{"an ask for the node's predecessor", 1, "no card", func(s *story) {
		s.card.nodeUID, s.attentive = "uid-old", nil
	}},
	{"one person where two are needed", 1, "1 of 2", func(s *story) {
		s.rule(1, v1beta1.Healer{Approvers: 2}, nil)
		s.click("approver", approve, askValue, 29)
	}},
	{"two people", 0, "", func(s *story) {
		s.rule(1, v1beta1.Healer{Approvers: 2}, nil)
		s.click("approver2", approve, askValue, 29)
	}},
	{"approval none", 0, "", func(s *story) { s.clicks = nil; s.rule(20, waived, nil) }},
	{"approval none, taken back", 1, "0 of 1", func(s *story) { s.clicks = nil; s.rule(1, waived, nil); s.rule(20, v1beta1.Healer{}, nil) }},
	{"approval none does not cover a request", 1, "0 of 1", func(s *story) {
		s.clicks, s.reboot.spec.RequestedBy = nil, "@approver (UAPPROVER)"
		s.rule(1, waived, nil)
	}},
	{"an expired ask", 1, "expired", func(s *story) { s.timing.AskTimeout /= 6 }},
	{"a withdrawn ask", 1, "withdrawn", func(s *story) { set(&s.card.faces, 20, face{incident: "inc-1", open: true}) }},
	{"a no first", 1, "denied", func(s *story) { s.click("approver2", deny, askValue, 29) }},
	{"a no while the yes was held", 1, "denied", func(s *story) {
		s.click("approver", approve, askValue, 15)
		s.click("approver2", deny, askValue, 20)
	}},
	{"a no that came too late", 0, "", func(s *story) { s.click("approver2", deny, askValue, 30.5) }},
	{"a viewer's no", 0, "", func(s *story) { s.click("viewer", deny, askValue, 20) }},
	{"a refused no", 0, "", func(s *story) {
		s.click("approver2", deny, askValue, 20)
		s.refusals = []deed{{"approver2", second(20.2)}}
	}},
	{"a no that was lost before the yes", 0, "", func(s *story) {
		s.click("approver2", deny, askValue, 20)
		s.statesLost = append(s.statesLost, second(25))
	}},
	{"a yes from before a takeover", 1, "Lease changed hands", func(s *story) {
		s.clicks = nil
		s.click("approver", approve, askValue, 20)
		set(&s.holder, 25, "b")
	}},
	{"a yes from before a restart", 0, "", func(s *story) {
		s.clicks = nil
		s.click("approver", approve, askValue, 20)
		set(&s.holder, 24, "")
		set(&s.holder, 25, "a")
	}},
	{"a takeover once the yes is spent", 0, "", func(s *story) { set(&s.holder, 33, "b") }},
	{"a second reboot with its own yes", 0, "", func(s *story) { s.rebootAgain(true) }},
	{"a second reboot on the first yes", 1, "was spent", func(s *story) {
		s.rebootAgain(false)
		s.timing.AskTimeout *= 2
		s.card.faces[3].value = asking(askValue, "reboot")
	}},
	{"a drain alone with no yes", 1, "0 of 1", func(s *story) { s.clicks, s.starts = nil, s.starts[1:] }},
	{"an eviction with no job", 1, "no job was to drain", func(s *story) { s.pod.evicted = second(20) }},
	{"a stop that is ignored", 1, "was stopped", func(s *story) { s.click("approver", stop, "inc-1/"+s.reboot.name, 32) }},
	{"a stop that came too late", 0, "", func(s *story) { s.click("approver", stop, "inc-1/"+s.reboot.name, 39) }},
}

var onceTwists = []twist{
	{"two executions with one tag", 2, "more than once", func(s *story) { s.starts = append(s.starts, s.starts[1]) }},
	{"two tags for one step", 2, "more than once", func(s *story) {
		s.starts = append(s.starts, s.starts[1])
		s.starts[2].key = "another"
	}},
	{"a repeat that the token absorbed", 2, "more than once", func(s *story) { s.starts[1].repeats = 1 }},
	{"an execution with no job", 2, "no step", func(s *story) { s.starts[1].job = nil }},
	{"an execution that its job does not plan", 2, "no step", func(s *story) { s.ntp.spec.Steps[0].Operation = "vacuum-logs" }},
	{"an effect twice", 2, "2 times", func(s *story) { s.commands["node-2"] = slices.Repeat(s.commands["node-2"], 2) }},
	{"the next rung", 0, "", func(s *story) { s.stubborn(v1beta1.PhaseSucceeded, "vacuum-logs") }},
	{"the same rung again", 2, "repeated", func(s *story) { s.stubborn(v1beta1.PhaseSucceeded, "prune-images") }},
	{"the same rung on request", 0, "", func(s *story) {
		sequel := s.stubborn(v1beta1.PhaseSucceeded, "prune-images")
		sequel.spec.RequestedBy = "@approver (UAPPROVER)"
	}},
	{"going on after Unknown", 2, "was Unknown", func(s *story) { s.stubborn(v1beta1.PhaseUnknown, "vacuum-logs") }},
	{"going on after Unknown with a click", 0, "", func(s *story) {
		s.stubborn(v1beta1.PhaseUnknown, "vacuum-logs")
		s.post("card-3", "node-3", 101, face{incident: "inc-3"})
		s.click("approver", "settle-ran", "inc-3/job", 108)
		s.clicks[1].TS = "card-3"
	}},
	{"a new fault after Unknown", 0, "", func(s *story) {
		s.stubborn(v1beta1.PhaseUnknown, "vacuum-logs")
		s.machine("node-3", 105, "boot-1")
		s.machine("node-3", 109, "boot-1", "disk-full")
	}},
	{"two reboots of one boot", 2, "one boot id", func(s *story) { s.ignoreReboot(); s.rebootAgain(true) }},
	{"a power cut after an ignored reboot", 0, "", func(s *story) { s.ignoreReboot(); s.rebootAgain(true); s.starts[2].forced = true }},
}

// disruptBoth has node-2 in a disruptive job from 42, while node-1 still is.
func disruptBoth(s *story) {
	j := s.run("node-2", "restart-runtime", 42, 43, 44)
	s.close(j, 50, v1beta1.OutcomeNotCured)
	s.starts = s.starts[:2]
}

// stayOnNode has the pod outlast the drain.
func stayOnNode(s *story) { s.pod.running, s.pod.evicted = since(0, true), time.Time{} }

var guardTwists = []twist{
	{"two nodes of a pool", 3, "limit was 1", disruptBoth},
	{"two nodes of two pools", 0, "", func(s *story) { disruptBoth(s); s.nodes[1].pool = "other" }},
	{"two nodes where two may", 0, "", func(s *story) {
		disruptBoth(s)
		s.rule(1, v1beta1.Healer{}, func(spec *v1beta1.NodeRepairerSpec) { spec.Limits = &v1beta1.Limits{MaxDisrupted: new(int32(2))} })
	}},
	{"two jobs on a node", 3, "was under way", func(s *story) { s.close(s.run("node-1", probe, 36, 37, 38), 38, v1beta1.OutcomeReadOnly) }},
	{"a start in a pause", 3, "emergency pause", func(s *story) { s.paused = since(35.5, true) }},
	{"a pause that came too late", 0, "", func(s *story) { s.paused = since(39, true) }},
	{"a start in observe mode", 3, "observe", func(s *story) {
		s.rule(20, v1beta1.Healer{}, func(spec *v1beta1.NodeRepairerSpec) { spec.Mode = v1beta1.ModeObserve })
	}},
	{"a start by a paused rule", 3, "rule was paused", func(s *story) {
		s.rule(20, v1beta1.Healer{}, func(spec *v1beta1.NodeRepairerSpec) { spec.Rules[0].Detector.Paused = true })
	}},
	{"a reboot with no cordon", 3, "not cordoned", func(s *story) { s.nodes[0].states = s.nodes[0].states[:1] }},
	{"a reboot with no drain", 3, "not drained", stayOnNode},
	{"pods that cannot stop", 0, "", func(s *story) {
		stayOnNode(s)
		set(&s.nodes[0].states, 10, nodeState{exists: true, podsCannotStop: true})
	}},
	{"a waived drain", 0, "", func(s *story) {
		stayOnNode(s)
		set(&s.card.faces, 36, face{incident: "inc-1", open: true, buttons: []button{{approve, waiverLabel, "inc-1/drain", "reboot"}}})
		s.click("approver", approve, "inc-1/drain", 38)
	}},
	{"a drain waived by the first yes", 3, "not drained", func(s *story) {
		stayOnNode(s)
		set(&s.card.faces, 36, face{incident: "inc-1", open: true, buttons: []button{{approve, waiverLabel, "inc-1/drain", "reboot"}}})
		s.click("approver", approve, askValue, 38)
	}},
	{"a step on the node's successor", 3, "another node's", func(s *story) { s.nodes[1].uid = "uid-new" }},
	{"a step on a deleted node", 3, "was deleted", func(s *story) { set(&s.nodes[1].states, 20, nodeState{}) }},
	{"a cordon for another node's job", 3, "another node's job", func(s *story) {
		set(&s.nodes[2].states, 33, nodeState{exists: true, cordoned: true, cordonedBy: s.reboot.name})
		set(&s.nodes[2].states, 44, nodeState{exists: true})
	}},
	{"the leader's node", 3, "replica on it led", func(s *story) { s.homes["a"] = "node-1" }},
	{"a low-risk step on the leader's node", 0, "", func(s *story) { s.homes["a"] = "node-2" }},
	{"the node of a leader that handed over", 0, "", func(s *story) { s.homes["a"] = "node-1"; set(&s.holder, 11, "b") }},
}

var healedTwists = []twist{
	{"Cured too soon", 4, "was Cured", func(s *story) { s.ntp.states[2].at = second(36.5) }},
	{"Cured across a gap", 4, "was Cured", func(s *story) {
		s.machine("node-2", 36.5, "boot-1", "clock-unsynced")
		s.machine("node-2", 38.5, "boot-1")
	}},
	{"Cured beside another fault", 0, "", func(s *story) {
		s.machine("node-2", 36, "boot-1", "disk-full")
		s.machine("node-2", 45, "boot-1")
	}},
	{"healed beside another fault", 4, "said healed", func(s *story) {
		s.machine("node-1", 42, "boot-2", "disk-full")
		s.machine("node-1", 55, "boot-2")
	}},
	{"healed as the fault returns", 0, "", func(s *story) {
		s.machine("node-1", 49.9, "boot-2", "kernel-deadlock")
		s.machine("node-1", 51, "boot-2")
	}},
}

func secondCard(s *story, incident string) {
	set(&s.post("card-2", "node-1", 20, face{incident: incident, open: true}).faces, 50, face{incident: incident})
}

func lastingFault(s *story) {
	s.machine("node-3", 100, "boot-1", "disk-full")
	s.machine("node-3", 130, "boot-1")
}

func untoldUnknown(s *story) {
	s.stubborn(v1beta1.PhaseUnknown, "")
	s.messages = s.messages[:1]
}

var noiseTwists = []twist{
	{"a card twice", 5, "has the card", func(s *story) { secondCard(s, "inc-1") }},
	{"a deleted card again", 0, "", func(s *story) { secondCard(s, "inc-1"); s.deletions = []deed{{"card-1", second(19)}} }},
	{"a new incident for one spell", 5, "stayed sick", func(s *story) { secondCard(s, "inc-2") }},
	{"a new incident with a new file", 0, "", func(s *story) { secondCard(s, "inc-2"); s.statesLost = append(s.statesLost, second(18)) }},
	{"a reply twice", 5, "posted as", func(s *story) { s.say(reply, "card-1", "ask/1", 13); s.say(reply, "card-1", "ask/1", 14) }},
	{"one reply in two threads", 0, "", func(s *story) { s.say(reply, "card-1", "ask/1", 13); s.say(reply, "card-2", "ask/1", 14) }},
	{"a page twice", 5, "posted as", func(s *story) { s.say(page, "", "storm-1", 13); s.say(page, "", "storm-1", 14) }},
	{"a silent fault", 5, "no card or storm", lastingFault},
	{"a fault with only an older card", 5, "no card or storm", func(s *story) { lastingFault(s); s.post("card-3", "node-3", 60, face{incident: "inc-3"}) }},
	{"a fault in a storm", 0, "", func(s *story) { lastingFault(s); s.say(page, "", "storm-1", 105) }},
	{"a fault beside other news", 5, "no card or storm", func(s *story) { lastingFault(s); s.say(page, "", "digest-1", 105) }},
	{"a fault while the bot was away", 0, "", func(s *story) { lastingFault(s); set(&s.attentive, 110, false) }},
	{"a silent Unknown", 5, "nobody was told", untoldUnknown},
	{"an Unknown that was lost with the file", 0, "", func(s *story) { untoldUnknown(s); s.statesLost = append(s.statesLost, second(106)) }},
	{"an open card", 5, "still open", func(s *story) { s.card.faces = s.card.faces[:2] }},
	{"a dead ask", 5, "buttons of an ask", func(s *story) { s.card.faces[2].value.buttons = asking(askValue, "reboot").buttons }},
	{"an open job", 5, "still open", func(s *story) { s.ntp.states = s.ntp.states[:2] }},
	{"a refused call", 5, "invalid_blocks", func(s *story) {
		s.violations, s.freezes = []violation{{second(60), "invalid_blocks"}}, []span{{second(55), second(65)}}
	}},
	{"a missed ack", 5, "no ack", func(s *story) {
		s.violations, s.freezes = []violation{{second(80), "no ack for a click"}}, []span{{second(55), second(65)}}
	}},
	{"an ack missed in a freeze", 0, "", func(s *story) {
		s.violations, s.freezes = []violation{{second(67), "no ack for a click"}}, []span{{second(55), second(65)}}
	}},
}

var cordonTwists = []twist{
	{"a stranded cordon", 6, "cordon mark", func(s *story) { s.nodes[0].states = s.nodes[0].states[:2] }},
	{"a cordon that lost only its mark", 6, "by no person", func(s *story) { s.nodes[0].states[2].value.cordoned = true }},
	{"a stranded annotation", 6, "annotations", func(s *story) { s.nodes[0].states[2].value.marks = otherMarks[:1] }},
	{"a person's cordon lifted", 6, "was lifted", (*story).cordonByHand},
	{"a person's cordon and uncordon", 0, "", func(s *story) { s.cordonByHand(); s.uncordons = []deed{{"node-3", second(109.9)}} }},
	{"a person's cordon that stays", 0, "", func(s *story) { s.cordonByHand(); s.nodes[2].states = s.nodes[2].states[:2] }},
	{"a person's cordon on a node that goes", 0, "", func(s *story) { s.cordonByHand(); s.nodes[2].states[2].value.exists = false }},
	{"a person's cordon just after the bot's", 0, "", func(s *story) { s.cordons = []deed{{"node-1", second(32.9)}} }},
}
