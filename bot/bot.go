// Package bot talks to Slack and does nothing else. Callers hand it plain
// text in typed fields, and it does all the markup and escaping.
package bot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"regexp"
	"strings"
	"sync/atomic"
	"time"

	"github.com/slack-go/slack"
)

const callTimeout = 10 * time.Second

// Config says which Slack app and channel to use.
type Config struct {
	// BotToken (xoxb-…) makes calls, and AppToken (xapp-…) opens the socket.
	BotToken, AppToken string
	// Channel is the id of the default channel.
	Channel string
	// Cluster starts every headline, so that a notification says where it is from.
	Cluster string
	// Command is the name of the app's slash command. The default is /noderepair.
	Command string
	// APIURL replaces Slack's own address.
	APIURL string
	// Called, if set, is told after each call to the Web API whether Slack took it.
	Called func(ok bool)
	// MayWrite, if set, is asked just before a post, an update or an upload leaves, after any wait for a rate
	// limit. If it says no, the call fails and has had no effect. See Unfenced.
	MayWrite func() bool
	// Connected, if set, is told how many sockets the app has when the bot's own opens, and 0 when that is lost.
	Connected func(sockets int)
	Log       *slog.Logger
}

// Bot is a connection to one Slack workspace.
type Bot struct {
	config    Config
	client    *pacedClient
	api       *slack.Client
	self      atomic.Pointer[slack.AuthTestResponse]
	accounts  cache[Member]
	groups    cache[[]string]
	userNames cache[string]
	events    recent[struct{}]
	receipts  recent[*receipt]
	door      *door
}

var (
	channelID   = regexp.MustCompile(`^[CG][A-Z0-9]+$`)
	commandName = regexp.MustCompile(`^/[^\s/\p{Lu}]{1,31}$`)
)

// New checks the form of the settings. It makes no call.
func New(config Config) (*Bot, error) {
	config.Log = cmp.Or(config.Log, slog.Default())
	config.Command = "/" + strings.TrimPrefix(cmp.Or(config.Command, "noderepair"), "/")
	config.APIURL = strings.TrimSuffix(cmp.Or(config.APIURL, slack.APIURL), "/") + "/"
	if config.Connected == nil {
		config.Connected = func(int) {}
	}
	if err := config.validate(); err != nil {
		return nil, err
	}
	client := &pacedClient{called: config.Called, mayWrite: config.MayWrite, client: &http.Client{Timeout: callTimeout}}
	return &Bot{config: config, client: client, api: config.api(client), door: newDoor()}, nil
}

type doer interface {
	Do(*http.Request) (*http.Response, error)
}

// api leaves slack-go's retries off, since they can post twice, and its debugging, which logs messages and shortens sockets.
func (c Config) api(client doer) *slack.Client {
	return slack.New(c.BotToken, slack.OptionAppLevelToken(c.AppToken), slack.OptionAPIURL(c.APIURL), slack.OptionHTTPClient(client))
}

func (c Config) validate() error {
	switch {
	case strings.HasPrefix(c.BotToken, "xapp-") && strings.HasPrefix(c.AppToken, "xoxb-"):
		return errors.New("the two Slack tokens are swapped: the bot token starts with xoxb-, and the app token with xapp-")
	case !strings.HasPrefix(c.BotToken, "xoxb-"):
		return errors.New("the Slack bot token does not start with xoxb-. " + fixBotToken)
	case !strings.HasPrefix(c.AppToken, "xapp-"):
		return errors.New("the Slack app token does not start with xapp-. " + fixAppToken)
	case !channelID.MatchString(c.Channel):
		return fmt.Errorf("%q is not a Slack channel id. %s", c.Channel, fixChannel)
	case !commandName.MatchString(c.Command):
		return fmt.Errorf("%q is not a slash command. Give the one in the Slack app's manifest: one lower-case word of up to 31 characters, such as /noderepair", c.Command)
	}
	return nil
}

// Check proves both tokens and the channel. A *SetupError means that Slack
// refused them; any other error, that Slack could not be asked.
func (b *Bot) Check(ctx context.Context) error {
	if _, err := b.identity(ctx); err != nil {
		return err
	}
	if _, _, err := b.api.StartSocketModeContext(ctx); err != nil {
		return explainAppToken(err)
	}
	return b.checkChannel(ctx, b.config.Channel)
}

func (b *Bot) checkChannel(ctx context.Context, id string) error {
	channel, err := b.api.GetConversationInfoContext(ctx, &slack.GetConversationInfoInput{ChannelID: id})
	switch {
	case err != nil:
	case channel.IsArchived:
		err = slack.SlackErrorResponse{Err: "is_archived"}
	case !channel.IsMember:
		err = slack.SlackErrorResponse{Err: "not_in_channel"}
	}
	return b.explainIn(id, err)
}

// identity returns the bot's own workspace and ids. Slack may be down at start, so it is learnt on first need.
func (b *Bot) identity(ctx context.Context) (*slack.AuthTestResponse, error) {
	if self := b.self.Load(); self != nil {
		return self, nil
	}
	self, err := b.api.AuthTestContext(ctx)
	if err != nil {
		return nil, b.explain(err)
	}
	if self.TeamID == "" {
		return nil, errEmptyReply
	}
	b.self.Store(self)
	return self, nil
}
