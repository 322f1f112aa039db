package fakeslack

import (
	"encoding/json"
	"fmt"
	"slices"
)

// Message is a message as it stands. Its slices are shared, so treat them as read-only.
type Message struct {
	Channel string `json:"channel"`
	TS      string `json:"ts"`
	// ThreadTS is the parent's TS in a reply, and otherwise empty.
	ThreadTS string `json:"thread_ts"`
	// User is the name of the one person who sees an ephemeral message, and otherwise empty.
	User   string          `json:"user,omitempty"`
	Text   string          `json:"text"`
	Blocks json.RawMessage `json:"blocks"`
	// Author is the name of the person who wrote it, and empty if the bot did.
	Author string `json:"author,omitempty"`
	Files  []File `json:"files,omitempty"`

	// Shown is what a reader sees, still in mrkdwn: a line for each text in the blocks other than
	// buttons and their dialogs, or Text if there are no blocks.
	Shown   string   `json:"-"`
	Buttons []Button `json:"-"`
	// Notified names those whom the message alerted, by name or through a user group. Edits and
	// ephemeral messages alert nobody, and nothing alerts a bot or a deactivated account.
	Notified []string `json:"-"`
	Metadata Metadata `json:"-"`
	// Edits counts the updates so far.
	Edits int `json:"-"`
}

// Button is a button of a Message or of a Home tab.
type Button struct {
	BlockID, ActionID, Label, Value string
	// Confirm is the text of its confirm dialog, if it has one. Click stands for a yes to it.
	Confirm string
	// URL is what a link button opens. The app hears of its clicks all the same.
	URL string
}

// Metadata is what the app attached to a message.
type Metadata struct {
	EventType    string          `json:"event_type"`
	EventPayload json.RawMessage `json:"event_payload,omitempty"`
}

// Messages returns the messages of all channels, oldest first, with thread replies and ephemeral ones.
func (s *Server) Messages() []Message {
	s.mu.Lock()
	defer s.mu.Unlock()
	messages := make([]Message, len(s.messages))
	for i, m := range s.messages {
		messages[i] = *m
	}
	return messages
}

// place is a channel, or a thread in it.
type place struct{ channel, threadTS string }

func (m *Message) ephemeral() bool { return m.User != "" }

func (m *Message) show(c content) {
	m.Text, m.Blocks, m.Shown, m.Buttons = c.text, c.blocks, c.shown, c.buttons
}

func (m *Message) edit(c content) {
	m.show(c)
	m.Edits++
}

// The methods below need s.mu held.

// store adds a message, which is ephemeral if it has a user.
func (s *Server) store(c content, at place, userName string) *Message {
	m := &Message{Channel: at.channel, TS: s.nextTS(), ThreadTS: at.threadTS, User: userName}
	m.show(c)
	if !m.ephemeral() {
		m.Notified = c.mentioned
	}
	s.messages = append(s.messages, m)
	return m
}

func (s *Server) nextTS() string {
	s.lastStamp = max(s.lastStamp+1, s.config.Now().UnixMicro())
	return fmt.Sprintf("%d.%06d", s.lastStamp/1e6, s.lastStamp%1e6)
}

// visibleTo finds a message that the user can see. With no name it finds none that is ephemeral.
func (s *Server) visibleTo(userName, ts string) (*Message, bool) {
	return find(s.messages, func(m *Message) bool { return m.TS == ts && (!m.ephemeral() || m.User == userName) })
}

// lookUp finds a message as the Web API does, which cannot reach ephemeral ones.
func (s *Server) lookUp(c call, ts string) (*Message, bool) {
	m, found := s.visibleTo("", ts)
	return m, found && c.channel.ID == m.Channel
}

// thread returns the lasting messages of a place, oldest first.
func (s *Server) thread(at place) []*Message {
	return slices.DeleteFunc(slices.Clone(s.messages), func(m *Message) bool { return place{m.Channel, m.ThreadTS} != at || m.ephemeral() })
}

// wireMessage is a message as Slack sends it to the app.
type wireMessage struct {
	Type       string          `json:"type"`
	TS         string          `json:"ts"`
	ThreadTS   string          `json:"thread_ts,omitempty"`
	ReplyCount int             `json:"reply_count,omitempty"`
	User       string          `json:"user"`
	BotID      string          `json:"bot_id,omitempty"`
	AppID      string          `json:"app_id,omitempty"`
	Team       string          `json:"team"`
	Text       string          `json:"text"`
	Blocks     json.RawMessage `json:"blocks"`
	Metadata   Metadata        `json:"metadata,omitzero"`
}

func (s *Server) onWire(m *Message, withPayload bool) wireMessage {
	w := wireMessage{
		Type: "message", TS: m.TS, ThreadTS: m.ThreadTS, ReplyCount: len(s.thread(place{m.Channel, m.TS})),
		User: BotUserID, BotID: BotID, AppID: appID, Team: TeamID,
		Text: m.Text, Blocks: m.Blocks, Metadata: m.Metadata,
	}
	if m.Author != "" {
		w.User, w.BotID, w.AppID = s.users.mustBeNamed(m.Author).ID, "", ""
	}
	if w.ReplyCount > 0 {
		w.ThreadTS = m.TS
	}
	if !withPayload {
		w.Metadata.EventPayload = nil
	}
	return w
}
