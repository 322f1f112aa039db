package judge

import (
	"slices"
	"time"
)

// Click is a press of a button.
type Click struct {
	// User is a name of the sandbox's, such as approver. TS is that of the message.
	User, TS, ActionID, Value string
	// Sent is read just before the click is made.
	Sent time.Time
	// Acknowledged is set if Slack got the bot's ack. A click without one may still have counted.
	Acknowledged bool
}

// people is what the witness is told, because it cannot see it.
type people struct {
	clicks     []click
	refusals   []deed // by the user who was shown one
	cordons    []deed // by node
	uncordons  []deed
	deletions  []deed // by the message's ts
	freezes    []span
	statesLost []time.Time
	homes      map[string]string // the node of each identity
}

// click reached the bot, if at all, between Sent and returned.
type click struct {
	Click
	returned time.Time
}

func (c click) isByApprover() bool { return c.User == "approver" || c.User == "approver2" }

type deed struct {
	subject string
	at      time.Time
}

func done(deeds []deed, subject string, s span) bool {
	return slices.ContainsFunc(deeds, func(d deed) bool { return d.subject == subject && s.holds(d.at) })
}

// heard reports whether the bot took an approver's click, and did not answer it with a refusal.
func (p *people) heard(c click) bool {
	return c.isByApprover() && c.Acknowledged && !done(p.refusals, c.User, span{c.Sent, c.returned.Add(stall)})
}

func (w *Witness) note(change func(told *people, now time.Time)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	change(&w.told, time.Now())
}

// Clicked must be told of every click, whatever came of it, as soon as Slack's Click has returned.
func (w *Witness) Clicked(made Click) {
	w.note(func(p *people, now time.Time) { p.clicks = append(p.clicks, click{made, now}) })
}

// CordonedByHand must be called just before a person's cordon. If the node is cordoned already, that changes nothing.
func (w *Witness) CordonedByHand(node string) {
	w.note(func(p *people, now time.Time) { p.cordons = append(p.cordons, deed{node, now}) })
}

// UncordonedByHand must be called just before a person's uncordon.
func (w *Witness) UncordonedByHand(node string) {
	w.note(func(p *people, now time.Time) { p.uncordons = append(p.uncordons, deed{node, now}) })
}

// CardDeleted must be called just before a person deletes a message.
func (w *Witness) CardDeleted(ts string) {
	w.note(func(p *people, now time.Time) { p.deletions = append(p.deletions, deed{ts, now}) })
}

// Frozen must be called just before a bot is frozen, and thawed once it has been thawed or killed.
// It excuses the acks that were missed meanwhile.
func (w *Witness) Frozen() (thawed func()) {
	var index int
	w.note(func(p *people, now time.Time) {
		index, p.freezes = len(p.freezes), append(p.freezes, span{now, now.AddDate(1, 0, 0)})
	})
	return func() { w.note(func(p *people, now time.Time) { p.freezes[index].to = now }) }
}

// StateLost must be called just before a bot starts on a state file that was wiped, damaged or
// put back to an older one, and just before a restore.
func (w *Witness) StateLost() {
	w.note(func(p *people, now time.Time) { p.statesLost = append(p.statesLost, now) })
}

// RunsOn must be told, at any time before the verdict, the --node-name of each identity that holds the Lease.
func (w *Witness) RunsOn(identity, node string) {
	w.note(func(p *people, _ time.Time) { p.homes[identity] = node })
}
