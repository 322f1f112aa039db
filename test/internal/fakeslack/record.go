package fakeslack

import (
	"slices"
	"time"
)

// Version is a message as a post or an update left it.
type Version struct {
	At time.Time
	Message
}

// Versions returns every post and update, oldest first, those of deleted messages too.
func (s *Server) Versions() []Version {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.versions)
}

// Troubled reports whether a test has taken Slack down, made a method fail, or archived Channel.
func (s *Server) Troubled() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	archived := slices.ContainsFunc(s.channels, func(c Conversation) bool { return c.ID == Channel && c.IsArchived })
	return s.down || len(s.failures) > 0 || archived
}

// recordVersion needs s.mu held.
func (s *Server) recordVersion(m *Message) {
	s.versions = append(s.versions, Version{s.config.Now(), *m})
}
