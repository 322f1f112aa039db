package bot

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/slack-go/slack"
)

// Details is a modal to read. What does not fit is cut from the longest parts, and the modal says so.
type Details struct {
	Title string
	Parts []Part
}

// Part is a piece of Details, of any length.
type Part struct {
	Heading, Text string
	// Code shows the text in a fixed font, with its spacing kept.
	Code bool
}

// Slack takes 100 blocks and 250 kB in a modal. What these leave over is for the headings and notes.
const (
	maxParts       = 16
	maxChunks      = 64
	maxChunksBytes = 220_000
)

func (d *Details) view() slack.ModalViewRequest {
	parts, hidden := firstOf(d.Parts, maxParts)
	chunks := make([][]slack.Block, len(parts))
	for i, part := range parts {
		chunks[i] = present(unfolded, part.chunks()...)
	}
	var blocks []slack.Block
	for i, kept := range share(chunks) {
		blocks = append(blocks, present(section, bold(plainWithin(parts[i].Heading, maxDialogText)))...)
		blocks = append(blocks, chunks[i][:kept]...)
		if kept < len(chunks[i]) {
			blocks = append(blocks, note("Cut here: the rest is too long for Slack."))
		}
	}
	if hidden > 0 {
		blocks = append(blocks, note(fmt.Sprintf("And %d more, too long for Slack.", hidden)))
	}
	if len(blocks) == 0 {
		blocks = append(blocks, section("There is nothing more to show."))
	}
	return modal(d.Title, "Close", blocks)
}

// share says how many chunks each part keeps. They take turns, so that a long one starves no other.
func share(chunks [][]slack.Block) []int {
	kept, count, size := make([]int, len(chunks)), 0, 0
	for turn := range maxChunks {
		for i, part := range chunks {
			if turn >= len(part) {
				continue
			}
			if count, size = count+1, size+wireSize(part[turn]); count > maxChunks || size > maxChunksBytes {
				return kept
			}
			kept[i]++
		}
	}
	return kept
}

func (p Part) chunks() []string {
	if strings.TrimSpace(p.Text) == "" {
		return nil
	}
	if p.Code {
		chunks := split(faithful(strings.Trim(p.Text, "\n")), maxText-len(fence("")))
		for i, chunk := range chunks {
			chunks[i] = fence(chunk)
		}
		return chunks
	}
	lines := strings.Split(strings.TrimSpace(p.Text), "\n")
	for i, line := range lines {
		lines[i] = inert(line)
	}
	return split(strings.Join(lines, "\n"), maxText)
}

// faithful escapes a script for someone who is to approve it: unlike escape, it keeps backticks and marks
// hidden characters. A zero-width space keeps a run of backticks from ending the fence.
func faithful(text string) string {
	return entities.Replace(strings.ReplaceAll(replaceHidden(text, utf8.RuneError), "``", "`\u200b`\u200b"))
}

// split cuts escaped text into pieces of at most limit bytes, at the end of a line where it can.
func split(text string, limit int) []string {
	var pieces []string
	for len(text) > limit {
		piece := wholePrefix(text, limit)
		if end := strings.LastIndexByte(piece, '\n'); end > 0 {
			piece = piece[:end]
		}
		pieces, text = append(pieces, piece), strings.TrimPrefix(text[len(piece):], "\n")
	}
	return append(pieces, text)
}
