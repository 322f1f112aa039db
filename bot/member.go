package bot

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/slack-go/slack"
)

// Member is who a person is, as far as it bears on what they may approve.
type Member struct {
	Bot, Deactivated bool
	// Outsider is set unless they belong to the bot's own workspace.
	Outsider bool
	// Groups are those of the asked user groups that they are in.
	Groups []string
}

// GroupError means that a user group could not be read, so that it is unknown who is in it.
type GroupError struct {
	// Group is the id of the first such group.
	Group string
	Err   error
}

func (e *GroupError) Error() string {
	return fmt.Sprintf("the Slack user group %s could not be read: %v", e.Group, e.Err)
}

func (e *GroupError) Unwrap() error { return e.Err }

// Slack does not mark Slackbot as a bot.
const slackbotID = "USLACKBOT"

// Member asks Slack who a user is and which of the user groups they are in. It reuses an answer only if
// that was asked for within maxAge. With a *GroupError the Member holds all that was learnt, so that a
// broken group locks out nobody who has another right to approve. With any other error it holds nothing.
func (b *Bot) Member(ctx context.Context, userID string, groups []string, maxAge time.Duration) (Member, error) {
	groupCtx, cancel := mostOf(ctx)
	defer cancel()
	lists, failures := make([][]string, len(groups)), make([]error, len(groups))
	var lookups sync.WaitGroup
	for i, group := range groups {
		lookups.Go(func() { lists[i], failures[i] = b.groups.get(groupCtx, group, maxAge, b.askGroup) })
	}
	member, err := b.accounts.get(ctx, userID, maxAge, b.askAccount)
	if err != nil {
		return Member{}, fmt.Errorf("the Slack account %s could not be checked: %w", userID, err)
	}
	lookups.Wait()
	for i, group := range groups {
		if slices.Contains(lists[i], userID) {
			member.Groups = append(member.Groups, group)
		}
		if failures[i] != nil && err == nil {
			err = &GroupError{Group: group, Err: failures[i]}
		}
	}
	return member, err
}

// mostOf ends early, so that a group which never answers leaves the caller time to act on the rest.
func mostOf(ctx context.Context) (context.Context, context.CancelFunc) {
	if deadline, set := ctx.Deadline(); set {
		return context.WithTimeout(ctx, time.Until(deadline)*3/4)
	}
	return context.WithCancel(ctx)
}

func (b *Bot) askAccount(ctx context.Context, id string) (Member, error) {
	self, err := b.identity(ctx)
	if err != nil {
		return Member{}, err
	}
	user, err := b.api.GetUserInfoContext(ctx, id)
	if err == nil && user.ID == "" {
		err = errEmptyReply
	}
	if err != nil {
		return Member{}, b.explainLookup(err, "users:read")
	}
	return memberOf(user, self), nil
}

// memberOf ignores is_app_user, which despite its name marks a user who has authorised the app.
func memberOf(user *slack.User, self *slack.AuthTestResponse) Member {
	// On Enterprise Grid, team_id names one of a person's workspaces, or the organisation. Being in the
	// organisation is not enough.
	onOurGrid := self.EnterpriseID != "" && user.Enterprise.EnterpriseID == self.EnterpriseID
	ours := user.TeamID == self.TeamID || onOurGrid && slices.Contains(user.Enterprise.Teams, self.TeamID)
	return Member{
		Bot:         user.IsBot || user.IsWorkflowBot || user.IsConnectorBot || user.ID == slackbotID,
		Deactivated: user.Deleted,
		Outsider:    user.IsStranger || !ours,
	}
}

// askGroup does not ask for disabled groups, so one that is disabled grants nothing.
func (b *Bot) askGroup(ctx context.Context, id string) ([]string, error) {
	users, err := b.api.GetUserGroupMembersContext(ctx, id)
	if err == nil && users == nil {
		err = errEmptyReply
	}
	if err != nil {
		return nil, b.explainLookup(err, "usergroups:read")
	}
	return users, nil
}

func (b *Bot) explainLookup(err error, scope string) error {
	refusal, _ := errors.AsType[slack.SlackErrorResponse](err)
	switch refusal.Err {
	case "missing_scope":
		return missingScope(scope)
	case "user_not_found", "user_not_visible":
		return setupErrorf("Slack shows the bot no such user (%s). Use Copy member ID in the profile of someone in this workspace", refusal.Err)
	case "no_such_subteam":
		return setupErrorf("it is disabled or does not exist. Enable it in Slack, or use Copy group ID in its menu there")
	case "plan_upgrade_required":
		return setupErrorf("user groups need a paid Slack plan. List the approvers by user id instead")
	}
	explained := b.explain(err)
	if _, lasting := errors.AsType[*SetupError](explained); lasting {
		return explained
	}
	return fmt.Errorf("%w. Try again shortly", explained)
}
