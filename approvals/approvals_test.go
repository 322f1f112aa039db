package approvals

import (
	"errors"
	"testing"
	"time"
)

var (
	start   = time.Date(2026, 1, 5, 3, 0, 0, 0, time.UTC)
	policy  = Policy{Approvers: []string{"U1", "U2"}, Term: "now"}
	request = Request{ID: "ask", Digest: "plan", Needs: 1, Expires: start.Add(time.Hour)}
)

func vote(user string, choice Choice, edits ...func(*Vote)) Vote {
	v := Vote{Request: "ask", Digest: "plan", By: Person{ID: user}, Choice: choice, At: start, Term: "now"}
	for _, edit := range edits {
		edit(&v)
	}
	return v
}

func outsider(v *Vote)    { v.By.Outsider = true }
func earlierTerm(v *Vote) { v.Term = "before" }
func late(v *Vote)        { v.At = request.Expires }

func TestTally(t *testing.T) {
	for _, tc := range []struct {
		name  string
		needs int
		after time.Duration
		votes []Vote
		want  Outcome
	}{
		{name: "no votes, even if none are said to be needed", want: Pending},
		{name: "one yes", needs: 1, votes: []Vote{vote("U1", Approve)}, want: Approved},
		{name: "not listed", needs: 1, votes: []Vote{vote("U9", Approve)}, want: Pending},
		{name: "listed id from another workspace", needs: 1, votes: []Vote{vote("U1", Approve, outsider)}, want: Pending},
		{name: "another ask", needs: 1, votes: []Vote{vote("U1", Approve, func(v *Vote) { v.Request = "old" })}, want: Pending},
		{name: "another plan", needs: 1, votes: []Vote{vote("U1", Approve, func(v *Vote) { v.Digest = "old" })}, want: Pending},
		{name: "one person twice", needs: 2, votes: []Vote{vote("U1", Approve), vote("U1", Approve)}, want: Pending},
		{name: "two people", needs: 2, votes: []Vote{vote("U1", Approve), vote("U2", Approve)}, want: Approved},
		{name: "a no outweighs a yes", needs: 1, votes: []Vote{vote("U1", Approve), vote("U2", Deny)}, want: Denied},
		{name: "a no outlasts expiry and leaders", needs: 1, after: 2 * time.Hour, votes: []Vote{vote("U1", Deny, earlierTerm)}, want: Denied},
		{name: "a timely yes expires unused", needs: 1, after: time.Hour, votes: []Vote{vote("U1", Approve)}, want: Expired},
		{name: "a yes to an earlier leader", needs: 1, votes: []Vote{vote("U1", Approve, earlierTerm)}, want: Void},
		{name: "renewed", needs: 1, after: 2 * time.Hour, votes: []Vote{vote("U1", Renew)}, want: Void},
	} {
		t.Run(tc.name, func(t *testing.T) {
			r := request
			r.Needs = tc.needs
			if got := policy.Tally(r, tc.votes, start.Add(tc.after)).Outcome; got != tc.want {
				t.Errorf("outcome = %s, want %s", got, tc.want)
			}
		})
	}
}

func TestAdmit(t *testing.T) {
	r := request
	r.Needs = 2
	yes := []Vote{vote("U1", Approve)}
	for _, tc := range []struct {
		name    string
		earlier []Vote
		vote    Vote
		want    error
	}{
		{"second person", yes, vote("U2", Approve), nil},
		{"change of mind", yes, vote("U1", Deny), nil},
		{"a no to a step that is approved and held", append(yes, vote("U2", Approve)), vote("U2", Deny), nil},
		{"repeat", yes, vote("U1", Approve), ErrRepeated},
		{"not listed", nil, vote("U9", Deny), ErrNotApprover},
		{"outsider", nil, vote("U1", Approve, outsider), ErrOutsider},
		{"after a no", []Vote{vote("U1", Deny)}, vote("U2", Approve), ErrClosed},
		{"late", nil, vote("U1", Approve, late), ErrExpired},
		{"renewing an open ask", nil, vote("U1", Renew), ErrClosed},
		{"renewing an expired ask", nil, vote("U1", Renew, late), nil},
	} {
		t.Run(tc.name, func(t *testing.T) {
			if got := policy.Admit(r, tc.earlier, tc.vote); !errors.Is(got, tc.want) {
				t.Errorf("Admit = %v, want %v", got, tc.want)
			}
		})
	}
}

func TestEveryPartOfTheSubjectChangesTheDigest(t *testing.T) {
	seen := map[string]Subject{}
	for _, s := range []Subject{
		{}, {NodeUID: "a"}, {ProviderID: "a"}, {BootID: "a"}, {Job: "a"},
		{Plan: []string{"a"}}, {Plan: []string{"a b"}}, {Plan: []string{"a", "b"}},
	} {
		if twin, clash := seen[s.Digest()]; clash {
			t.Errorf("%+v and %+v have one digest", s, twin)
		}
		seen[s.Digest()] = s
	}
}
