package fakeslack

import (
	"regexp"
	"slices"
)

var mention = regexp.MustCompile(`<(@|!subteam\^|!(?:channel|here|everyone|group|subteam)\b)([^>|]*)[^>]*>`)

// checkMarkup records mrkdwn that a reader would suffer from, and names the people whom it would
// alert in a new message. The caller holds s.mu.
func (s *Server) checkMarkup(source, text string, texts []textObject) (names []string) {
	ids := s.mentioned(source, text)
	for _, t := range texts {
		if t.Type != mrkdwn {
			continue
		}
		if !t.Verbatim {
			s.violate("%s: mrkdwn without verbatim makes a bare @here live: %q", source, t.Text)
		}
		ids = append(ids, s.mentioned(source, t.Text)...)
	}
	for _, id := range ids {
		if user, known := s.users.byID(id); known && user.canBeAlerted() && !slices.Contains(names, user.Name) {
			names = append(names, user.Name)
		}
	}
	return names
}

// mentioned gives the ids of the users mentioned, by themselves or through a user group. Any other
// mention is taken for foreign text left unescaped.
func (s *Server) mentioned(source, markup string) (ids []string) {
	for _, match := range mention.FindAllStringSubmatch(markup, -1) {
		switch whole, kind, id := match[0], match[1], match[2]; kind {
		case "@":
			if _, known := s.users.byID(id); !known && id != BotUserID {
				s.violate("%s: %s mentions nobody in the channel", source, whole)
			}
			ids = append(ids, id)
		case "!subteam^":
			group, known := s.groupByID(id)
			if !known {
				s.violate("%s: %s mentions no user group of the workspace", source, whole)
			}
			ids = append(ids, group.Users...)
		default:
			s.violate("%s: %s alerts a whole group", source, whole)
		}
	}
	return ids
}
