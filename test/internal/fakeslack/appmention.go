package fakeslack

import (
	"context"
	"fmt"
	"regexp"
	"strings"
)

// BotHandle is what people type to mention the bot.
const BotHandle = "@noderepair"

var (
	escaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")
	// linkable is a URL, a handle, or what looks like a host name or an IP address.
	linkable = regexp.MustCompile(`https?://\S+|\B@[\w-]+|[\w-]+(\.[\w-]+){2,}|[\w-]+\.[a-zA-Z]{2,}\b`)
)

// Mention writes a message that mentions the bot: BotHandle goes before the text, unless it is in
// it. The message joins Messages, escaped and with names and links wrapped, as the app gets it.
// Mention waits for a socket until ctx ends, sends again if there is no ack, and returns after one.
func (s *Server) Mention(ctx context.Context, typed Typing) (Event, error) {
	user, err := s.actorNamed(typed.User)
	if err != nil {
		return Event{}, err
	}
	channel, err := s.channelFor(user, typed.Channel)
	if err != nil {
		return Event{}, err
	}
	if !channel.IsMember || channel.IsIM {
		return Event{}, fmt.Errorf("%w: it hears mentions only in channels that it is in", ErrUnheard)
	}
	m, err := s.write(user, place{channel.ID, typed.ThreadTS}, typed.Text)
	if err != nil {
		return Event{}, err
	}
	// The team is the app's even when the user is not: only user_team gives an outsider away.
	event := innerEvent{
		Type: appMention, User: user.ID, Team: TeamID,
		Channel: m.Channel, Text: m.Text, TS: m.TS, ThreadTS: m.ThreadTS, EventTS: m.TS,
	}
	if channel.IsExtShared {
		event.UserTeam, event.SourceTeam = user.TeamID, user.TeamID
	}
	return s.sendEvent(ctx, event)
}

func (s *Server) write(user actor, at place, text string) (Message, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.checkParent(at) != nil {
		return Message{}, fmt.Errorf("%w: no thread in %s starts at ts %q", ErrUnknownMessage, at.channel, at.threadTS)
	}
	if !strings.Contains(text, BotHandle) {
		text = strings.TrimSpace(BotHandle + " " + text)
	}
	text = linkable.ReplaceAllStringFunc(escaper.Replace(text), s.wrap)
	m := s.store(content{text: text, shown: text, blocks: encode([]block{})}, at, "")
	m.Author = user.Name
	return *m, nil
}

// wrap marks up a match of linkable. The caller holds s.mu.
func (s *Server) wrap(word string) string {
	name, isHandle := strings.CutPrefix(word, "@")
	switch user, err := s.users.named(name); {
	case word == BotHandle:
		return "<@" + BotUserID + ">"
	case isHandle && err == nil:
		return "<@" + user.ID + ">"
	case isHandle:
		return word
	case strings.Contains(word, "://"):
		return "<" + word + ">"
	}
	return "<http://" + word + "|" + word + ">"
}
