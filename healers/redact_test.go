package healers

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"pgregory.net/rapid"
)

// pem builds a private key's frame in pieces, so that scanners do not take this file for a leak.
func pem(edge string) string { return "-----" + edge + " RSA PRIVATE" + " KEY-----" }

func TestRedact(t *testing.T) {
	filler := strings.Repeat("a1", 10)
	for text, want := range map[string]string{
		"password=hunter2 user=bob":                           "password=[redacted] user=bob",
		"DB_PASSWD: hunter2":                                  "DB_PASSWD: [redacted]",
		`{"AccessKeySecret":"a \" b","Region":"cn"}`:          `{"AccessKeySecret":[redacted],"Region":"cn"}`,
		`msg="{\"token\":\"a b\"}"`:                           `msg="{\"token\":[redacted]}"`,
		"api_key = 'a b' # old":                               "api_key = [redacted] # old",
		`"auth": "Ym9iOnB3"`:                                  `"auth": [redacted]`,
		"    client-key-data: Ym9iOnB3":                       "client-key-data: [redacted]",
		"join --token abc --v 2":                              "join --token [redacted] --v 2",
		"Authorization: Basic Ym9iOnB3\nnext":                 "Authorization: [redacted]\nnext",
		"sent Bearer abcdefgh12":                              "sent Bearer [redacted]",
		"via http://bob:p@ss@proxy:3128/a@b":                  "via http://[redacted]@proxy:3128/a@b",
		"id LTAI" + filler:                                    "id [redacted]",
		"xoxb-" + filler:                                      "[redacted]",
		"as eyJhbGc.eyJzdWI.c2ln":                             "as [redacted]",
		"abcdef.0123456789abcdef":                             "[redacted]",
		"LS0tLS1CRUdJTi" + filler:                             "[redacted]",
		"a\n" + pem("BEGIN") + "\nMII\n" + pem("END") + "\nb": "a\n[redacted]\nb",
		"a\n" + pem("BEGIN") + "\nMII":                        "a\n[redacted]",
		"MII\nMII\n" + pem("END") + "\nb":                     "[redacted]\nb",
		"pass\x1b[1mword\u200b=hunter2":                       "password=[redacted]",
		"\x1b]0;title\a\x1b[31mred\x1b[0m\x00\u202e\xff":      "red\uFFFD",
		"one\r\ntwo\rthree\tfour":                             "one\ntwo\nthree\tfour",
	} {
		if got := Redact(text); got != want {
			t.Errorf("Redact(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestRedactLeavesOrdinaryLinesAlone(t *testing.T) {
	for _, line := range []string{
		"Removed 4120 dead containers; the list fits again.",
		"dial unix:///run/containerd/containerd.sock: connection refused",
		"container " + strings.Repeat("9f", 32) + " not found",
		`MountVolume.SetUp failed for volume "kube-api-access-x7k2p" : secret "tls" not found`,
		"节点 getty@tty1.service authentication passed: yes",
	} {
		if got := Redact(line); got != line {
			t.Errorf("Redact(%q) = %q", line, got)
		}
	}
}

func TestSecretsAreRedactedBeforeTheCut(t *testing.T) {
	if got := outputTail("password=" + strings.Repeat("s", 2*keptStepBytes)); got != "password=[redacted]" {
		t.Errorf("outputTail = %q", got)
	}
	if got := oneLine("see\nhttps://bob:" + strings.Repeat("s", keptMessageBytes) + "@host"); got != "see https://[redacted]@host" {
		t.Errorf("oneLine = %q", got)
	}
}

func TestAnyOutputBecomesShortPlainText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		piece := rapid.String().Draw(t, "text") + string(rapid.SliceOf(rapid.Byte()).Draw(t, "bytes"))
		text := strings.Repeat(piece, rapid.IntRange(1, 200).Draw(t, "times"))
		control := func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }
		for limit, got := range map[int]string{keptStepBytes: outputTail(text), keptMessageBytes: oneLine(text)} {
			if len(got) > limit+len("…") || !utf8.ValidString(got) || strings.ContainsFunc(got, control) {
				t.Errorf("with room for %d bytes, got %q", limit, got)
			}
		}
	})
}
