package bot

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/slack-go/slack/slackevents"
)

// rememberEvents outlasts Slack's last retry, which comes after about five minutes.
const rememberEvents = 15 * time.Minute

// seenEvents tells a retry from a new event. The zero value is ready.
type seenEvents struct {
	mu   sync.Mutex
	came map[string]time.Time // by event id
}

func (s *seenEvents) isNew(id string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, seen := s.came[id]; seen {
		return false
	}
	if s.came == nil {
		s.came = map[string]time.Time{}
	}
	maps.DeleteFunc(s.came, func(_ string, came time.Time) bool { return time.Since(came) > rememberEvents })
	s.came[id] = time.Now()
	return true
}

func (s *session) event(ctx context.Context, event slackevents.EventsAPIEvent) {
	callback, isCallback := event.Data.(*slackevents.EventsAPICallbackEvent)
	if !isCallback || !s.events.isNew(callback.EventID) {
		return
	}
	switch inner := event.InnerEvent.Data.(type) {
	case *slackevents.AppMentionEvent:
		s.mentioned(ctx, inner, callback)
	case *slackevents.AppHomeOpenedEvent:
		if inner.Tab == "home" {
			s.drawHome(ctx, inner.User)
		}
	}
}
