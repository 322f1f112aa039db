package bot

import (
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/slack-go/slack"
)

func TestPlain(t *testing.T) {
	for text, want := range map[string]string{
		"<!channel> & <@U1>":           "&lt;!channel&gt; &amp; &lt;@U1&gt;",
		"ok\n*Approved* by `root`":     "ok ∗Approved* by 'root'",
		"Set ALIBABA_CLOUD_ID to _x_":  "Set ALIBABA_CLOUD_ID to ＿x_",
		"right\u202etfel \x1b[31m\x00": "righttfel [31m",
	} {
		if got := plain(text); got != want {
			t.Errorf("plain(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestFitCutsNothingInHalf(t *testing.T) {
	const text = "é&amp;日<@U123>&lt;"
	whole := []string{"", "é", "é&amp;", "é&amp;日", "é&amp;日<@U123>", text}
	for limit := len("…"); limit <= len(text); limit++ {
		if got := fit(text, limit); len(got) > limit || !slices.Contains(whole, strings.TrimSuffix(got, "…")) {
			t.Errorf("fit(%d) = %q", limit, got)
		}
	}
}

func TestFencedTailKeepsTheLastLine(t *testing.T) {
	got := fencedTail(strings.Repeat("noise & more\n", 500) + "Removed 3.")
	if !strings.HasPrefix(got, "```\n…\n") || !strings.HasSuffix(got, "\nRemoved 3.\n```") {
		t.Errorf("got %q", got)
	}
}

// texts returns every piece of markup in a message.
func texts(m message) []string {
	all := []string{m.text}
	for _, block := range m.blocks {
		switch b := block.(type) {
		case *slack.SectionBlock:
			all = append(all, b.Text.Text)
		case *slack.ContextBlock:
			all = append(all, b.ContextElements.Elements[0].(*slack.TextBlockObject).Text)
		}
	}
	return all
}

func TestHugeHostileInputStaysInertAndWithinSlacksLimits(t *testing.T) {
	huge := strings.Repeat("<!channel> ``` 日&", 2000)
	problem := Problem{
		Cause: huge, Evidence: []string{huge, huge}, Status: huge, Advice: huge, Warning: huge, Until: time.Unix(1, 0),
		Tried: slices.Repeat([]Attempt{{Operation: huge, Result: huge}}, 30), Next: &Step{huge, huge, huge, huge},
	}
	for name, m := range map[string]message{
		"card":  Card{Headline: huge, Labels: []string{huge}, Problems: slices.Repeat([]Problem{problem}, 20)}.render(huge, messageFrame),
		"reply": Reply{Text: huge, Detail: huge, Output: huge, Mention: []string{"U1"}}.render(huge),
	} {
		t.Run(name, func(t *testing.T) {
			total := 0
			for _, text := range texts(m) {
				total += len(text)
				if len(text) > maxText || !utf8.ValidString(text) || strings.Contains(text, "<!channel") || strings.Count(text, "```")%2 != 0 {
					t.Errorf("unsafe or too long (%d bytes): %.200q", len(text), text)
				}
			}
			if total -= len(m.text); total > 11000 || len(m.blocks) > 50 {
				t.Errorf("%d bytes of text in %d blocks", total, len(m.blocks))
			}
		})
	}
}
