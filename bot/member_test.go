package bot

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/slack-go/slack"
)

func TestMemberOf(t *testing.T) {
	onGrid := func(organisation string, teams ...string) slack.User {
		return slack.User{TeamID: "T2", Enterprise: slack.EnterpriseUser{EnterpriseID: organisation, Teams: teams}}
	}
	for name, test := range map[string]struct {
		user slack.User
		want Member
	}{
		"a person":                  {slack.User{TeamID: "T1"}, Member{}},
		"who authorised the app":    {slack.User{TeamID: "T1", IsAppUser: true}, Member{}},
		"a bot":                     {slack.User{TeamID: "T1", IsBot: true}, Member{Bot: true}},
		"a workflow":                {slack.User{TeamID: "T1", IsWorkflowBot: true}, Member{Bot: true}},
		"Slackbot":                  {slack.User{TeamID: "T1", ID: "USLACKBOT"}, Member{Bot: true}},
		"deactivated":               {slack.User{TeamID: "T1", Deleted: true}, Member{Deactivated: true}},
		"a stranger":                {slack.User{TeamID: "T1", IsStranger: true}, Member{Outsider: true}},
		"with no team":              {slack.User{}, Member{Outsider: true}},
		"in ours and another":       {onGrid("E1", "T2", "T1"), Member{}},
		"only in a sister team":     {onGrid("E1", "T2"), Member{Outsider: true}},
		"from another organisation": {onGrid("E2", "T1"), Member{Outsider: true}},
	} {
		got := memberOf(&test.user, &slack.AuthTestResponse{TeamID: "T1", EnterpriseID: "E1"})
		if diff := cmp.Diff(test.want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}
