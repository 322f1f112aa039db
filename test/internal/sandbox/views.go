package sandbox

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/noderepair/noderepair/test/internal/fakeslack"
)

// Views returns the open modals, oldest first, by the name of their user.
func (s *Sandbox) Views() map[string][]fakeslack.View {
	views := map[string][]fakeslack.View{}
	for _, user := range s.Slack.Users() {
		views[user.Name] = s.Slack.Views(user.Name)
	}
	return views
}

// Homes returns the Home tabs that the bot has published, by the name of their user.
func (s *Sandbox) Homes() map[string]fakeslack.View {
	homes := map[string]fakeslack.View{}
	for _, user := range s.Slack.Users() {
		if home, published := s.Slack.Home(user.Name); published {
			homes[user.Name] = home
		}
	}
	return homes
}

// Home has the user open the Home tab, and returns it once the bot has published it afresh.
func (s *Sandbox) Home(ctx context.Context, user string) (home fakeslack.View, err error) {
	stale, _ := s.Slack.Home(user)
	openCtx, cancel := context.WithTimeout(ctx, socketTimeout)
	defer cancel()
	if _, err := s.Slack.OpenHome(openCtx, user, fakeslack.HomeTab); err != nil {
		return home, s.explainSlackError(err)
	}
	err = wait.PollUntilContextTimeout(ctx, pollInterval/10, answerTimeout, true, func(context.Context) (bool, error) {
		home, _ = s.Slack.Home(user)
		return home.ID != stale.ID, nil
	})
	if err != nil {
		return home, s.explainSlackError(fmt.Errorf("%w: it published no Home tab: %w", fakeslack.ErrNoAnswer, err))
	}
	return home, nil
}

// ClickHome is Click for a button of the user's Home tab.
func (s *Sandbox) ClickHome(ctx context.Context, user, actionID, value string) error {
	ctx, cancel := context.WithTimeout(ctx, socketTimeout)
	defer cancel()
	return s.explainClickError(s.Slack.ClickHome(ctx, user, actionID, value))
}

// Submit types text into a modal of the user's and submits it. It returns the errors that the
// modal then shows, by block id. With none, the modal has closed.
func (s *Sandbox) Submit(ctx context.Context, user, viewID, text string) (map[string]string, error) {
	ctx, cancel := context.WithTimeout(ctx, socketTimeout)
	defer cancel()
	objections, err := s.Slack.Submit(ctx, user, viewID, text)
	return objections, s.explainSlackError(err)
}
