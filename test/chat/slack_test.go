package chat_test

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/noderepair/noderepair/test/internal/fakeslack"
)

// drawn is a message as scripts see it: where it is and for whom, its text, its buttons and its files.
func drawn(m fakeslack.Message) string {
	text := fmt.Sprintf("in %s, for %s, wakes %s\n%s\n", m.Channel, cmp.Or(m.User, "all"), cmp.Or(strings.Join(m.Notified, " "), "nobody"), m.Shown)
	for _, button := range m.Buttons {
		text += "[" + button.Label + "] "
	}
	for _, file := range m.Files {
		text += "file " + file.Name + "\n" + file.Text
	}
	return text
}

func (s *script) show(m fakeslack.Message) { s.screen, s.message = drawn(m), m }

// messages returns those of the bot's since the script began that are wanted, oldest first.
func (s *script) messages(wanted func(fakeslack.Message) bool) []fakeslack.Message {
	return slices.DeleteFunc(box.Slack.Messages()[s.since:], func(m fakeslack.Message) bool { return m.Author != "" || !wanted(m) })
}

func (s *script) slash(args []string) {
	answer, err := box.Command(context.Background(), args[0], strings.Join(args[1:], " "))
	s.Check(err)
	s.showAnswer(args[0], answer)
}

func (s *script) ack(args []string) {
	answer, err := box.Slack.Command(s.context(), args[0], strings.Join(args[1:], " "))
	s.Check(err)
	s.showAnswer(args[0], answer)
}

// showAnswer also requires the answer's text, which is all that a screen reader gets, to be more than its headline.
func (s *script) showAnswer(user string, answer fakeslack.Reply) {
	if start := fmt.Sprintf("%.500s", answer.Shown); !strings.HasPrefix(answer.Text, start) {
		s.Fatalf("the answer's text is %q, but it shows %q", answer.Text, start)
	}
	same := s.messages(func(m fakeslack.Message) bool { return m.User == user && m.Shown == answer.Shown })
	s.show(same[len(same)-1])
}

func (s *script) mention(args []string) {
	event, err := box.Mention(context.Background(), fakeslack.Typing{User: args[0], Text: strings.Join(args[1:], " "), ThreadTS: s.thread})
	s.Check(err)
	s.thread = cmp.Or(s.thread, event.TS)
}

func (s *script) home(args []string) {
	home, err := box.Home(context.Background(), args[0])
	s.Check(err)
	s.show(fakeslack.Message{Channel: "Home", User: args[0], Shown: home.Shown, Buttons: home.Buttons})
}

// click leaves the buttons where they are, so that another person can try them.
func (s *script) click(args []string) {
	i := slices.IndexFunc(s.message.Buttons, func(b fakeslack.Button) bool { return strings.HasPrefix(b.Label, args[1]) })
	if i < 0 {
		s.Fatalf("there is no button %q in:\n%s", args[1], s.screen)
	}
	button := s.message.Buttons[i]
	if s.message.TS == "" {
		s.Check(box.ClickHome(context.Background(), args[0], button.ActionID, button.Value))
		return
	}
	s.Check(box.Click(context.Background(), args[0], s.message.TS, button.ActionID, button.Value))
}

func (s *script) refuseBlocks([]string) { box.Slack.RefuseNextBlocks() }

func (s *script) card(texts []string) {
	s.awaitMessage(texts, func() []fakeslack.Message {
		cards := s.messages(func(m fakeslack.Message) bool {
			return m.ThreadTS == "" && bytes.Contains(m.Metadata.EventPayload, []byte(s.nodeUID))
		})
		return cards[max(len(cards)-1, 0):]
	})
	s.thread = s.message.TS
}

func (s *script) reply(texts []string) {
	s.awaitMessage(texts, func() []fakeslack.Message {
		return s.messages(func(m fakeslack.Message) bool { return m.ThreadTS == s.thread })
	})
}

func (s *script) post(texts []string) {
	s.awaitMessage(texts, func() []fakeslack.Message { return s.messages(func(fakeslack.Message) bool { return true }) })
}

// awaitMessage shows the latest candidate that fits. If none ever does, it logs them all.
func (s *script) awaitMessage(texts []string, candidates func() []fakeslack.Message) {
	var missed []string
	found := eventually(func() bool {
		missed = nil
		for _, m := range slices.Backward(candidates()) {
			if shows(drawn(m), texts) {
				s.show(m)
				return true
			}
			missed = append(missed, drawn(m))
		}
		return false
	})
	if !found {
		s.Fatalf("no message fits %q, of these:\n%s", texts, strings.Join(missed, "\n\n"))
	}
	s.Logf("%s", s.screen)
}

func (s *script) count(args []string) {
	if got := len(s.messages(func(m fakeslack.Message) bool { return shows(drawn(m), args[1:]) })); strconv.Itoa(got) != args[0] {
		s.Fatalf("%d messages fit %q, want %s", got, args[1:], args[0])
	}
}
