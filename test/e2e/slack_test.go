package e2e_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/noderepair/noderepair/test/internal/fakeslack"
)

func (n *node) cards() []fakeslack.Message {
	uid := []byte(n.uid)
	return slices.DeleteFunc(n.box.Slack.Messages(), func(m fakeslack.Message) bool {
		return m.ThreadTS != "" || !bytes.Contains(m.Metadata.EventPayload, uid)
	})
}

// awaitCard waits for the node's card to show every part, and requires it to be the only card.
func (n *node) awaitCard(parts ...string) fakeslack.Message {
	n.t.Helper()
	var cards []fakeslack.Message
	await(n.t, fmt.Sprintf("the card of %s to show %q", n.name, parts), func() bool {
		cards = n.cards()
		return len(cards) > 0 && !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(cards[len(cards)-1].Shown, part) })
	})
	if len(cards) != 1 {
		n.t.Fatalf("%s has %d cards, want 1", n.name, len(cards))
	}
	return cards[0]
}

func (n *node) thread(card fakeslack.Message) []fakeslack.Message {
	return slices.DeleteFunc(n.box.Slack.Messages(), func(m fakeslack.Message) bool { return m.ThreadTS != card.TS })
}

func shown(messages []fakeslack.Message) string {
	var text strings.Builder
	for _, m := range messages {
		text.WriteString(m.Shown + "\n")
	}
	return text.String()
}

func (n *node) awaitReply(part string) fakeslack.Message {
	n.t.Helper()
	card := n.awaitCard()
	var reply fakeslack.Message
	await(n.t, fmt.Sprintf("the thread of %s to show %q", n.name, part), func() bool {
		replies := n.thread(card)
		i := slices.IndexFunc(replies, func(m fakeslack.Message) bool { return strings.Contains(m.Shown, part) })
		if i >= 0 {
			reply = replies[i]
		}
		return i >= 0
	})
	return reply
}

// awaitHealed waits for the end of a story, and requires that the thread told nothing twice.
func (n *node) awaitHealed() fakeslack.Message {
	n.t.Helper()
	card := n.awaitCard(n.name + " healed")
	n.awaitReply("Healed by")
	told := map[string]bool{}
	for _, reply := range n.thread(card) {
		key := string(reply.Metadata.EventPayload)
		if told[key] {
			n.t.Errorf("the thread repeats %q", reply.Shown)
		}
		told[key] = true
	}
	return card
}

// awaitCall waits for a new post that wakes exactly those users.
func (n *node) awaitCall(part string, users ...string) {
	n.t.Helper()
	if woken := n.awaitReply(part).Notified; !slices.Equal(woken, users) {
		n.t.Errorf("%q woke %v, want %v", part, woken, users)
	}
}

func actions(card fakeslack.Message) []string {
	var ids []string
	for _, button := range card.Buttons {
		ids = append(ids, button.ActionID)
	}
	return ids
}

// wantButtons requires exactly those buttons, and after them the ones that any open card has.
func (n *node) wantButtons(card fakeslack.Message, ids ...string) {
	n.t.Helper()
	if got, want := actions(card), slices.Concat(ids, []string{"take", "snooze", "details"}); !slices.Equal(got, want) {
		n.t.Errorf("buttons = %v, want %v", got, want)
	}
}

// screen is a card as someone last saw it, and the value of the button under their thumb.
type screen struct {
	*node
	card  fakeslack.Message
	value string
}

// awaitButton waits for the card to show the parts and to offer the action.
func (n *node) awaitButton(action string, parts ...string) screen {
	n.t.Helper()
	var seen screen
	await(n.t, fmt.Sprintf("the card of %s to offer %s", n.name, action), func() bool {
		card := n.awaitCard(parts...)
		i := slices.Index(actions(card), action)
		if i >= 0 {
			seen = screen{n, card, card.Buttons[i].Value}
		}
		return i >= 0
	})
	return seen
}

// press clicks a button as soon as the card offers it.
func (n *node) press(user, action string) {
	n.t.Helper()
	n.awaitButton(action).click(user, action)
}

func (n *node) awaitAsk(operation string) screen {
	n.t.Helper()
	ask := n.awaitButton("approve", "run "+operation+" on "+n.name+"?")
	n.wantButtons(ask.card, "approve", "deny")
	return ask
}

func (s screen) click(user, action string) {
	s.t.Helper()
	must(s.t, s.box.Click(s.t.Context(), user, s.card.TS, action, s.value))
}

// clickRefused clicks, and waits for a new message that only that user sees.
func (s screen) clickRefused(user, action, why string) {
	s.t.Helper()
	s.box.looking.Lock()
	defer s.box.looking.Unlock()
	before := len(s.box.Slack.Messages())
	s.click(user, action)
	await(s.t, fmt.Sprintf("%s to be told %q", user, why), func() bool {
		return slices.ContainsFunc(s.box.Slack.Messages()[before:], func(m fakeslack.Message) bool {
			return m.User == user && strings.Contains(m.Shown, why)
		})
	})
}

// awaitModal waits for a modal with that title on the user's screen.
func (n *node) awaitModal(user, title string) fakeslack.View {
	n.t.Helper()
	var view fakeslack.View
	await(n.t, fmt.Sprintf("%s to see the modal %q", user, title), func() bool {
		for _, open := range n.box.Slack.Views(user) {
			if open.Title == title {
				view = open
			}
		}
		return view.ID != ""
	})
	n.t.Logf("modal %q:\n%.3000s", title, view.Shown)
	return view
}

// details opens "Evidence and script", which anyone in the workspace may.
func (n *node) details() string {
	n.t.Helper()
	n.press("viewer", "details")
	return n.awaitModal("viewer", n.name).Shown
}
