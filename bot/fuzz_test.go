package bot

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/slack-go/slack"
)

var (
	hostile = []string{"<!channel> <@U1>", "&lt;!here&gt; &amp;", "```\n*x*", "\x00\xff\u202e", `"''"`, strings.Repeat("日", 1001), strings.Repeat("<", 990)}
	entity  = regexp.MustCompile(`&(amp|lt|gt);`)
)

// wantInert requires a message that holds no markup of Slack's, and whose ack Slack would take.
func wantInert(t *testing.T, m message) {
	t.Helper()
	for _, text := range texts(m) {
		if strings.ContainsAny(entity.ReplaceAllString(text, ""), "<>&") || len(text) > maxText || !utf8.ValidString(text) {
			t.Errorf("unescaped or too long: %q", text)
		}
	}
	const maxAck, wrapping = 20480, 100
	if ack, err := json.Marshal(m.response()); err != nil || len(ack)+wrapping >= maxAck {
		t.Errorf("an ack of %d bytes: %v", len(ack), err)
	}
}

func FuzzParseCommand(f *testing.F) {
	for text := range understood {
		f.Add(text)
	}
	for _, text := range hostile {
		f.Add(text)
		f.Add("pause " + text)
	}
	b := &Bot{config: Config{Cluster: "prod"}}
	f.Fuzz(func(t *testing.T, text string) {
		command, err := ParseCommand(text)
		if err != nil {
			wantInert(t, b.sheet(typoPage("/noderepair", err), "").draw(messageFrame))
			return
		}
		if utf8.RuneCountInString(text) > MaxCommandLength || !slices.ContainsFunc(usages, func(u usage) bool { return u.verb == command.Verb }) {
			t.Errorf("%d characters were read as %q", utf8.RuneCountInString(text), command.Verb)
		}
		if !utf8.ValidString(command.Raw) || replaceHidden(oneLine(command.Raw), -1) != command.Raw {
			t.Errorf("Raw is %q", command.Raw)
		}
		if slices.Contains(command.Args, "") || len(command.Args) > 0 && command.Rest(0) == "" {
			t.Errorf("the arguments are %q, and the rest is %q", command.Args, command.Rest(0))
		}
		wantInert(t, b.sheet(Page{Headline: command.Raw, Subline: Say(Code(command.Rest(0)), Text("%s", command.Args))}, "").draw(messageFrame))
		wantSameWhenRetyped(t, command)
	})
}

// wantSameWhenRetyped types a command's own words, as the command and as a mention.
func wantSameWhenRetyped(t *testing.T, command Command) {
	t.Helper()
	typed := entities.Replace(strings.Join(append([]string{command.Verb}, command.Args...), " "))
	if utf8.RuneCountInString(typed) >= MaxCommandLength || strings.Contains(typed, "—") {
		return // it has grown too long, or holds a dash that reads by its neighbours
	}
	mentioned, leads := afterMention("<@UBOT> "+typed, "UBOT")
	for _, text := range []string{typed, mentioned} {
		if again, err := ParseCommand(text); err != nil || !leads || again.Verb != command.Verb || !slices.Equal(again.Args, command.Args) {
			t.Errorf("%q reads as %q %q, %v", text, again.Verb, again.Args, err)
		}
	}
}

// pressed draws a button, and sends it back as Slack would.
func pressed(t *testing.T, button Button) Click {
	t.Helper()
	drawn, err := json.Marshal(button.element(rooms[0]))
	if err != nil {
		t.Fatal(err)
	}
	in := interaction{InteractionCallback: new(slack.InteractionCallback)}
	if err := json.Unmarshal([]byte(`{"type":"block_actions","actions":[{"block_id":"b",`+string(drawn[1:])+`]}`), in.InteractionCallback); err != nil {
		t.Fatal(err)
	}
	click, _ := in.click()
	return click
}

func FuzzButtonValue(f *testing.F) {
	for _, value := range append(hostile, "", "incident/ask", strings.Repeat("x", maxValue), strings.Repeat("x", maxValue-1)+"日") {
		f.Add(value)
	}
	f.Fuzz(func(t *testing.T, value string) {
		click := pressed(t, Button{Action: Approve, Label: value, Value: value, Confirm: value})
		if click.Action != Approve || click.oversize() != nil {
			t.Errorf("the bot's own button came back as %s with %d bytes", click.Action, len(click.Value))
		}
		if fits := len(value) <= maxValue; utf8.ValidString(value) && (fits && click.Value != value || !strings.HasPrefix(value, click.Value)) {
			t.Errorf("%q came back as %q", value, click.Value)
		}
		if refused := (Click{Value: value}).oversize() != nil; refused != (len(value) > maxValue) {
			t.Errorf("a value of %d bytes is refused: %t", len(value), refused)
		}
		wantInert(t, (&Refusal{Text: value}).render())
	})
}

func FuzzClickPayload(f *testing.F) {
	f.Add(`{"type":"block_actions","user":{"id":"U1"},"actions":[{"block_id":"b","action_id":"approve","value":"a/b"}]}`)
	f.Add(`{"type":"block_actions","actions":[{"action_id":"approve"}]}`)
	f.Add(`{"type":"block_actions","actions":[null,{"block_id":"b","action_id":"link-0"}]}`)
	f.Add(`{"type":"view_submission","view":{"callback_id":"deny-reason","state":{"values":{"text":{"text":{"value":"why"}}}}}}`)
	f.Add(`{"type":"view_submission","view":{"state":null}}`)
	f.Fuzz(func(t *testing.T, payload string) {
		in := interaction{InteractionCallback: new(slack.InteractionCallback)}
		if json.Unmarshal([]byte(payload), in.InteractionCallback) != nil {
			return
		}
		click, understood := in.click()
		if understood && !in.submitted() && (click.Text != "" || strings.HasPrefix(string(click.Action), linkAction)) || !understood && click.Action != "" {
			t.Errorf("understood: %t, as %+v", understood, click)
		}
	})
}
