package bot

import (
	"strings"
	"testing"
)

var understood = map[string]string{
	"":                     "help",
	"--help":               "help",
	"—help":                "help",
	"  STATUS  ":           "status",
	"Why Node-1?":          "why|node-1",
	"“status”":             "status",
	"`heal node-1 reboot`": "heal|node-1|reboot",
	"```why\nnode-1```":    "why|node-1",
	"heal ‘node-1’ “restart-kubelet”":       "heal|node-1|restart-kubelet",
	"snooze\u00a0node-1\u202f1.5h":          "snooze|node-1|1.5h",
	"why \u200bnode\u2011\u202e1\x00":       "why|node-1",
	"why *node–1*":                          "why|node-1",
	"why node—1":                            "why|node--1",
	"why <http://cn.10.0.0.1|cn.10.0.0.1>":  "why|cn.10.0.0.1",
	"why <http://node.example.com>":         "why|node.example.com",
	"why `<http://a.example|A.example>`":    "why|a.example",
	"why <tel:10.0.12.34|10.0.12.34>":       "why|10.0.12.34",
	"pause <@U1|ann> <#C1|ops> <!channel>":  "pause|@ann|#ops|@channel",
	"pause &lt;http://x|y&gt; &amp;amp; it": "pause|<http://x|y>|&amp|it",
}

func TestParseCommand(t *testing.T) {
	for text, want := range understood {
		command, err := ParseCommand(text)
		if got := strings.Join(append([]string{command.Verb}, command.Args...), "|"); got != want || err != nil {
			t.Errorf("ParseCommand(%q) = %q, %v; want %q", text, got, err, want)
		}
	}
}

func TestRestKeepsWhatWasWritten(t *testing.T) {
	for text, want := range map[string]string{
		"PAUSE 2h “Ann’s DB move”":           "Ann's DB move",
		"pause 2h R&amp;D — see #4, please.": "R&D — see #4, please.",
		`pause 2h "a" then "b"`:              `"a" then "b"`,
		"pause":                              "",
	} {
		if command, err := ParseCommand(text); command.Rest(1) != want || err != nil {
			t.Errorf("the rest of %q is %q, %v; want %q", text, command.Rest(1), err, want)
		}
	}
}

func TestMistakes(t *testing.T) {
	for text, want := range map[string]string{
		"staus":                      "There is no command “staus”. Did you mean status?",
		"Diag node-1":                "There is no command “diag”. Did you mean diagnose?",
		"puase":                      "There is no command “puase”. Did you mean pause?",
		"unsnoze":                    "There is no command “unsnoze”. Did you mean unsnooze?",
		"reboot":                     "There is no command “reboot”.",
		"hi":                         "There is no command “hi”.",
		strings.Repeat("why ", 1000): "That is too long. A command has at most 1000 characters.",
	} {
		if _, err := ParseCommand(text); err == nil || err.Error() != want {
			t.Errorf("ParseCommand(%.20q): %v; want %q", text, err, want)
		}
	}
}
