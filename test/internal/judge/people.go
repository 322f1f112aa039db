package judge

import "time"

// Click is a press of a button.
type Click struct {
	// User is a name of the sandbox's, such as approver. TS is that of the message.
	User, TS, ActionID, Value string
	// Sent is read just before the click is made.
	Sent time.Time
	// Acknowledged is set if Slack got the bot's ack. A click without one may still have counted.
	Acknowledged bool
}

// Clicked must be told of every click, whatever came of it, as soon as Slack's Click has returned.
func (w *Witness) Clicked(click Click) {}

// CordonedByHand must be called just before a person's cordon. If the node is cordoned already, that changes nothing.
func (w *Witness) CordonedByHand(node string) {}

// UncordonedByHand must be called just before a person's uncordon.
func (w *Witness) UncordonedByHand(node string) {}

// CardDeleted must be called just before a person deletes a message.
func (w *Witness) CardDeleted(ts string) {}

// Frozen must be called just before a bot is frozen, and thawed once it has been thawed or killed.
// It excuses the acks that were missed meanwhile.
func (w *Witness) Frozen() (thawed func()) { return func() {} }

// StateLost must be called just before a bot starts on a state file that was wiped, damaged or
// put back to an older one, and just before a restore.
func (w *Witness) StateLost() {}

// RunsOn must be told, at any time before the verdict, the --node-name of each identity that holds the Lease.
func (w *Witness) RunsOn(identity, node string) {}
