// Package audit holds the trail of who did what to which node, and the ways
// out of it: standard output, Kubernetes Events and exports.
package audit

import "time"

// Kind says what sort of thing a record tells.
type Kind string

// The kinds of record.
const (
	Ask        Kind = "ask"
	Vote       Kind = "vote"
	Refusal    Kind = "refusal"
	Command    Kind = "command"
	RuleChange Kind = "rule-change"
	Execution  Kind = "execution"
	// Notice is anything else, such as a withdrawn ask, a pause or the end of an incident.
	Notice Kind = "notice"
)

// Record is one entry of the trail. Its JSON form is what is stored, logged and exported.
type Record struct {
	// At is set by the store if it is zero.
	At       time.Time `json:"at"`
	Kind     Kind      `json:"kind"`
	Node     string    `json:"node,omitempty"`
	NodeUID  string    `json:"nodeUID,omitempty"`
	Incident string    `json:"incident,omitempty"`
	// UserID and UserName are empty for what the bot did by itself.
	UserID   string `json:"userID,omitempty"`
	UserName string `json:"userName,omitempty"`
	// Action is a word or two: the answer, the operation or the command's verb.
	Action string `json:"action,omitempty"`
	Text   string `json:"text,omitempty"`
	// Digest identifies the plan that was asked for, approved or run.
	Digest string `json:"digest,omitempty"`
	Job    string `json:"job,omitempty"`
	// Execution is the id of the OOS execution.
	Execution string `json:"execution,omitempty"`
}

// Filter picks records. A zero field picks all.
type Filter struct {
	Node string `json:"node,omitempty"`
	// Since is inclusive and Until is exclusive.
	Since time.Time `json:"since,omitzero"`
	Until time.Time `json:"until,omitzero"`
}

// Source is a trail that can be read.
type Source interface {
	// Records calls each for the records that the filter picks, oldest first, until it fails.
	Records(filter Filter, each func(Record) error) error
}
