package approvals

import (
	"errors"
	"slices"
	"strings"
)

// Policy says whose votes count now.
type Policy struct {
	// Approvers are the ids of users and of groups. With none, nobody can approve.
	Approvers []string
	// Term names the present leader's time in office. A yes from another term
	// is void, because a leader in between may have heard a no.
	Term string
	// People is what has just been found out about users, by id. One who is missing cannot say yes.
	People map[string]Standing
}

// Standing is what the workspace says of a user.
type Standing struct {
	Bot, Deactivated, Outsider bool
	Groups                     []string
	// Incomplete is set if some group could not be read.
	Incomplete bool
}

// IsGroup tells the id of a group from that of a user.
func IsGroup(id string) bool { return strings.HasPrefix(id, "S") }

// The reasons for which a person has no say.
var (
	ErrOutsider    = errors.New("people from another workspace cannot decide on repairs")
	ErrNotApprover = errors.New("only approvers can decide on repairs")
	ErrBot         = errors.New("a bot cannot decide on repairs")
	ErrDeactivated = errors.New("a deactivated account cannot decide on repairs")
	ErrUnchecked   = errors.New("it could not be checked that you are an approver")
	ErrRequester   = errors.New("you asked for this repair, so someone else must approve it")
)

// ApproversOf returns the ids of those who may say yes to the request.
func (p Policy) ApproversOf(r Request) []string {
	if len(r.Approvers) > 0 {
		return r.Approvers
	}
	return p.Approvers
}

// MayApprove returns why the person's yes to the request does not count, or nil.
func (p Policy) MayApprove(r Request, who Person) error {
	err := p.among(p.ApproversOf(r), who)
	if err == nil && who.ID == r.Barred {
		return ErrRequester
	}
	return err
}

// MayDirect returns why the person may not tell the bot what to do, short of a
// yes, or nil. The Policy's approvers may, and so may those given.
func (p Policy) MayDirect(also []string, who Person) error {
	return p.among(slices.Concat(p.Approvers, also), who)
}

// MayRestrain is MayDirect for a no. Someone who is listed by id can say that even if they cannot be looked up.
func (p Policy) MayRestrain(also []string, who Person) error {
	err := p.MayDirect(also, who)
	if errors.Is(err, ErrUnchecked) && slices.Contains(slices.Concat(p.Approvers, also), who.ID) {
		return nil
	}
	return err
}

func (p Policy) among(approvers []string, who Person) error {
	standing, known := p.People[who.ID]
	listed := slices.Contains(approvers, who.ID) ||
		slices.ContainsFunc(standing.Groups, func(group string) bool { return slices.Contains(approvers, group) })
	mayBeInGroup := slices.ContainsFunc(approvers, IsGroup) && (!known || standing.Incomplete)
	switch {
	case who.Outsider || standing.Outsider:
		return ErrOutsider
	case standing.Bot:
		return ErrBot
	case standing.Deactivated:
		return ErrDeactivated
	case !listed && !mayBeInGroup:
		return ErrNotApprover
	case !listed || !known:
		return ErrUnchecked
	}
	return nil
}
