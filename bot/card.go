package bot

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/slack-go/slack"
)

// Tone is how a message should strike its reader. It picks the symbol.
type Tone string

// The tones.
const (
	ToneAlarm   Tone = "alarm"
	ToneAsk     Tone = "ask"
	ToneWorking Tone = "working"
	ToneWaiting Tone = "waiting"
	ToneDone    Tone = "done"
	ToneFailed  Tone = "failed"
	ToneWell    Tone = "well"
	ToneOver    Tone = "over"
)

var emojis = map[Tone]string{
	ToneAlarm: "🔴", ToneAsk: "🟡", ToneWorking: "🔧", ToneWaiting: "⏳",
	ToneDone: "☑️", ToneFailed: "❌", ToneWell: "✅", ToneOver: "⚪",
}

func (t Tone) emoji() string { return emojis[t] }

// Card is an incident as it stands. Every string is plain text, and may come from a node.
type Card struct {
	CardTag
	Tone Tone
	// Headline is the push notification: the ask or the news, and the node.
	Headline string
	// Labels are a few words each, such as the state and the pool.
	Labels   []string
	Since    time.Time
	Problems []Problem
}

// CardTag travels with a card as metadata, so that it can be found again.
type CardTag struct {
	Incident string
	Node     string
	NodeUID  string
	Open     bool
}

// Problem is one fault on a card.
type Problem struct {
	Cause    string
	Evidence []string
	Tried    []Attempt
	// Next is the step that is asked for or held.
	Next *Step
	// Status says what is happening or why nothing is, and Until when that ends.
	Status string
	Until  time.Time
	// Advice is what a person should do.
	Advice string
	// Warning is a mistake in the set-up that bears on this fault.
	Warning    string
	ApprovedBy []User
	DeniedBy   *User
	Ask        *Ask
}

// User is a member of the workspace.
type User struct {
	ID, Name string
}

// Attempt is a repair that was started.
type Attempt struct {
	Operation string
	// ApprovedBy is empty if a rule started it.
	ApprovedBy []User
	At         time.Time
	Result     string
}

// Step is a repair that has not started.
type Step struct {
	Operation, Risk, Description string
	// Then is the operation that would follow unasked.
	Then string
}

// Ask puts buttons on a card.
type Ask struct {
	// Value comes back in the Click.
	Value string
	// Expired leaves only the button that asks again.
	Expired bool
	// Approved leaves only Deny, for a step that a guard still holds.
	Approved bool
}

// A message's blocks are refused somewhere above 11,000 characters, and at 50 blocks.
const (
	maxCardBytes  = 9000
	maxCardBlocks = 40
	maxAttempts   = 4
)

func (c Card) render(cluster string) message {
	headline := plain(cluster + ": " + c.Headline)
	labels := make([]string, len(c.Labels))
	for i, text := range c.Labels {
		labels[i] = plain(text)
	}
	card := message{text: headline, blocks: []slack.Block{
		section(c.Tone.emoji() + " *" + headline + "*"),
		note(strings.Join(append(labels, "since "+dateAndClock(c.Since)), " · ")),
	}}
	for i, problem := range c.Problems {
		blocks := problem.blocks()
		if i > 0 {
			blocks = append([]slack.Block{slack.NewDividerBlock()}, blocks...)
			if !fits(append(blocks, card.blocks...)) {
				card.blocks = append(card.blocks, note(fmt.Sprintf("And %d more on this node, none more urgent.", len(c.Problems)-i)))
				break
			}
		}
		card.blocks = append(card.blocks, blocks...)
	}
	return card
}

func fits(blocks []slack.Block) bool {
	data, err := json.Marshal(blocks)
	return err == nil && len(data) <= maxCardBytes && len(blocks) <= maxCardBlocks
}

