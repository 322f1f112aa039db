package bot

import (
	"fmt"
	"slices"

	"github.com/slack-go/slack"
)

const (
	maxCluster  = 100
	maxHeadline = 600
	maxLabel    = 100
	maxLabels   = 500
)

// room is how much of a problem is shown. Sizes are bytes after escaping.
type room struct {
	evidence, attempts     bool
	sentence               int
	plan, costLine, dialog int
}

// rooms are tried in order. The story gives way before what a decision rests on, and the last holds any input.
var rooms = []room{
	{evidence: true, attempts: true, sentence: maxSentence, plan: 2000, costLine: 270, dialog: maxDialogText},
	{attempts: true, sentence: 300, plan: 2000, costLine: 270, dialog: maxDialogText},
	{sentence: 200, plan: 2000, costLine: 270, dialog: maxDialogText},
	{sentence: 100, plan: 600, costLine: 120, dialog: 100},
}

func (c Card) render(cluster string, f frame) message {
	headline := headlineOf(cluster, c.Headline)
	body, foot := c.lead(c.head(headline), f)
	for i := 1; i < len(c.Problems); i++ {
		longer, fitted := c.follow(body, c.Problems[i], foot, f)
		if !fitted {
			body = append(body, note(fmt.Sprintf("And %d more on this node, none more urgent.", len(c.Problems)-i)))
			break
		}
		body = longer
	}
	return message{text: headline, blocks: append(body, foot...)}
}

func (c Card) head(headline string) []slack.Block {
	labels := make([]string, len(c.Labels))
	for i, text := range c.Labels {
		labels[i] = plainWithin(text, maxLabel)
	}
	head := []slack.Block{
		section(c.Tone.emoji() + " " + bold(headline)),
		note(joinPresent(" · ", fit(joinPresent(" · ", labels...), maxLabels), "since "+dateAndClock(c.Since))),
	}
	if c.TakenBy != nil {
		head = append(head, section("🙋 Taken by "+names(*c.TakenBy)+"."))
	}
	return head
}

// lead lays out what is never left out: the head, the first problem and the node's buttons.
func (c Card) lead(head []slack.Block, f frame) (body, foot []slack.Block) {
	for _, r := range rooms {
		body, foot = head, buttonRows(c.Buttons, r)
		if len(c.Problems) > 0 {
			body = slices.Concat(head, c.view(c.Problems[0], r).blocks())
		}
		if f.holds(slices.Concat(body, foot)) {
			break
		}
	}
	return body, foot
}

// follow adds a further problem, if it fits in any room.
func (c Card) follow(body []slack.Block, p Problem, foot []slack.Block, f frame) (longer []slack.Block, fitted bool) {
	for _, r := range rooms {
		longer = slices.Concat(body, []slack.Block{slack.NewDividerBlock()}, c.view(p, r).blocks())
		if f.holds(slices.Concat(longer, foot)) {
			return longer, true
		}
	}
	return nil, false
}

func (c Card) view(p Problem, r room) problemView {
	decides := slices.ContainsFunc(p.Buttons, func(b Button) bool { return b.Action != ShowDetails && b.URL == "" })
	return problemView{Problem: p, room: r, since: c.Since, asks: decides || c.Tone == ToneAsk}
}

func headlineOf(cluster, text string) string {
	return fit(plainWithin(cluster, maxCluster)+": "+inert(text), maxHeadline)
}
