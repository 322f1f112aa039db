package bot

import (
	"context"
	"errors"
	"time"

	"github.com/slack-go/slack"
)

var errTriggerExpired = errors.New("the answer took longer than Slack allows")

// reveal shows an answer to the person who clicked.
func (s *session) reveal(ctx context.Context, in interaction, answer Answer) {
	to := s.clicker(in)
	switch {
	case in.submitted():
	case answer.Details != nil:
		s.show(ctx, in, answer.Details.view())
	case answer.Form != nil:
		s.show(ctx, in, answer.Form.view())
	case in.fromHome():
		to = s.overHome(in, to)
	}
	if answer.Refusal != nil {
		s.tell(ctx, to, answer.Refusal.render().draw)
	}
	if answer.Page != nil {
		s.tellPage(ctx, to, *answer.Page)
	}
}

// clicker reaches the person where they clicked. A view has no channel of its own.
func (s *session) clicker(in interaction) listener {
	if in.Container.IsEphemeral {
		return s.atResponseURL(in.User.ID, in.ResponseURL)
	}
	where := Ref{Channel: s.channelOr(in.Container.ChannelID)}
	if in.Container.ThreadTs != in.Container.MessageTs {
		where.TS = in.Container.ThreadTs
	}
	return s.inChannel(in.User.ID, where)
}

// overHome says the first thing in a modal, since someone who is looking at App Home would miss it in the channel.
func (s *session) overHome(in interaction, otherwise listener) listener {
	triggerSpent := false
	return listener{in.User.ID, func(ctx context.Context, m message) error {
		if !triggerSpent {
			triggerSpent = true
			if s.open(ctx, in, modal("", "Close", m.blocks)) == nil {
				return nil
			}
		}
		return otherwise.send(ctx, m)
	}}
}

func (s *session) show(ctx context.Context, in interaction, view slack.ModalViewRequest) {
	err := s.open(ctx, in, view)
	if err == nil {
		return
	}
	s.config.Log.Warn("could not open a modal", "user", in.User.ID, "error", err)
	// The deny has counted, and a complaint would suggest that it has not.
	if Action(view.CallbackID) != DenyReason {
		s.tell(ctx, s.clicker(in), notice("⚠️", "Slack did not open the window. Press the button again.").draw)
	}
}

func (s *session) open(ctx context.Context, in interaction, view slack.ModalViewRequest) error {
	if time.Since(in.came) > openWithin {
		return errTriggerExpired
	}
	opened, err := s.api.OpenViewContext(ctx, in.TriggerID, view)
	if err != nil {
		return s.explain(err)
	}
	return confirmed(opened.ID, nil)
}
