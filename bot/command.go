package bot

import (
	"context"
	"time"

	"github.com/slack-go/slack"
)

// answerWithin is how long a handler has for a command or for App Home.
const answerWithin = 20 * time.Second

// command answers in the ack if the page is ready by then, and otherwise at the response URL.
func (s *session) command(ctx context.Context, e envelope, typed *slack.SlashCommand) {
	command, mistake := ParseCommand(typed.Text)
	command.UserID, command.UserName, command.Channel = typed.UserID, typed.UserName, typed.ChannelID
	to := s.atResponseURL(typed.UserID, typed.ResponseURL)
	leave, no := s.admit(command.lane())
	if no != nil {
		if !s.ack(ctx, e, no.render().response()) {
			s.turnAway(ctx, to, no)
		}
		return
	}
	defer leave()

	inTime := s.ackIfLate(ctx, e, notice(ToneWaiting.emoji(), "Working on it…").response())
	page := s.answerTyped(ctx, typed, command, mistake)
	answer := s.sheet(page, restInDM).draw(messageFrame) // a long page takes time too
	if inAck := inTime() && s.ack(ctx, e, answer.response()); !inAck {
		s.tellPage(ctx, to, page)
	} else if answer.cut {
		s.sendRest(ctx, to, page)
	}
}

func (s *session) answerTyped(ctx context.Context, typed *slack.SlashCommand, command Command, mistake error) Page {
	if typed.Command != s.config.Command {
		return Page{Headline: "that is not this bot's command", Subline: Say(
			Text("It answers to "), Code(s.config.Command), Text(". If it should answer to "), Code(typed.Command), Text(", change the command in its settings."),
		)}
	}
	command.Outsider = s.isOutsider(ctx, typed.UserID, typed.TeamID)
	return s.run(ctx, command, mistake)
}

// run answers a command, or the mistake that kept it from being read.
func (s *session) run(ctx context.Context, command Command, mistake error) Page {
	ctx, cancel := context.WithTimeout(ctx, answerWithin)
	defer cancel()
	var page Page
	switch {
	case mistake != nil:
		page = typoPage(s.config.Command, mistake)
	case command.Verb == helpVerb || s.handlers.Command == nil:
		page = helpPage(s.config.Command)
	default:
		page = s.handlers.Command(ctx, command)
	}
	if command.Outsider {
		return Page{Headline: membersOnly.Text}
	}
	return page
}
