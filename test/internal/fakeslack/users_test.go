package fakeslack_test

import (
	"bytes"
	"errors"
	"testing"
	"time"

	"github.com/slack-go/slack"

	"github.com/noderepair/noderepair/deploy"
	"github.com/noderepair/noderepair/test/internal/fakeslack"
)

func TestUsersInfoTellsWhoSomeoneIsNow(t *testing.T) {
	w := start(t, fakeslack.Config{})
	w.Deactivate("approver2", true)
	w.SetTeam("viewer", fakeslack.OtherTeamID)
	type account struct {
		Team         string
		Bot, Deleted bool
	}
	for id, want := range map[string]account{
		"UAPPROVER":  {Team: fakeslack.TeamID},
		"UAPPROVER2": {Team: fakeslack.TeamID, Deleted: true},
		"ULEAVER":    {Team: fakeslack.TeamID, Deleted: true},
		"UROBOT":     {Team: fakeslack.TeamID, Bot: true},
		"UOUTSIDER":  {Team: fakeslack.OtherTeamID},
		"UVIEWER":    {Team: fakeslack.OtherTeamID},
	} {
		user, err := w.client.GetUserInfoContext(t.Context(), id)
		must(t, err)
		equal(t, id, account{user.TeamID, user.IsBot, user.Deleted}, want)
	}
	_, err := w.client.GetUserInfoContext(t.Context(), "UNOBODY")
	wantCode(t, err, "user_not_found")
	w.wantViolations("user_not_found")
}

func TestGroupsAreListedByID(t *testing.T) {
	w := start(t, fakeslack.Config{})
	members, err := w.client.GetUserGroupMembersContext(t.Context(), fakeslack.OnCall)
	must(t, err)
	equal(t, "members", members, []string{"UAPPROVER2", "UONCALL", "UROBOT", "ULEAVER"})

	w.SetGroup(fakeslack.OnCall, "viewer")
	members, err = w.client.GetUserGroupMembersContext(t.Context(), fakeslack.OnCall)
	must(t, err)
	equal(t, "members after a change", members, []string{"UVIEWER"})

	_, err = w.client.GetUserGroupMembersContext(t.Context(), "oncall")
	wantCode(t, err, "no_such_subteam")
	w.wantViolations("no_such_subteam")
}

func TestAGroupMentionAlertsItsLiveHumanMembersOnce(t *testing.T) {
	w := start(t, fakeslack.Config{})
	w.post(say("<@UONCALL> <@UROBOT>", card("<!subteam^SONCALL|@oncall>")))
	w.Deactivate("oncall", true)
	w.Deactivate("leaver", false)
	w.post(say("<!subteam^SONCALL>"))
	must(t, w.update(w.post(say("quiet")), say("<!subteam^SONCALL>")))
	w.post(say("<!subteam^SNOBODY>"))
	w.post(say("<!subteam>"))

	var notified [][]string
	for _, m := range w.Messages() {
		notified = append(notified, m.Notified)
	}
	equal(t, "notified", notified, [][]string{{"oncall", "approver2"}, {"approver2", "leaver"}, nil, nil, nil})
	w.wantViolations("mentions no user group", "<!subteam> alerts")
}

func TestLookUpsNeedTheirScopes(t *testing.T) {
	for method, scope := range map[string]string{"users.info": "users:read", "usergroups.users.list": "usergroups:read"} {
		w := start(t, fakeslack.Config{Manifest: bytes.Replace(deploy.SlackManifest, []byte("- "+scope), nil, 1)})
		equal(t, "needed", w.send(w.url+"/api/"+method, fakeslack.BotToken, formType, "").Needed, scope)
		w.wantViolations("missing_scope")
	}
}

func TestTiers(t *testing.T) {
	for method, perMinute := range map[string]int{"usergroups.users.list": 20, "users.info": 100, "views.open": 100} {
		w := start(t, fakeslack.Config{Burst: 1})
		limitedAfter := func(wait time.Duration) bool {
			w.elapsed.Add(int64(wait))
			return w.send(w.url+"/api/"+method, fakeslack.BotToken, formType, "").Error == "ratelimited"
		}
		gap := time.Minute / time.Duration(perMinute)
		equal(t, method+" limited at first, just before its gap and just after",
			[]bool{limitedAfter(0), limitedAfter(gap - time.Millisecond), limitedAfter(2 * time.Millisecond)},
			[]bool{false, true, false})
	}
}

func TestOneMethodFailsOnDemand(t *testing.T) {
	w := start(t, fakeslack.Config{})
	lookUp := func() error {
		_, err := w.client.GetUserInfoContext(t.Context(), "UVIEWER")
		return err
	}
	w.Fail("users.info", "internal_error")
	wantCode(t, lookUp(), "internal_error")
	w.post(say("other methods are spared"))

	w.Fail("users.info", "ratelimited")
	if _, limited := errors.AsType[*slack.RateLimitedError](lookUp()); !limited {
		t.Error("ratelimited did not come as a 429 with Retry-After")
	}
	w.Fail("users.info", "")
	must(t, lookUp())
	w.wantViolations()
}
