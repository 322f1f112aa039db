package approvals

import (
	"errors"
	"slices"
	"time"
)

// Outcome is where a request stands.
type Outcome string

// The outcomes.
const (
	Pending  Outcome = "pending"
	Approved Outcome = "approved"
	// Scheduled has its yeses for a window that has not begun.
	Scheduled Outcome = "scheduled"
	// Unchecked would have its yeses, if those who gave them could be looked up.
	Unchecked Outcome = "unchecked"
	Denied    Outcome = "denied"
	Postponed Outcome = "postponed"
	Expired   Outcome = "expired"
	// Void must be made afresh.
	Void Outcome = "void"
)

// Verdict is an outcome and the votes behind it. While a request is pending,
// those are the yeses so far.
type Verdict struct {
	Outcome Outcome
	Votes   []Vote
	// Lapsed are the yeses of people who may no longer give one.
	Lapsed []Vote
}

// Tally judges a request by votes that were admitted. One no outweighs any number
// of yeses, and stands whatever becomes of its author. A yes counts only while its
// author may give it, and until the request expires or its window ends.
func (p Policy) Tally(r Request, votes []Vote, now time.Time) Verdict {
	for _, closing := range []struct {
		choice  Choice
		outcome Outcome
	}{{Deny, Denied}, {Renew, Void}, {Postpone, Postponed}} {
		if found := cast(r, votes, closing.choice); len(found) > 0 {
			return Verdict{Outcome: closing.outcome, Votes: found[:1]}
		}
	}
	open := now.Before(r.Expires)
	atOnce, later := p.count(r, cast(r, votes, Approve)), p.count(r, cast(r, votes, ApproveLater))
	switch {
	case open && atOnce.Outcome != Pending:
		return atOnce
	case now.Before(r.Window.Start) && (later.Outcome == Approved || later.Outcome == Unchecked):
		later.Outcome = Scheduled
		return later
	case now.Before(r.Window.End) && later.Outcome != Pending:
		return later
	case !open:
		return Verdict{Outcome: Expired, Lapsed: later.Lapsed}
	}
	return Verdict{Pending, append(atOnce.Votes, later.Votes...), append(atOnce.Lapsed, later.Lapsed...)}
}

func (p Policy) count(r Request, yeses []Vote) Verdict {
	verdict := Verdict{Outcome: Pending}
	var unchecked []Vote
	for _, v := range yeses {
		switch err := p.MayApprove(r, v.By); {
		case v.Term != p.Term:
			return Verdict{Outcome: Void, Votes: []Vote{v}}
		case err == nil:
			verdict.Votes = append(verdict.Votes, v)
		case errors.Is(err, ErrUnchecked):
			unchecked = append(unchecked, v)
		default:
			verdict.Lapsed = append(verdict.Lapsed, v)
		}
	}
	needs := max(r.Needs, 1)
	if len(verdict.Votes) >= needs {
		verdict.Outcome = Approved
	} else if verdict.Votes = append(verdict.Votes, unchecked...); len(verdict.Votes) >= needs {
		verdict.Outcome = Unchecked
	}
	return verdict
}

// cast returns each person's first vote of that choice on the request. A yes is for one digest only.
func cast(r Request, votes []Vote, choice Choice) []Vote {
	var found []Vote
	for _, v := range votes {
		if v.Choice == choice && v.Request == r.ID && (v.Digest == r.Digest || !choice.IsYes()) && !hasVoted(found, v.By) {
			found = append(found, v)
		}
	}
	return found
}

func hasVoted(votes []Vote, who Person) bool {
	return slices.ContainsFunc(votes, func(v Vote) bool { return v.By.ID == who.ID })
}

// The reasons for which an approver's vote is refused.
var (
	ErrClosed   = errors.New("this ask is no longer open")
	ErrExpired  = errors.New("this ask has expired")
	ErrRepeated = errors.New("you have already approved, and it needs someone else too")
	ErrEnough   = errors.New("this ask is no longer open, as it has its approvals")
	ErrNoWindow = errors.New("no maintenance window is set for this repair")

	errWindowOver = errors.New("that maintenance window is over")
)

// Admit returns why a new vote should not be recorded beside the earlier ones, or nil.
func (p Policy) Admit(r Request, earlier []Vote, v Vote) error {
	if err := p.mayCast(r, v); err != nil {
		return err
	}
	switch outcome := p.Tally(r, earlier, v.At).Outcome; {
	case v.Choice == Renew && (outcome == Expired || outcome == Scheduled):
		return nil
	case outcome == Expired:
		return ErrExpired
	case outcome == Denied || outcome == Postponed || outcome == Void || v.Choice == Renew:
		return ErrClosed
	case v.Choice == Deny:
		return nil // a guard may be holding an approved step, and until it starts it can be stopped
	case outcome != Pending:
		return ErrEnough
	case v.Choice == ApproveLater && r.Window.End.IsZero():
		return ErrNoWindow
	case v.Choice == ApproveLater && !v.At.Before(r.Window.End):
		return errWindowOver
	case hasVoted(cast(r, earlier, v.Choice), v.By):
		return ErrRepeated
	}
	return nil
}

func (p Policy) mayCast(r Request, v Vote) error {
	switch {
	case v.Choice.IsYes():
		return p.MayApprove(r, v.By)
	case v.Choice == Deny:
		return p.MayRestrain(r.Approvers, v.By)
	}
	return p.MayDirect(r.Approvers, v.By)
}
