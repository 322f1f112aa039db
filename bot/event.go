package bot

import (
	"context"
	"time"

	"github.com/slack-go/slack/slackevents"
)

// retriesEnd is when Slack has stopped sending an event again. Its last try comes after about five minutes.
const retriesEnd = 10 * time.Minute

func (s *session) event(ctx context.Context, event slackevents.EventsAPIEvent, retried bool) {
	callback, isCallback := event.Data.(*slackevents.EventsAPICallbackEvent)
	if !isCallback {
		return
	}
	if _, isNew := s.events.add(callback.EventID, struct{}{}); !isNew {
		return
	}
	switch inner := event.InnerEvent.Data.(type) {
	case *slackevents.AppMentionEvent:
		// The event's own time is not used, since that would trust two clocks to agree.
		s.mentioned(ctx, mentionEvent{AppMentionEvent: inner, callback: callback, maybeDone: retried && time.Since(s.began) < retriesEnd})
	case *slackevents.AppHomeOpenedEvent:
		if inner.Tab == "home" {
			s.homeOpened(ctx, inner.User)
		}
	}
}
