package bot

import (
	"cmp"
	"context"
	"regexp"
	"strings"

	"github.com/slack-go/slack"
)

const (
	// maxFile is under the 1 MB up to which Slack shows a text file in place.
	maxFile     = 990_000
	maxFileName = 100

	noFile = "Slack did not take the file with the rest. The bot's log says why."
)

var (
	notInFileName = regexp.MustCompile(`[^A-Za-z0-9._-]+`)
	// A file has no escapes, so a zero-width space keeps what looks like a mention from being one wherever it is quoted.
	defuser = strings.NewReplacer("<!", "<\u200b!", "<@", "<\u200b@")
)

// Upload adds a text file to a thread, or without a TS to the channel. Over about 1 MB, the middle is left out.
func (b *Bot) Upload(ctx context.Context, thread Ref, name, title, text string) error {
	content, name := fileContent(text), fileName(name)
	_, err := b.api.UploadFileContext(ctx, slack.UploadFileParameters{
		Reader: strings.NewReader(content), FileSize: len(content),
		Filename: name, Title: cmp.Or(plainWithin(title, maxFileName), name),
		Channel: thread.Channel, ThreadTimestamp: thread.TS,
	})
	return b.explainIn(thread.Channel, err)
}

func (b *Bot) uploadPage(ctx context.Context, thread Ref, page Page) error {
	cluster := b.config.Cluster
	return b.Upload(ctx, thread, cluster+".txt", cluster+": "+page.Headline, page.transcript(cluster))
}

// fileName ends in .txt or .log, so that Slack never takes the text for a page or a program.
func fileName(name string) string {
	name = strings.Trim(notInFileName.ReplaceAllString(name, "-"), ".-")
	name = cmp.Or(name[:min(len(name), maxFileName)], "noderepair")
	if strings.HasSuffix(name, ".txt") || strings.HasSuffix(name, ".log") {
		return name
	}
	return name + ".txt"
}

func fileContent(text string) string {
	text = defuser.Replace(replaceHidden(text, -1))
	if len(text) > maxFile {
		text = strings.ToValidUTF8(text[:maxFile/2]+"\n[The middle is left out: too long for Slack.]\n"+text[len(text)-maxFile/2:], "")
	}
	return cmp.Or(text, "[Empty.]") // Slack refuses an empty file
}
