package bot

import (
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"
)

func TestAScriptIsShownWholeAndAsWritten(t *testing.T) {
	undo := strings.NewReplacer("&amp;", "&", "&lt;", "<", "&gt;", ">", "\u200b", "", "\n", "")
	piece := rapid.SampledFrom([]string{"a && b <in >out", "`date`", "```", "`", "日本", "\n", "\t  ", "*_~", "&amp;"})
	rapid.Check(t, func(t *rapid.T) {
		script := "#" + strings.Repeat(strings.Join(rapid.SliceOfN(piece, 1, 10).Draw(t, "pieces"), ""), rapid.IntRange(1, 150).Draw(t, "times"))
		var shown string
		for _, chunk := range (Part{Text: script, Code: true}).chunks() {
			if len(chunk) > maxText || !utf8.ValidString(chunk) || strings.Count(chunk, "```") != 2 {
				t.Fatalf("a broken chunk of %d bytes: %q", len(chunk), chunk)
			}
			shown += undo.Replace(chunk[len("```") : len(chunk)-len("```")])
		}
		if shown != strings.ReplaceAll(script, "\n", "") {
			t.Fatalf("shown as %q", shown)
		}
	})
}

func TestHiddenCharactersInAScriptAreMarked(t *testing.T) {
	if got, want := faithful("ls\r\u202e#"), "ls\ufffd\ufffd#"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestALongPartIsCutAndStarvesNoOther(t *testing.T) {
	details := Details{Title: "reboot on a-node-with-a-long-name", Parts: []Part{
		{Heading: "Log", Text: strings.Repeat("noise\n", 50_000), Code: true},
		{Heading: "Pods", Text: strings.Repeat("shop/cart: one of three\n", 300) + "shop/last"},
	}}
	got := strings.Join(texts(message{blocks: details.view().Blocks.BlockSet}), "\n")
	if !strings.Contains(got, details.Title) || strings.Count(got, "Cut here") != 1 || !strings.HasSuffix(got, "shop/last") {
		t.Errorf("got %.100q … %q", got, got[len(got)-100:])
	}
}
