package fakeslack

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

type pageReply struct {
	reply
	Messages []wireMessage `json:"messages"`
	HasMore  bool          `json:"has_more"`
}

func (s *Server) history(c call) (answer, *refusal) {
	messages := s.thread(place{channel: c.channel.ID})
	slices.Reverse(messages)
	return s.page(c, nil, messages, 100)
}

// replies leads every page with the parent, whatever the bounds.
func (s *Server) replies(c call) (answer, *refusal) {
	m, found := s.lookUp(c, c.args.Get("ts"))
	if !found {
		return nil, refuse("thread_not_found")
	}
	return s.page(c, []*Message{m}, s.thread(place{m.Channel, m.TS}), 1000)
}

// page answers with lead, followed by the part of messages that the call asks for.
func (s *Server) page(c call, lead, messages []*Message, defaultLimit int) (answer, *refusal) {
	limit, err := strconv.Atoi(cmp.Or(c.args.Get("limit"), "0"))
	if err != nil || limit < 0 {
		return nil, refuse("invalid_arguments", "limit must be a whole number")
	}
	limit = min(cmp.Or(limit, defaultLimit), s.config.PageSize)

	messages, refused := withinBounds(c, messages)
	if refused != nil {
		return nil, refused
	}
	if cursor := c.args.Get("cursor"); cursor != "" {
		start := slices.IndexFunc(messages, func(m *Message) bool { return cursorAt(m) == cursor })
		if start < 0 {
			return nil, refuse("invalid_cursor")
		}
		messages = messages[start:]
	}

	page := pageReply{reply: accepted, Messages: []wireMessage{}, HasMore: len(messages) > limit}
	if page.HasMore {
		page.ResponseMetadata = &responseMetadata{NextCursor: cursorAt(messages[limit])}
		messages = messages[:limit]
	}
	for _, m := range slices.Concat(lead, messages) {
		page.Messages = append(page.Messages, s.onWire(m, c.flag("include_all_metadata")))
	}
	return page, nil
}

func cursorAt(m *Message) string {
	return base64.StdEncoding.EncodeToString([]byte("next_ts:" + m.TS))
}

func withinBounds(c call, messages []*Message) ([]*Message, *refusal) {
	oldest, latest := cmp.Or(c.args.Get("oldest"), "0"), cmp.Or(c.args.Get("latest"), "9999999999")
	switch {
	case !timestamp.MatchString(oldest):
		return nil, refuse("invalid_ts_oldest")
	case !timestamp.MatchString(latest):
		return nil, refuse("invalid_ts_latest")
	}
	oldest, latest = sortable(oldest), sortable(latest)
	return slices.DeleteFunc(messages, func(m *Message) bool {
		ts := sortable(m.TS)
		if ts == oldest || ts == latest {
			return !c.flag("inclusive")
		}
		return ts < oldest || ts > latest
	}), nil
}

var timestamp = regexp.MustCompile(`^\d{1,10}(\.\d{1,6})?$`)

// sortable pads a timestamp so that it compares as text; a float would lose the last digit.
func sortable(ts string) string {
	seconds, fraction, _ := strings.Cut(ts, ".")
	return fmt.Sprintf("%010s.%.6s", seconds, fraction+"000000")
}
