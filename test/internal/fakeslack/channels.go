package fakeslack

import (
	"cmp"
	"fmt"
	"slices"
)

// Conversation is a channel, or the direct messages between the bot and one person.
type Conversation struct {
	ID   string `json:"id"`
	Name string `json:"name,omitempty"`
	// IsMember says that the bot is in it.
	IsMember    bool `json:"is_member"`
	IsArchived  bool `json:"is_archived"`
	IsExtShared bool `json:"is_ext_shared"`
	IsIM        bool `json:"is_im"`
	// With is the name of the person in direct messages.
	With string `json:"-"`
}

func firstChannels() []Conversation {
	return []Conversation{
		{ID: Channel, Name: ChannelName, IsMember: true, IsExtShared: true},
		{ID: SecondChannel, Name: "gpu-team", IsMember: true},
		{ID: ArchivedChannel, Name: "old-repairs", IsMember: true, IsArchived: true},
		{ID: UnjoinedChannel, Name: "random"},
	}
}

// DirectChannel is the id of the direct messages between the bot and the user with this id.
// The bot can use it only after conversations.open.
func DirectChannel(userID string) string { return "D" + userID }

func (c Conversation) has(userName, teamID string) bool {
	if c.IsIM {
		return c.With == userName
	}
	return c.IsExtShared || teamID == TeamID
}

// Conversations returns the channels, and then the direct messages that the bot has opened.
func (s *Server) Conversations() []Conversation {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.channels)
}

// channelFor finds a channel that the user can write in. An empty id means Channel.
func (s *Server) channelFor(user actor, id string) (Conversation, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	c, found := s.channelByID(cmp.Or(id, Channel))
	if !found || c.IsArchived || !c.has(user.Name, user.TeamID) {
		return c, fmt.Errorf("%w: %s can write in none with id %q", ErrUnknownChannel, user.Name, id)
	}
	return c, nil
}

// access is what a method needs of the channel that it names.
type access int

const (
	noChannel access = iota
	seeChannel
	readChannel
	writeChannel
)

// The methods below need s.mu held.

func (s *Server) channelByID(id string) (Conversation, bool) {
	return find(s.channels, func(c Conversation) bool { return c.ID == id })
}

func (s *Server) isIn(user actor, channelID string) bool {
	c, _ := s.channelByID(channelID)
	return c.has(user.Name, user.TeamID)
}

func (s *Server) openChannel(id string, need access) (Conversation, *refusal) {
	c, found := s.channelByID(id)
	switch {
	case !found && need >= seeChannel:
		return c, refuse("channel_not_found")
	case !c.IsMember && need >= readChannel:
		return c, refuse("not_in_channel")
	case c.IsArchived && need >= writeChannel:
		return c, refuse("is_archived")
	case c.IsIM && need == readChannel:
		return c, s.requireScope("im:history")
	case c.IsIM && need == writeChannel && !s.app.tabs.Messages:
		return c, refuse("messages_tab_disabled")
	}
	return c, nil
}

func (s *Server) openDirect(c call) (answer, *refusal) {
	user, found := s.users.byID(c.args.Get("users"))
	switch {
	case !found:
		return nil, refuse("user_not_found")
	case user.IsBot:
		return nil, refuse("cannot_dm_bot")
	case user.Deleted:
		return nil, refuse("user_disabled")
	}
	id := DirectChannel(user.ID)
	if _, open := s.channelByID(id); !open {
		s.channels = append(s.channels, Conversation{ID: id, IsMember: true, IsIM: true, With: user.Name})
	}
	return struct {
		reply
		Channel reference `json:"channel"`
	}{accepted, reference{id}}, nil
}
