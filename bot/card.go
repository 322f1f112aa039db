package bot

import "time"

// Card is an incident as it stands. Every string is plain text, and may come from a node.
type Card struct {
	CardTag
	// Channel is the id of the channel to post in. Empty means the default one.
	Channel string
	Tone    Tone
	// Headline is the push notification: the ask or the news, and the node.
	Headline string
	// Labels are a few words each, such as the state and the pool.
	Labels []string
	Since  time.Time
	// TakenBy has taken the node over from the bot.
	TakenBy *User
	// Problems are most urgent first. The first is always shown, and the others as far as they fit.
	Problems []Problem
	// Buttons are the node's own. They come last, and are always shown.
	Buttons []Button
}

// CardTag travels with a card as metadata, so that it can be found again.
type CardTag struct {
	Incident string
	Node     string
	NodeUID  string
	Open     bool
}

// Problem is one fault on a card.
type Problem struct {
	Cause string
	// Context is one line under the cause, such as "Only sick node in this zone."
	Context string
	// Memory is one line on how often the node has had this fault, and what cured it.
	Memory string
	// Evidence is cut to two short lines on a card that asks for a decision.
	Evidence []string
	Tried    []Attempt
	// Next is the step that is asked for or held, and Cost what it would do to the workloads.
	Next *Step
	Cost *Cost
	// Status says what is happening or why nothing is, and Until when that ends.
	Status string
	Until  time.Time
	// UntilWord replaces "until", as with "expires" or "starts".
	UntilWord string
	// CheckedAt is when the cost and the guards were read.
	CheckedAt time.Time
	// NextWindow is when the maintenance window opens that a button offers.
	NextWindow time.Time
	// Advice is what a person should do.
	Advice string
	// Warning is a mistake in the set-up that bears on this fault.
	Warning    string
	ApprovedBy []User
	// ApprovedLater said yes for the next maintenance window.
	ApprovedLater []User
	DeniedBy      *User
	// DeniedVerb replaces "Denied" in "Denied by", as with "Stopped". Reason is what that person wrote.
	DeniedVerb, Reason string
	Buttons            []Button
}

// Attempt is a repair that was started.
type Attempt struct {
	Operation string
	// ApprovedBy and RequestedBy are both empty if a rule started it.
	ApprovedBy, RequestedBy []User
	At                      time.Time
	Result                  string
}

// Step is a repair that has not started.
type Step struct {
	Operation, Risk, Description string
	// Then is the operation that would follow unasked.
	Then string
}

// Cost is what a step would do to a node's workloads.
type Cost struct {
	// Title is such as "Hits 23 pods".
	Title string
	// Lines are worst first. Ten are shown.
	Lines []string
	// Waiting is what happens if nobody acts. It follows "If you wait:".
	Waiting string
}
