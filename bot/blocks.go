package bot

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/slack-go/slack"
)

// markdown is verbatim, or Slack would make bare @here and host names live.
func markdown(text string) *slack.TextBlockObject {
	return slack.NewTextBlockObject(slack.MarkdownType, fit(text, maxText), false, true)
}

// label is text in which Slack reads no markup. Slack refuses an empty one.
func label(text string, limit int) *slack.TextBlockObject {
	line := strings.TrimSpace(replaceHidden(oneLine(text), -1))
	if len(line) > limit {
		line = strings.ToValidUTF8(line[:limit-len("…")], "") + "…"
	}
	return slack.NewTextBlockObject(slack.PlainTextType, cmp.Or(line, "…"), false, false)
}

func section(text string) slack.Block { return slack.NewSectionBlock(markdown(text), nil, nil) }

// unfolded is a section that Slack never hides behind "see more".
func unfolded(text string) slack.Block {
	return slack.NewSectionBlock(markdown(text), nil, nil, slack.SectionBlockOptionExpand(true))
}

func note(text string) slack.Block { return slack.NewContextBlock("", markdown(text)) }

// present makes a block of each text that is not empty.
func present(block func(string) slack.Block, texts ...string) []slack.Block {
	var blocks []slack.Block
	for _, text := range texts {
		if text != "" {
			blocks = append(blocks, block(text))
		}
	}
	return blocks
}

// wireSize is the most that Slack can count against a limit on blocks.
func wireSize(blocks ...slack.Block) int {
	data, _ := json.Marshal(blocks) // blocks hold only strings, numbers and booleans
	return len(data)
}
