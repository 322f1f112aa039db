package approvals

import (
	"errors"
	"testing"
	"time"
)

var (
	start  = time.Date(2026, 1, 5, 3, 0, 0, 0, time.UTC)
	policy = Policy{Approvers: []string{"U1", "U2", "UBOT", "ULEFT", "UGUEST", "UUNKNOWN", "SONCALL"}, Term: "now", People: map[string]Standing{
		"U1": {}, "U2": {}, "U9": {}, "UMEMBER": {Groups: []string{"SONCALL"}}, "UMAYBE": {Incomplete: true},
		"UBOT": {Bot: true}, "ULEFT": {Deactivated: true}, "UGUEST": {Outsider: true},
	}}
	request = Request{ID: "ask", Digest: "plan", Needs: 1, Expires: start.Add(time.Hour), Window: Window{start.Add(5 * time.Hour), start.Add(7 * time.Hour)}}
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
		{name: "a no outlasts its author", needs: 1, votes: []Vote{vote("ULEFT", Deny)}, want: Denied},
		{name: "member of a group", needs: 1, votes: []Vote{vote("UMEMBER", Approve)}, want: Approved},
		{name: "deactivated since", needs: 1, votes: []Vote{vote("ULEFT", Approve)}, want: Pending},
		{name: "cannot be looked up", needs: 1, votes: []Vote{vote("UUNKNOWN", Approve)}, want: Unchecked},
		{name: "before the window", needs: 1, after: 2 * time.Hour, votes: []Vote{vote("U1", ApproveLater)}, want: Scheduled},
		{name: "in the window", needs: 1, after: 5 * time.Hour, votes: []Vote{vote("U1", ApproveLater)}, want: Approved},
		{name: "in the window, and cannot be looked up", needs: 1, after: 5 * time.Hour, votes: []Vote{vote("UUNKNOWN", ApproveLater)}, want: Unchecked},
		{name: "after the window", needs: 1, after: 7 * time.Hour, votes: []Vote{vote("U1", ApproveLater)}, want: Expired},
		{name: "a yes for now is none for the window", needs: 2, after: 5 * time.Hour, votes: []Vote{vote("U1", Approve), vote("U2", ApproveLater)}, want: Expired},
		{name: "nor the other way round", needs: 2, votes: []Vote{vote("U1", Approve), vote("U2", ApproveLater)}, want: Pending},
		{name: "for the window, to an earlier leader", needs: 1, after: 2 * time.Hour, votes: []Vote{vote("U1", ApproveLater, earlierTerm)}, want: Void},
		{name: "postponed", needs: 1, votes: []Vote{vote("U1", Postpone)}, want: Postponed},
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
		{"outsider, as Slack says", nil, vote("UGUEST", Approve), ErrOutsider},
		{"bot", nil, vote("UBOT", Approve), ErrBot},
		{"deactivated", nil, vote("ULEFT", Approve), ErrDeactivated},
		{"cannot be looked up", nil, vote("UUNKNOWN", Approve), ErrUnchecked},
		{"cannot be looked up, and says no", nil, vote("UUNKNOWN", Deny), nil},
		{"group cannot be read", nil, vote("UMAYBE", Deny), ErrUnchecked},
		{"a yes too many", append(yes, vote("U2", Approve)), vote("UMEMBER", Approve), ErrEnough},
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

func TestRequestNarrowsWhoMaySayYesButNotNo(t *testing.T) {
	r := request
	r.Approvers, r.Barred, r.Window = []string{"U9", "U2"}, "U2", Window{}
	for _, tc := range []struct {
		vote Vote
		want error
	}{
		{vote("U9", Approve), nil},
		{vote("U9", ApproveLater), ErrNoWindow},
		{vote("U1", Approve), ErrNotApprover},
		{vote("U1", Deny), nil},
		{vote("U2", Approve), ErrRequester},
		{vote("U2", Deny), nil},
	} {
		if got := policy.Admit(r, nil, tc.vote); !errors.Is(got, tc.want) {
			t.Errorf("%s by %s: Admit = %v, want %v", tc.vote.Choice, tc.vote.By.ID, got, tc.want)
		}
	}
}

func TestYesForAWindowThatIsOverIsRefused(t *testing.T) {
	r := request
	r.Window = Window{start.Add(-time.Minute), start}
	if got := policy.Admit(r, nil, vote("U1", ApproveLater)); !errors.Is(got, errWindowOver) {
		t.Errorf("Admit = %v", got)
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
