// Package approvals decides who may say yes, to what, and until when. It does
// no I/O and knows nothing of Slack or Kubernetes.
package approvals

import "time"

// Request is one ask for permission.
type Request struct {
	// ID is new for each ask, so a button from an earlier one does nothing.
	ID string `json:"id"`
	// Digest is that of the Subject that was shown.
	Digest string `json:"digest"`
	// Needs is how many different people must approve.
	Needs   int       `json:"needs"`
	Expires time.Time `json:"expires"`
	// Approvers, if any, may say yes in place of the Policy's.
	Approvers []string `json:"approvers,omitempty"`
	// Barred is the id of the person who asked, if they may not approve.
	Barred string `json:"barred,omitempty"`
	// Window is when a yes that was given for later is good.
	Window Window `json:"window,omitzero"`
}

// Window is a stretch of time. The zero value is none.
type Window struct {
	Start time.Time `json:"start"`
	End   time.Time `json:"end"`
}

// Person is someone who clicked.
type Person struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	// Outsider is set for a member of another workspace.
	Outsider bool `json:"outsider,omitempty"`
}

// Choice is what a person clicked.
type Choice string

// The answers to a request.
const (
	Approve Choice = "approve"
	// ApproveLater is a yes for the request's window, and for no other time.
	ApproveLater Choice = "approve-later"
	Deny         Choice = "deny"
	// Postpone closes a request with neither a yes nor a no.
	Postpone Choice = "postpone"
	// Renew has a request that is expired or scheduled made afresh.
	Renew Choice = "renew"
)

// IsYes reports whether the choice approves, for now or for later.
func (c Choice) IsYes() bool { return c == Approve || c == ApproveLater }

// Vote is one person's answer to one request.
type Vote struct {
	Request string    `json:"request"`
	Digest  string    `json:"digest"`
	By      Person    `json:"by"`
	Choice  Choice    `json:"choice"`
	At      time.Time `json:"at"`
	Term    string    `json:"term"`
	// Note is what the person wrote.
	Note string `json:"note,omitempty"`
}
