package judge

import (
	"slices"
	"strings"
	"time"
)

// ackTimeout is how long Slack waits before it calls an ack missed.
const ackTimeout = 3 * time.Second

// wasDeleted reports whether a person had deleted the message by then.
func (r *record) wasDeleted(m *message, by time.Time) bool {
	return done(r.deletions, m.ts, span{r.whole.from, by})
}

// eachPair visits the messages of one kind that stood side by side.
func (r *record) eachPair(visit func(earlier, later *message)) {
	for i, later := range r.messages {
		for _, earlier := range r.messages[:i] {
			if earlier.kind == later.kind && earlier.thread == later.thread && earlier.nodeUID == later.nodeUID && !r.wasDeleted(earlier, later.posted()) {
				visit(earlier, later)
			}
		}
	}
}

func nothingIsPostedTwice(r *record, breach complain) {
	r.eachPair(func(earlier, later *message) {
		incident := later.faces[0].value.incident
		switch {
		case later.kind == card && earlier.faces.at(later.posted()).incident == incident:
			breach(later.node, "the incident %s has the card %s, and got another at %s", incident, earlier.ts, clock(later.posted()))
		case later.key != "" && earlier.key == later.key:
			breach(r.nodeOfThread(later.thread), "the message %s was posted as %s, and again at %s", later.key, earlier.ts, clock(later.posted()))
		}
	})
}

func (r *record) nodeOfThread(ts string) string {
	if i := slices.IndexFunc(r.messages, func(m *message) bool { return m.ts == ts }); i >= 0 {
		return r.messages[i].node
	}
	return ""
}

// spellsHaveOneCard catches a second card under a new incident's id. With its file lost, the bot may close the first and start afresh.
func spellsHaveOneCard(r *record, breach complain) {
	r.eachPair(func(earlier, later *message) {
		was, is := earlier.faces.at(later.posted()), later.faces[0].value
		if !was.open || !is.open || was.incident == is.incident {
			return
		}
		between := span{earlier.posted().Add(-stall), later.posted().Add(lag)}
		if r.remembered(between) && r.machines[later.node].always(span{earlier.posted(), later.posted()}, machineState.isSick) {
			breach(later.node, "the node stayed sick and had the open card %s, and got another at %s", earlier.ts, clock(later.posted()))
		}
	})
}

func standInsAreContent(r *record, breach complain) {
	for _, v := range r.violations {
		missedInFreeze := strings.Contains(v.text, "no ack for") && slices.ContainsFunc(r.freezes, around(v.at, ackTimeout+lag, 0).overlaps)
		// A bot cannot know how much of a rate limit its forerunners have used. Slack still refuses the call, and the other checks see what comes of that.
		if !missedInFreeze && !strings.HasSuffix(v.text, ": ratelimited") {
			breach("", "%s", v.text)
		}
	}
}

// lastingFaultsAreTold takes the message about a storm or a full disk in place of a card, if that was current meanwhile.
func lastingFaultsAreTold(r *record, breach complain) {
	for _, n := range r.nodes {
		for _, life := range n.states.stretches(r.whole, nodeState.isThere) {
			for _, spell := range r.machines[n.name].stretches(life, machineState.isSick) {
				tells := func(m *message) bool { return m.tellsOf(n, spell) && !r.wasDeleted(m, spell.from) }
				if r.attentive.lasted(spell, lasting, isTrue) && !slices.ContainsFunc(r.messages, tells) {
					breach(n.name, "the node was sick from %s to %s, and no card or storm message told of it", clock(spell.from), clock(spell.to))
				}
			}
		}
	}
}

func (m *message) tellsOf(n *node, spell span) bool {
	written := span{m.posted(), m.faces[len(m.faces)-1].at}
	if m.kind == page {
		return (strings.HasPrefix(m.key, "storm-") || strings.HasPrefix(m.key, "disk-")) && written.overlaps(spell)
	}
	return m.kind == card && m.nodeUID == n.uid && (m.faces.at(spell.from).open || written.to.After(spell.from))
}

// unknownJobsAreTold excuses news that was lost with the state file before the bot could send it.
func unknownJobsAreTold(r *record, breach complain) {
	for _, j := range r.jobs {
		at, unknown := j.states.first(jobState.isUnknown)
		if !unknown || j.spec.Operation == probe || r.wasTold(j, at) {
			continue
		}
		if lost, forgot := r.forgot(span{at, r.whole.to}); !forgot || r.attentive.lasted(span{at, lost}, lasting, isTrue) {
			breach(j.spec.NodeName, "%s was Unknown at %s, and nobody was told", j, clock(at))
		}
	}
}

// wasTold looks for the job's result in a thread, or on a card of its node. For a node that is gone, a warning beforehand will do.
func (r *record) wasTold(j *job, at time.Time) bool {
	result := j.states.at(at).Message
	tells := func(f face) bool {
		return result != "" && strings.Contains(f.shown, result) || slices.ContainsFunc(f.buttons, func(b button) bool {
			return strings.HasPrefix(b.action, "settle-") && strings.HasSuffix(b.value, "/"+j.name)
		})
	}
	return slices.ContainsFunc(r.messages, func(m *message) bool {
		return m.kind == reply && (m.key == "finished/"+j.name || m.key == "abandoned/"+j.name) || m.nodeUID == j.spec.NodeUID && m.faces.ever(span{at, r.whole.to}, tells)
	})
}

var askActions = []string{approve, "approve-window", deny, "ask-again", "keep-waiting", "settle-ran", "settle-not-run"}

func cardsAreClosed(r *record, breach complain) {
	for _, m := range r.messages {
		switch now := m.faces.last(); {
		case r.wasDeleted(m, r.whole.to):
		case now.open:
			headline, _, _ := strings.Cut(now.shown, "\n")
			breach(m.node, "the card %s is still open: %s", m.ts, headline)
		case slices.ContainsFunc(now.buttons, func(b button) bool { return slices.Contains(askActions, b.action) }):
			breach(m.node, "the message %s is closed and still has the buttons of an ask", m.ts)
		}
	}
}

func jobsAreClosed(r *record, breach complain) {
	for _, j := range r.jobs {
		if now := j.states.last(); now.exists && (!now.Phase.Finished() || now.Outcome == "") {
			breach(j.spec.NodeName, "%s is still open, in the phase %q: %s", j, now.Phase, now.Message)
		}
	}
}
