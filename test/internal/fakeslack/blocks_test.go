package fakeslack_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/noderepair/noderepair/test/internal/fakeslack"
)

// In these templates $ stands for the part under test.
const (
	plain   = `{"type":"plain_text","text":"x"}`
	sized   = `{"type":"plain_text","text":"$"}`
	section = `{"type":"section","text":` + sized + `}`
)

func button(members string) string {
	return `{"type":"actions","elements":[{"type":"button",` + members + `}]}`
}

func dialog(title, text, confirm, deny string) string {
	return button(fmt.Sprintf(`"text":%s,"confirm":{"title":%s,"text":%s,"confirm":%s,"deny":%s}`, plain, title, text, confirm, deny))
}

func fill(template, part string) string { return strings.Replace(template, "$", part, 1) }

func (w *workspace) postBlocks(blocks string) (code string) {
	w.t.Helper()
	body := `{"channel":"` + fakeslack.Channel + `","parse":"none","text":"x","blocks":[` + blocks + `]}`
	return w.send(w.url+"/api/chat.postMessage", fakeslack.BotToken, jsonType, body).Error
}

func TestTextLimits(t *testing.T) {
	w := start(t, fakeslack.Config{})
	for template, limit := range map[string]int{
		section:                                  3000,
		`{"type":"header","text":` + sized + `}`: 150,
		`{"type":"section","fields":[` + sized + `]}`:       2000,
		`{"type":"context","elements":[` + sized + `]}`:     3000,
		`{"type":"divider","block_id":"$"}`:                 255,
		button(`"text":` + sized):                           75,
		button(`"action_id":"$","text":` + plain):           255,
		button(`"value":"$","text":` + plain):               2000,
		button(`"url":"https://x/$","text":` + plain):       3000 - len("https://x/"),
		button(`"accessibility_label":"$","text":` + plain): 75,
		dialog(sized, plain, plain, plain):                  100,
		dialog(plain, sized, plain, plain):                  300,
		dialog(plain, plain, sized, plain):                  30,
		dialog(plain, plain, plain, sized):                  30,
	} {
		equal(t, template+" at its limit", w.postBlocks(fill(template, strings.Repeat("x", limit))), "")
		equal(t, template+" a byte over", w.postBlocks(fill(template, strings.Repeat("x", limit-1)+"é")), "invalid_blocks")
	}
}

func repeat(item string, n int) string { return strings.Join(slices.Repeat([]string{item}, n), ",") }

func TestCountLimits(t *testing.T) {
	w := start(t, fakeslack.Config{})
	for _, c := range []struct {
		template, item string
		limit          int
		code           string
	}{
		{`$`, `{"type":"divider"}`, 50, "invalid_blocks"},
		{`{"type":"section","fields":[$]}`, plain, 10, "invalid_blocks"},
		{`{"type":"context","elements":[$]}`, plain, 10, "invalid_blocks"},
		{`{"type":"actions","elements":[$]}`, `{"type":"button","text":` + plain + `}`, 25, "invalid_blocks"},
		{`$`, fill(section, strings.Repeat("x", 1000)), 11, "msg_blocks_too_long"},
	} {
		what := fmt.Sprintf("%s with a limit of %d", c.template, c.limit)
		equal(t, what, w.postBlocks(fill(c.template, repeat(c.item, c.limit))), "")
		equal(t, what+", one over", w.postBlocks(fill(c.template, repeat(c.item, c.limit+1))), c.code)
	}
}

func TestMalformedBlocks(t *testing.T) {
	twoButtons := repeat(`{"type":"button","action_id":"a","text":`+plain+`}`, 2)
	for _, c := range []struct{ blocks, want string }{
		{fill(section, ""), "/blocks/0/text is missing or empty"},
		{`{"type":"section"}`, "/blocks/0/text is missing or empty"},
		{`{"type":"carousel"}`, "/blocks/0/type"},
		{`{"type":"divider","colour":"red"}`, "unknown field"},
		{`{"type":"divider","text":` + plain + `}`, "/blocks/0/text is not allowed"},
		{`{"type":"context","elements":[]}`, "has 0 items"},
		{`{"type":"header","text":{"type":"mrkdwn","text":"x"}}`, "must be one of [plain_text]"},
		{`{"type":"section","text":{"type":"mrkdwn","text":"x","emoji":false}}`, "only for plain_text"},
		{`{"type":"section","text":{"type":"plain_text","text":"x","verbatim":true}}`, "only for mrkdwn"},
		{repeat(`{"type":"divider","block_id":"a"}`, 2), "/blocks/1/block_id is used twice"},
		{`{"type":"actions","elements":[` + twoButtons + `]}`, "/elements/1/action_id is used twice"},
		{button(`"style":"default","text":` + plain), "primary or danger"},
		{input(`"element":` + textInput), "only in a modal"},
		{dialog(plain, plain, plain, "null"), "/confirm/deny is missing"},
	} {
		w := start(t, fakeslack.Config{})
		equal(t, c.blocks, w.postBlocks(c.blocks), "invalid_blocks")
		w.wantViolations(c.want)
	}
}

func TestAButtonTellsOfItsConfirmDialog(t *testing.T) {
	w := start(t, fakeslack.Config{})
	w.postBlocks(dialog(plain, fill(sized, "Reboot it?"), plain, plain))
	equal(t, "dialog", w.Messages()[0].Buttons[0].Confirm, "Reboot it?")
}
