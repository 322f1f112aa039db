package bot

import (
	"context"
	"errors"
	"time"

	"github.com/slack-go/slack"
)

// RefreshHome redraws a person's App Home. It notifies nobody.
func (b *Bot) RefreshHome(ctx context.Context, userID string, page Page) error {
	home := b.sheet(page, "For all of it, type "+code(b.config.Command+" status")+".").draw(viewFrame)
	published, err := b.api.PublishViewContext(ctx, slack.PublishViewContextRequest{
		UserID: userID,
		View:   slack.HomeTabViewRequest{Type: slack.VTHomeTab, Blocks: slack.Blocks{BlockSet: home.blocks}},
	})
	if refusal, _ := errors.AsType[slack.SlackErrorResponse](err); refusal.Err == "not_enabled" {
		return setupErrorf("the Slack app has no Home tab. Switch it on under App Home in the app's settings")
	}
	if err != nil {
		return b.explain(err)
	}
	return confirmed(published.ID, nil)
}

// homeOpened leaves the tab as it is in a flood.
func (s *session) homeOpened(ctx context.Context, userID string) {
	if leave, no := s.admit(lane{userID: userID}); no == nil {
		defer leave()
		s.drawHome(ctx, userID)
	}
}

func (s *session) drawHome(ctx context.Context, userID string) {
	if s.handlers.Home == nil {
		return
	}
	if err := s.RefreshHome(Urgent(ctx), userID, s.homeOf(ctx, userID)); err != nil {
		s.config.Log.Warn("could not draw App Home", "user", userID, "error", err)
	}
}

// homeOf asks Slack who is looking, because the event does not name their workspace.
func (s *session) homeOf(ctx context.Context, userID string) Page {
	ctx, cancel := context.WithTimeout(ctx, answerWithin)
	defer cancel()
	switch member, err := s.Member(ctx, userID, nil, time.Minute); {
	case err != nil:
		return Page{Tone: ToneFailed, Headline: "Slack could not say who you are", Subline: Say(Text("Open this tab again shortly."))}
	case member.Outsider:
		return Page{Headline: membersOnly.Text}
	}
	return s.handlers.Home(ctx, userID)
}
