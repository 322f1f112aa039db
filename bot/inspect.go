package bot

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/gorilla/websocket"
)

// Inspector tries the settings one at a time, so that a wrong one hides no other. It posts nothing.
// A *SetupError means that the setting is wrong; any other error, that Slack could not be asked.
type Inspector struct {
	given Config
	bot   *Bot
}

// wellFormed stands in for the settings that are not being judged.
var wellFormed = Config{BotToken: "xoxb-", AppToken: "xapp-", Channel: "C0", Command: "/noderepair"}

// NewInspector takes any settings, even those that New refuses. It makes no call.
func NewInspector(config Config) *Inspector {
	usable := wellFormed
	usable.APIURL, usable.Log = config.APIURL, config.Log
	if strings.HasPrefix(config.BotToken, wellFormed.BotToken) {
		usable.BotToken = config.BotToken
	}
	if strings.HasPrefix(config.AppToken, wellFormed.AppToken) {
		usable.AppToken = config.AppToken
	}
	b, _ := New(usable) // New refuses only what is not well formed
	return &Inspector{given: config, bot: b}
}

// formOfSetting judges the form of the one setting that set puts in.
func formOfSetting(set func(*Config)) error {
	config := wellFormed
	set(&config)
	if _, err := New(config); err != nil {
		return &SetupError{text: err.Error()}
	}
	return nil
}

func (i *Inspector) formOfToken(set func(*Config)) error {
	if strings.HasPrefix(i.given.BotToken, wellFormed.AppToken) && strings.HasPrefix(i.given.AppToken, wellFormed.BotToken) {
		return setupErrorf("the two Slack tokens are swapped. Exchange them: the bot token starts with xoxb-, and the app token with xapp-")
	}
	return formOfSetting(set)
}

// Command checks the form of the slash command's name.
func (i *Inspector) Command() error {
	return formOfSetting(func(c *Config) { c.Command = i.given.Command })
}

// BotToken proves the bot token, and returns its workspace. The scopes are nil if Slack does not tell them.
func (i *Inspector) BotToken(ctx context.Context) (workspace string, scopes []string, err error) {
	if i.given.BotToken == "" {
		return "", nil, setupErrorf("the Slack bot token is missing. %s", fixBotToken)
	}
	if err := i.formOfToken(func(c *Config) { c.BotToken = i.given.BotToken }); err != nil {
		return "", nil, err
	}
	self, err := i.bot.identity(ctx)
	if err != nil {
		return "", nil, err
	}
	if granted := self.Header.Get("X-OAuth-Scopes"); granted != "" {
		scopes = strings.Fields(strings.ReplaceAll(granted, ",", " "))
	}
	return self.Team, scopes, nil
}

// AppToken proves the app token, without opening a socket.
func (i *Inspector) AppToken(ctx context.Context) error {
	_, err := i.socketURL(ctx)
	return err
}

func (i *Inspector) socketURL(ctx context.Context) (string, error) {
	if i.given.AppToken == "" {
		return "", setupErrorf("the Slack app token is missing. %s", fixAppToken)
	}
	if err := i.formOfToken(func(c *Config) { c.AppToken = i.given.AppToken }); err != nil {
		return "", err
	}
	_, url, err := i.bot.api.StartSocketModeContext(ctx)
	return url, explainAppToken(confirmed(url, err))
}

// Channel checks that the bot is a member of a channel that is in use.
func (i *Inspector) Channel(ctx context.Context, id string) error {
	if id == "" {
		return setupErrorf("no Slack channel is set. %s", fixChannel)
	}
	if err := formOfSetting(func(c *Config) { c.Channel = id }); err != nil {
		return err
	}
	return i.bot.checkChannel(ctx, id)
}

// User checks that an account can approve.
func (i *Inspector) User(ctx context.Context, id string) error {
	const fix = "Name a person of this workspace instead"
	switch member, err := i.bot.askAccount(ctx, id); {
	case err != nil:
		return err
	case member.Bot:
		return setupErrorf("it is a bot, which cannot approve. %s", fix)
	case member.Deactivated:
		return setupErrorf("the account is deactivated. %s", fix)
	case member.Outsider:
		return setupErrorf("the account belongs to another workspace. %s", fix)
	}
	return nil
}

// Group checks that a user group can be read and has members.
func (i *Inspector) Group(ctx context.Context, id string) error {
	users, err := i.bot.askGroup(ctx, id)
	if err == nil && len(users) == 0 {
		return setupErrorf("the user group is empty. Add people to it in Slack")
	}
	return err
}

// Sockets counts the app's open sockets, by opening one more for as long as Slack takes to say hello.
// Whatever Slack sends to it in that moment is not acknowledged: an event is sent again, and
// whoever clicked or typed a command sees it fail.
func (i *Inspector) Sockets(ctx context.Context) (int, error) {
	url, err := i.socketURL(ctx)
	if err != nil {
		return 0, err
	}
	socket, _, err := websocket.DefaultDialer.DialContext(ctx, url, nil) //nolint:bodyclose // the dialer has read and replaced the body
	if err != nil {
		return 0, fmt.Errorf("open a socket: %w", err)
	}
	defer socket.Close()
	defer context.AfterFunc(ctx, func() { socket.Close() })()
	var first struct {
		Type        string `json:"type"`
		Reason      string `json:"reason"`
		Connections int    `json:"num_connections"`
	}
	if err := socket.ReadJSON(&first); err != nil {
		return 0, fmt.Errorf("wait for the socket's hello: %w", err)
	}
	// Said in due form, so that Slack stops choosing this socket at once. It is closed either way.
	_ = socket.WriteMessage(websocket.CloseMessage, websocket.FormatCloseMessage(websocket.CloseNormalClosure, ""))
	switch {
	case first.Type == "hello":
		return max(first.Connections-1, 0), nil
	case first.Reason == "too_many_websockets":
		return 0, setupErrorf("the Slack app has all the sockets that Slack allows. Give each cluster its own app")
	case first.Reason == "link_disabled":
		return 0, setupErrorf("Socket Mode is off. Turn it on in the Slack app's settings")
	}
	return 0, errors.New("the socket ended before its hello")
}
