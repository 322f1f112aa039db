package sandbox

import (
	"context"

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

// Submit types text into a modal of the user's and submits it. It returns the errors that the
// modal then shows, by block id. With none, the modal has closed.
func (s *Sandbox) Submit(ctx context.Context, user, viewID, text string) (map[string]string, error) {
	ctx, cancel := context.WithTimeout(ctx, socketTimeout)
	defer cancel()
	objections, err := s.Slack.Submit(ctx, user, viewID, text)
	return objections, s.explainSlackError(err)
}
