package bot

import (
	"fmt"
	"sort"
	"strings"

	"github.com/slack-go/slack"
)

const (
	// maxPageLines is more than anyone scrolls through, and bounds the work on a huge page.
	maxPageLines = 400
	// linesATurn is how many lines a section shows before the next one has its turn.
	linesATurn = 8
)

// sheet is a page as it is sent to one place.
type sheet struct {
	Page
	cluster string
	// rest says where to find what is left out.
	rest string
}

func (b *Bot) sheet(page Page, rest string) sheet { return sheet{page, b.config.Cluster, rest} }

// draw shows as many lines as fit.
func (s sheet) draw(f frame) message {
	if !f.holds(s.showing(0).blocks) {
		s.Subline.Buttons = nil
	}
	total := 0
	for _, section := range s.Sections {
		total += len(section.Lines)
	}
	// Drawing is slow and few lines fit, so the search starts from below.
	most := min(total, linesATurn)
	for most < min(total, maxPageLines) && f.holds(s.showing(most).blocks) {
		most = min(2*most, total, maxPageLines)
	}
	if m := s.showing(most); f.holds(m.blocks) {
		return m
	}
	return s.showing(sort.Search(most, func(lines int) bool { return !f.holds(s.showing(lines + 1).blocks) }))
}

// shares spreads lines over the sections. They take turns, so that a long one starves no other.
func (s sheet) shares(lines int) []int {
	shares := make([]int, len(s.Sections))
	for lines > 0 {
		for i, section := range s.Sections {
			more := min(linesATurn, lines, len(section.Lines)-shares[i])
			shares[i], lines = shares[i]+more, lines-more
		}
	}
	return shares
}

func (s sheet) showing(lines int) message {
	headline := headlineOf(s.cluster, s.Headline)
	alerted := strings.Join(mentions(s.Mention), " ")
	var c column
	c.blocks = append(c.blocks, section(joinPresent(" ", s.Tone.emoji(), bold(headline), alerted)))
	c.add(s.Subline, note)
	c.flush(note)

	hidden := 0
	for i, share := range s.shares(lines) {
		c.addSection(s.Sections[i], share)
		hidden += len(s.Sections[i].Lines) - share
	}
	switch {
	case hidden > 0:
		c.blocks = append(c.blocks, note(joinPresent(" ", "Too long for Slack: "+countLines(hidden)+" left out.", s.rest)))
	case c.clipped:
		c.blocks = append(c.blocks, note(joinPresent(" ", "Long lines are cut.", s.rest)))
	}
	return message{text: fit(joinPresent(" ", headline, alerted), maxText), blocks: c.blocks, cut: hidden > 0 || c.clipped}
}

func countLines(n int) string {
	if n == 1 {
		return "1 line"
	}
	return fmt.Sprintf("%d lines", n)
}

// column gathers lines into as few blocks as it can.
type column struct {
	blocks []slack.Block
	// pending is the text of the block under way.
	pending string
	clipped bool
}

func (c *column) addSection(section Section, share int) {
	if share == 0 {
		return
	}
	c.write(bold(plainWithin(section.Heading, maxDialogText)), unfolded)
	for _, line := range section.Lines[:share] {
		c.add(line, unfolded)
	}
	if hidden := len(section.Lines) - share; hidden > 0 {
		c.write(fmt.Sprintf("… and %d more", hidden), unfolded)
	}
	c.flush(unfolded)
}

func (c *column) add(line Line, block func(string) slack.Block) {
	text, whole := line.markup()
	c.write(text, block)
	c.clipped = c.clipped || !whole || len(line.Buttons) > maxButtons
	if len(line.Buttons) > 0 {
		c.flush(block)
		c.blocks = append(c.blocks, buttonRows(line.Buttons, rooms[0])...)
	}
}

func (c *column) write(text string, block func(string) slack.Block) {
	if len(c.pending)+len("\n")+len(text) > maxText {
		c.flush(block)
	}
	c.pending = joinPresent("\n", c.pending, text)
}

func (c *column) flush(block func(string) slack.Block) {
	c.blocks, c.pending = append(c.blocks, present(block, c.pending)...), ""
}
