package bot

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"slices"
	"time"

	"github.com/slack-go/slack/slackevents"
)

// rememberNames can be long, since a name is only for the record.
const rememberNames = time.Hour

type mentionEvent struct {
	*slackevents.AppMentionEvent
	callback *slackevents.EventsAPICallbackEvent
	// maybeDone is set for a retry whose first try may have gone to the bot before a restart, or to the last leader.
	maybeDone bool
}

// mentioned answers in the mention's thread. Correcting an old message does not run it again.
func (s *session) mentioned(ctx context.Context, event mentionEvent) {
	if event.BotID != "" || event.User == "" || event.User == s.workspace.UserID || event.Edited != nil {
		return
	}
	text, leads := afterMention(event.Text, s.workspace.UserID)
	command, mistake := ParseCommand(text)
	command.UserID, command.Channel, command.ThreadTS, command.Mention = event.User, event.Channel, event.ThreadTimeStamp, true
	author := s.inChannel(event.User, Ref{event.Channel, event.ThreadTimeStamp})
	leave, no := s.admit(command.lane())
	if no != nil {
		s.turnAway(ctx, author, no)
		return
	}
	defer leave()
	command.UserName, command.Outsider = s.userName(ctx, event.User), s.mentionedByOutsider(ctx, event)

	// "Try @noderepair pause" is talk about the bot.
	aside := !leads && (mistake != nil || slices.ContainsFunc(usages, func(u usage) bool { return u.verb == command.Verb && u.changes }))
	switch {
	case event.maybeDone:
		s.tell(ctx, author, notice("ℹ️", "The bot has just restarted, and cannot tell if it did that. If you got no answer, say it again.").draw)
	case command.Outsider:
		s.run(ctx, command, mistake)
		s.tell(ctx, author, membersOnly.render().draw)
	case aside:
		s.tell(ctx, author, notice("ℹ️", "Nothing was done. To give a command, start the message with the mention.").draw)
	default:
		// A refusal names the approvers, and in the thread that would let anyone page them.
		if page := s.run(ctx, command, mistake); page.Tone == ToneFailed && mistake == nil {
			s.tellPage(ctx, author, page)
		} else {
			s.answerInThread(ctx, Ref{event.Channel, cmp.Or(event.ThreadTimeStamp, event.TimeStamp)}, page)
		}
	}
}

// answerInThread tries again after a 429, since nothing else would.
func (s *session) answerInThread(ctx context.Context, thread Ref, page Page) {
	_, err := s.postPage(ctx, thread, page)
	if _, busy := errors.AsType[*BusyError](err); busy {
		_, err = s.postPage(ctx, thread, page)
	}
	if err != nil {
		s.config.Log.Warn("could not answer a mention", "channel", thread.Channel, "error", err)
	}
}

var userMention = regexp.MustCompile(`<@([A-Z0-9]+)(?:\|[^<>]*)?>[:,]?`)

// afterMention returns what follows the first mention of a user, and whether no word comes before it.
func afterMention(text, userID string) (after string, leads bool) {
	for _, at := range userMention.FindAllStringSubmatchIndex(text, -1) {
		if text[at[2]:at[3]] == userID {
			before, _ := firstWords(undamage(text[:at[0]]), 1)
			return text[at[1]:], len(before) == 0
		}
	}
	return text, false
}

// mentionedByOutsider goes by user_team. In a shared channel the event's other teams can be ours although the author's is not.
func (s *session) mentionedByOutsider(ctx context.Context, event mentionEvent) bool {
	if event.UserTeam == "" && event.callback.IsExtSharedChannel {
		return s.slackSaysOutsider(ctx, event.User)
	}
	return s.isOutsider(ctx, event.User, cmp.Or(event.UserTeam, event.callback.TeamID))
}

// userName falls back on the id, which is all that an event holds.
func (b *Bot) userName(ctx context.Context, userID string) string {
	name, _ := b.userNames.get(ctx, userID, rememberNames, func(ctx context.Context, id string) (string, error) {
		user, err := b.api.GetUserInfoContext(ctx, id)
		if err != nil {
			return "", err
		}
		return user.Name, nil
	})
	return cmp.Or(name, userID)
}
