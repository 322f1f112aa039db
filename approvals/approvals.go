// Package approvals decides who may say yes, to what, and until when. It does
// no I/O and knows nothing of Slack or Kubernetes.
package approvals

import (
	"errors"
	"slices"
	"time"
)

// Policy says whose votes count now.
type Policy struct {
	// Approvers are user ids. With none, nobody can approve.
	Approvers []string
	// Term names the present leader's time in office. A yes from another term
	// is void, because a leader in between may have heard a no.
	Term string
}

// Request is one ask for permission.
type Request struct {
	// ID is new for each ask, so a button from an earlier one does nothing.
	ID string `json:"id"`
	// Digest is that of the Subject that was shown.
	Digest string `json:"digest"`
	// Needs is how many different people must approve.
	Needs   int       `json:"needs"`
	Expires time.Time `json:"expires"`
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

// The choices. Renew asks for an expired request to be made again.
const (
	Approve Choice = "approve"
	Deny    Choice = "deny"
	Renew   Choice = "renew"
)

// Vote is one person's answer to one request.
type Vote struct {
	Request string    `json:"request"`
	Digest  string    `json:"digest"`
	By      Person    `json:"by"`
	Choice  Choice    `json:"choice"`
	At      time.Time `json:"at"`
	Term    string    `json:"term"`
}

// Outcome is where a request stands.
type Outcome string

// The outcomes. Void means that the request must be made afresh.
const (
	Pending  Outcome = "pending"
	Approved Outcome = "approved"
	Denied   Outcome = "denied"
	Expired  Outcome = "expired"
	Void     Outcome = "void"
)

// Verdict is an outcome and the votes behind it. While a request is pending,
// those are the approvals so far.
type Verdict struct {
	Outcome Outcome
	Votes   []Vote
}

// Tally judges a request. One no outweighs any number of yeses, and a yes is
// good only until the request expires, however early it was given.
func (p Policy) Tally(r Request, votes []Vote, now time.Time) Verdict {
	if noes := p.counted(r, votes, Deny); len(noes) > 0 {
		return Verdict{Denied, noes[:1]}
	}
	if renewals := p.counted(r, votes, Renew); len(renewals) > 0 {
		return Verdict{Void, renewals[:1]}
	}
	if !now.Before(r.Expires) {
		return Verdict{Outcome: Expired}
	}
	yeses := p.counted(r, votes, Approve)
	if slices.ContainsFunc(yeses, func(v Vote) bool { return v.Term != p.Term }) {
		return Verdict{Void, yeses}
	}
	if len(yeses) >= max(r.Needs, 1) {
		return Verdict{Approved, yeses}
	}
	return Verdict{Pending, yeses}
}

// counted returns each approver's first vote of that choice on the request.
func (p Policy) counted(r Request, votes []Vote, choice Choice) []Vote {
	var counted []Vote
	for _, v := range votes {
		if v.Choice == choice && v.Request == r.ID && v.Digest == r.Digest &&
			p.Authorize(v.By) == nil && !hasVoted(counted, v.By) {
			counted = append(counted, v)
		}
	}
	return counted
}

func hasVoted(votes []Vote, who Person) bool {
	return slices.ContainsFunc(votes, func(v Vote) bool { return v.By.ID == who.ID })
}

// The reasons for which a vote is refused.
var (
	ErrOutsider    = errors.New("people from another workspace cannot decide on repairs")
	ErrNotApprover = errors.New("only approvers can decide on repairs")
	ErrClosed      = errors.New("this ask is no longer open")
	ErrExpired     = errors.New("this ask has expired")
	ErrRepeated    = errors.New("you have already approved, and it needs someone else too")
)

// Authorize returns why the person may not vote at all, or nil.
func (p Policy) Authorize(who Person) error {
	switch {
	case who.Outsider:
		return ErrOutsider
	case !slices.Contains(p.Approvers, who.ID):
		return ErrNotApprover
	}
	return nil
}

// Admit returns why a new vote should not be recorded beside the earlier ones, or nil.
func (p Policy) Admit(r Request, earlier []Vote, v Vote) error {
	if err := p.Authorize(v.By); err != nil {
		return err
	}
	verdict := p.Tally(r, earlier, v.At)
	switch {
	case verdict.Outcome == Expired && v.Choice == Renew:
		return nil
	case verdict.Outcome == Expired:
		return ErrExpired
	case verdict.Outcome == Approved && v.Choice == Deny:
		return nil // a guard may be holding the step, and until it starts it can be stopped
	case verdict.Outcome != Pending || v.Choice == Renew:
		return ErrClosed
	case v.Choice == Approve && hasVoted(verdict.Votes, v.By):
		return ErrRepeated
	}
	return nil
}
