package fakeslack

import (
	"context"
	"fmt"
)

// Tab is a tab of the app's own page in Slack.
type Tab string

// The app hears of both.
const (
	HomeTab     Tab = "home"
	MessagesTab Tab = "messages"
)

// OpenHome has the user open a tab of the app. It waits as Mention does.
func (s *Server) OpenHome(ctx context.Context, userName string, tab Tab) (Event, error) {
	user, err := s.memberNamed(userName)
	if err != nil {
		return Event{}, err
	}
	s.mu.Lock()
	event := innerEvent{
		Type: appHomeOpened, User: user.ID, Channel: DirectChannel(user.ID), Tab: string(tab),
		EventTS: s.nextTS(), View: s.homes[userName].wire,
	}
	s.mu.Unlock()
	return s.sendEvent(ctx, event)
}

// Home returns the named user's Home tab, if the app has published one.
func (s *Server) Home(userName string) (View, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	home, published := s.homes[userName]
	return home.View, published
}

// ClickHome is Click for a button of the user's Home tab. It has no channel and no response URL.
func (s *Server) ClickHome(ctx context.Context, userName, actionID, value string) error {
	user, err := s.memberNamed(userName)
	if err != nil {
		return err
	}
	s.mu.Lock()
	home, published := s.homes[userName]
	payload := s.press(user, home.Buttons, actionID, value)
	s.mu.Unlock()
	if !published {
		return fmt.Errorf("%w: the bot has published no Home tab for %s", ErrUnknownView, userName)
	}
	payload.Container, payload.View = clickContainer{Type: "view", ViewID: home.ID}, home.wire
	return s.sendClick(ctx, payload, nil)
}

// publishHome needs s.mu held.
func (s *Server) publishHome(c call) (answer, *refusal) {
	user, found := s.users.byID(c.args.Get("user_id"))
	switch hash := c.args.Get("hash"); {
	case !s.app.tabs.Home:
		return nil, refuse("not_enabled")
	case !found || user.TeamID != TeamID:
		return nil, refuse("invalid_arguments", "user_id is no member of the workspace")
	case hash != "" && hash != s.homes[user.Name].wire.Hash:
		return nil, refuse("hash_conflict")
	}
	home, refused := s.acceptView(c, inHome, (*layout).home)
	if refused != nil {
		return nil, refused
	}
	s.homes[user.Name] = home
	return viewReply{accepted, home.wire}, nil
}

// home checks what a Home tab has around its blocks.
func (l *layout) home(v sentView) View {
	l.require(v.Type == "home", "/type", "must be home")
	l.require(v.Title == nil && v.Submit == nil && v.Close == nil && !v.ClearOnClose, "/view", "has members of a modal")
	return View{Buttons: l.buttons}
}
