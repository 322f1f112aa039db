package fakeslack

import (
	"bytes"
	"encoding/json"
	"strings"
)

// writeReply answers chat.postMessage and chat.update.
type writeReply struct {
	reply
	Channel string      `json:"channel"`
	TS      string      `json:"ts"`
	Text    string      `json:"text"`
	Message wireMessage `json:"message"`

	stored Message
}

func (s *Server) written(m *Message) writeReply {
	s.recordVersion(m)
	return writeReply{accepted, m.Channel, m.TS, m.Text, s.onWire(m, true), *m}
}

func (s *Server) postMessage(c call) (answer, *refusal) {
	at := place{c.channel.ID, c.args.Get("thread_ts")}
	if refused := s.checkParent(at); refused != nil {
		return nil, refused
	}
	metadata, refused := metadataOf(c, Metadata{})
	if refused != nil {
		return nil, refused
	}
	body, refused := s.contentOf(c)
	if refused != nil {
		return nil, refused
	}
	for _, unfurl := range []string{"unfurl_links", "unfurl_media"} {
		if !c.args.Has(unfurl) || c.flag(unfurl) {
			s.violate("%s: %s is not false, so Slack fetches links in the text", c.method, unfurl)
		}
	}
	m := s.store(body, at, "")
	m.Metadata = metadata
	return s.written(m), nil
}

// update replaces both text and blocks, so text alone removes the blocks.
func (s *Server) update(c call) (answer, *refusal) {
	m, found := s.lookUp(c, c.args.Get("ts"))
	if !found {
		return nil, refuse("message_not_found")
	}
	if m.Author != "" {
		return nil, refuse("cant_update_message")
	}
	metadata, refused := metadataOf(c, m.Metadata)
	if refused != nil {
		return nil, refused
	}
	body, refused := s.contentOf(c)
	if refused != nil {
		return nil, refused
	}
	m.edit(body)
	m.Metadata = metadata
	return s.written(m), nil
}

func (s *Server) postEphemeral(c call) (answer, *refusal) {
	user, found := s.users.byID(c.args.Get("user"))
	if !found || !c.channel.has(user.Name, user.TeamID) {
		return nil, refuse("user_not_in_channel")
	}
	at := place{c.channel.ID, c.args.Get("thread_ts")}
	if refused := s.checkParent(at); refused != nil {
		return nil, refused
	}
	body, refused := s.contentOf(c)
	if refused != nil {
		return nil, refused
	}
	return struct {
		reply
		MessageTS string `json:"message_ts"`
	}{accepted, s.whisper(c.method, body, at, user.Name)}, nil
}

// whisper stores an ephemeral message and returns its ts.
func (s *Server) whisper(source string, body content, at place, userName string) string {
	if at.threadTS != "" && len(s.thread(at)) == 0 {
		s.violate("%s: Slack never shows an ephemeral message in a thread that has no replies", source)
		return s.nextTS()
	}
	return s.store(body, at, userName).TS
}

func (s *Server) getPermalink(c call) (answer, *refusal) {
	m, found := s.lookUp(c, c.args.Get("message_ts"))
	if !found {
		return nil, refuse("message_not_found")
	}
	link := workspaceURL + "archives/" + m.Channel + "/p" + strings.Replace(m.TS, ".", "", 1)
	if m.ThreadTS != "" {
		link += "?thread_ts=" + m.ThreadTS + "&cid=" + m.Channel
	}
	return struct {
		reply
		Channel   string `json:"channel"`
		Permalink string `json:"permalink"`
	}{accepted, m.Channel, link}, nil
}

func (s *Server) checkParent(at place) *refusal {
	parent, found := s.visibleTo("", at.threadTS)
	switch {
	case at.threadTS == "":
		return nil
	case !found || parent.Channel != at.channel:
		return refuse("thread_not_found")
	case parent.ThreadTS != "":
		return refuse("cannot_reply_to_message", "thread_ts must be the parent's ts, not a reply's")
	}
	return nil
}

func (s *Server) contentOf(c call) (content, *refusal) {
	for _, name := range []string{"attachments", "markdown_text", "reply_broadcast"} {
		if c.args.Has(name) {
			return content{}, refuse("invalid_arguments", "the stand-in does not know "+name)
		}
	}
	if c.args.Get("parse") != "none" || c.flag("link_names") {
		s.violate("%s: send parse=none and no link_names, or bare names and links become live", c.method)
	}
	return s.accept(c.method, c.args.Get("text"), []byte(c.args.Get("blocks")))
}

// metadataOf returns the call's metadata, or current if it carries none.
func metadataOf(c call, current Metadata) (Metadata, *refusal) {
	if !c.args.Has("metadata") {
		return current, nil
	}
	var m Metadata
	if err := json.Unmarshal([]byte(c.args.Get("metadata")), &m); err != nil {
		return m, refuse("invalid_metadata_format", err.Error())
	}
	if m.EventType == "" || !bytes.HasPrefix(m.EventPayload, []byte("{")) {
		return m, refuse("invalid_metadata_schema", "metadata needs an event_type, and an object as event_payload")
	}
	return m, nil
}
