package bot

import (
	"fmt"
	"strings"
	"time"

	"github.com/slack-go/slack"
)

// Status is the answer to the status command.
type Status struct {
	Nodes, Ready int
	// Incidents are the open ones, most urgent first.
	Incidents []StatusLine
	// Notes are what keeps the bot from working in full.
	Notes []string
}

// StatusLine is one open incident.
type StatusLine struct {
	Tone  Tone
	Node  string
	Fault string
	State string
	Since time.Time
	// Link leads to the card, once there is one.
	Link string
}

// These keep an answer far below the 20,480 bytes at which Slack drops an ack.
const (
	maxStatusLines = 12
	maxNotes       = 5
)

type commandAnswer struct {
	ResponseType string        `json:"response_type"`
	Text         string        `json:"text"`
	Blocks       []slack.Block `json:"blocks"`
}

func (s *session) command(command slack.SlashCommand) *commandAnswer {
	var answer message
	switch words := strings.Fields(strings.ToLower(command.Text)); strings.Trim(strings.Join(words, " "), "`'\"“”‘’") {
	case "status":
		answer = s.status()
	case "help", "":
		answer = s.help(command.Command, "")
	default:
		answer = s.help(command.Command, fmt.Sprintf("There is no command %s.", code(clip(command.Text, 80))))
	}
	return &commandAnswer{ResponseType: slack.ResponseTypeEphemeral, Text: answer.text, Blocks: answer.blocks}
}

func (s *session) help(command, complaint string) message {
	text := strings.TrimSpace(fmt.Sprintf("%s\n*noderepair watches the nodes of %s.* "+
		"It posts a card for each sick node, runs low-risk repairs by rule, and asks before disruptive ones.\n"+
		"%s  the fleet, and what needs a person\n%s  this list",
		complaint, plain(s.config.Cluster), code(command+" status"), code(command+" help")))
	return message{text: text, blocks: []slack.Block{section(text)}}
}

func (s *session) status() message {
	status, err := s.handlers.Status()
	if err != nil {
		text := "The status could not be read: " + plain(err.Error())
		return message{text: text, blocks: []slack.Block{section(text)}}
	}
	return status.render(s.config.Cluster)
}

func (status Status) render(cluster string) message {
	headline := fmt.Sprintf("%s: %s · %d/%d nodes Ready", plain(cluster), status.summary(), status.Ready, status.Nodes)
	answer := message{text: headline, blocks: []slack.Block{section("*" + headline + "*")}}

	shown, hidden := firstOf(status.Incidents, maxStatusLines)
	for _, line := range shown {
		node := plain(line.Node)
		if line.Link != "" {
			node = link(line.Link, line.Node)
		}
		answer.text += fmt.Sprintf("\n%s: %s, %s", plain(line.Node), plain(clip(line.Fault, 60)), plain(line.State))
		answer.blocks = append(answer.blocks, section(fmt.Sprintf("%s *%s* · %s\n%s · since %s",
			line.Tone.emoji(), node, plain(clip(line.Fault, 60)), plain(line.State), dateAndClock(line.Since))))
	}
	if hidden > 0 {
		answer.blocks = append(answer.blocks, note(fmt.Sprintf("And %d more, none more urgent. Each has its card in the channel.", hidden)))
	}
	notes, _ := firstOf(status.Notes, maxNotes)
	for _, text := range notes {
		answer.blocks = append(answer.blocks, section("⚠️ "+plain(text)))
	}
	answer.text = fit(answer.text, maxText)
	return answer
}

func (status Status) summary() string {
	needed := 0
	for _, line := range status.Incidents {
		if line.Tone == ToneAsk || line.Tone == ToneAlarm {
			needed++
		}
	}
	switch open := len(status.Incidents); {
	case open == 0:
		return "no open incidents"
	case needed == 0:
		return fmt.Sprintf("%d open, none needs you", open)
	case needed == 1:
		return fmt.Sprintf("1 needs you, %d open", open)
	default:
		return fmt.Sprintf("%d need you, %d open", needed, open)
	}
}