func (p Problem) blocks() []slack.Block {
	cause := "*Cause:* " + plain(p.Cause)
	if len(p.Evidence) > 0 {
		cause += "\n" + fenced(strings.Join(p.Evidence, "\n"))
	}
	blocks := []slack.Block{section(cause)}
	for _, text := range []string{p.tried(), p.next(), p.status()} {
		if text != "" {
			blocks = append(blocks, section(text))
		}
	}
	if p.Ask != nil {
		blocks = append(blocks, p.Ask.buttons())
	}
	return blocks
}

func (p Problem) tried() string {
	if len(p.Tried) == 0 {
		return ""
	}
	lines := []string{"*Repairs:*"}
	earlier := max(len(p.Tried)-maxAttempts, 0)
	if earlier > 0 {
		lines = append(lines, fmt.Sprintf("• %d earlier, in the thread", earlier))
	}
	for _, attempt := range p.Tried[earlier:] {
		who := "automatic"
		if len(attempt.ApprovedBy) > 0 {
			who = "approved by " + names(attempt.ApprovedBy)
		}
		lines = append(lines, fmt.Sprintf("• %s (%s, %s): %s", code(attempt.Operation), who, clock(attempt.At), fit(plain(attempt.Result), 400)))
	}
	return strings.Join(lines, "\n")
}

func (p Problem) next() string {
	if p.Next == nil {
		return ""
	}
	plan := fmt.Sprintf("*Plan:* %s (%s). %s", code(p.Next.Operation), plain(p.Next.Risk), plain(p.Next.Description))
	if p.Next.Then != "" {
		plan += " If that does not help, " + code(p.Next.Then) + " follows by itself."
	}
	return plan
}

func (p Problem) status() string {
	status := plain(p.Status)
	if p.DeniedBy != nil {
		status = "Denied by " + names([]User{*p.DeniedBy}) + ". " + status
	}
	if len(p.ApprovedBy) > 0 {
		status = "Approved by " + names(p.ApprovedBy) + ". " + status
	}
	if !p.Until.IsZero() {
		status = strings.TrimSuffix(status, ".") + ", until " + clock(p.Until) + "."
	}
	if p.Advice != "" {
		status += "\n*What you can do:* " + plain(p.Advice)
	}
	if p.Warning != "" {
		status += "\n⚠️ " + plain(p.Warning)
	}
	return strings.TrimSpace(status)
}

// names shows people as mentions, which a user cannot fake by changing their name.
func names(users []User) string {
	ids := make([]string, len(users))
	for i, user := range users {
		ids[i] = user.ID
	}
	return mentions(ids, " and ")
}

func (a *Ask) buttons() slack.Block {
	button := func(action Action, text string) *slack.ButtonBlockElement {
		return slack.NewButtonBlockElement(string(action), a.Value, label(text))
	}
	if a.Expired {
		return slack.NewActionBlock("", button(AskAgain, "Ask again"))
	}
	deny := button(Deny, "Deny").WithStyle(slack.StyleDanger)
	if a.Approved {
		return slack.NewActionBlock("", deny)
	}
	return slack.NewActionBlock("", button(Approve, "Approve").WithStyle(slack.StylePrimary), deny)
}

// Reply is one message in a card's thread. Every string is plain text.
type Reply struct {
	// Key travels with the reply as metadata, so that it is posted once.
	Key    string
	Tone   Tone
	Text   string
	Detail string
	Output string
	// Mention holds the user ids to notify. Only a new message notifies; an edit of the card does not.
	Mention []string
}

func (r Reply) render(cluster string) message {
	text := plain(r.Text)
	if len(r.Mention) > 0 {
		text = plain(cluster+": "+r.Text) + " " + mentions(r.Mention, " ")
	}
	reply := message{text: fit(text, maxText), blocks: []slack.Block{section(r.Tone.emoji() + " " + text)}}
	if strings.TrimSpace(r.Output) != "" {
		reply.blocks = append(reply.blocks, section(fencedTail(r.Output)))
	}
	if r.Detail != "" {
		reply.blocks = append(reply.blocks, note(plain(r.Detail)))
	}
	return reply
}
