package bot

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/slack-go/slack"
)

// SetupError is a refusal that only a person can put right. Its text says how.
type SetupError struct {
	text string
	kind error
}

func (e *SetupError) Error() string { return e.text }

func (e *SetupError) Unwrap() error { return e.kind }

// ErrChannel matches the *SetupError for a channel that is unknown, archived or closed to the bot.
var ErrChannel = errors.New("the bot cannot post to the channel")

// ErrArchived matches the ErrChannel of an archived channel, which its owner can undo.
var ErrArchived = fmt.Errorf("%w, as it is archived", ErrChannel)

// ErrMessageGone means that the message has been deleted, or was posted by an app that the bot no longer is.
var ErrMessageGone = errors.New("the message is gone from Slack")

// slack-go takes {"ok":false} with no error code, and {}, for success.
var errEmptyReply = errors.New("an empty reply came from Slack")

const (
	fixBotToken = "Copy the Bot User OAuth Token from the Slack app's OAuth & Permissions page"
	fixAppToken = "Make an app-level token with the scope connections:write on the Slack app's Basic Information page"
	fixChannel  = "Copy the id, such as C0123ABCD, from the bottom of the channel's details in Slack"
)

var tokenRefusals = []string{
	"invalid_auth", "not_authed", "token_revoked", "token_expired", "account_inactive", "not_allowed_token_type",
}

func setupErrorf(format string, args ...any) error {
	return &SetupError{text: fmt.Sprintf(format, args...)}
}

func missingScope(scope string) error {
	return setupErrorf("the Slack app lacks the scope %s. Add it under OAuth & Permissions, and install the app again", scope)
}

// explain turns the bare code of a failed call into its cause and fix.
func (b *Bot) explain(err error) error {
	refusal, refused := errors.AsType[slack.SlackErrorResponse](err)
	if !refused {
		return err
	}
	switch code := refusal.Err; {
	case slices.Contains(tokenRefusals, code):
		return setupErrorf("Slack rejected the bot token (%s). %s", code, fixBotToken)
	case code == "missing_scope":
		return missingScope(refusal.Needed)
	case code == "edit_window_closed":
		return setupErrorf("the Slack workspace no longer lets this message be edited. Allow editing at any time in its permissions")
	case code == "message_not_found" || code == "thread_not_found" || code == "cant_update_message":
		return ErrMessageGone
	}
	if len(refusal.ResponseMetadata.Messages) == 0 {
		return err
	}
	return fmt.Errorf("%w %s", err, strings.Join(refusal.ResponseMetadata.Messages, "; "))
}

// explainIn also explains what a call in a channel can fail of.
func (b *Bot) explainIn(channel string, err error) error {
	var format string
	switch refusal, _ := errors.AsType[slack.SlackErrorResponse](err); refusal.Err {
	case "channel_not_found":
		format = "Slack knows no channel %s that the bot can see. " + fixChannel + "; if the channel is private, invite the bot to it"
	case "not_in_channel":
		format = "the bot is not a member of the Slack channel %s. Add it there with /invite"
	case "is_archived", "is_inactive":
		return &SetupError{text: "the Slack channel " + channel + " is archived. Unarchive it, or choose another", kind: ErrArchived}
	case "restricted_action", "restricted_action_read_only_channel", "restricted_action_thread_only_channel", "restricted_action_non_threadable_channel":
		format = "the bot may not post in the Slack channel %s. Change its posting permissions, or choose another"
	default:
		return b.explain(err)
	}
	return &SetupError{text: fmt.Sprintf(format, channel), kind: ErrChannel}
}

// confirmed is the error of a call whose reply must hold an id.
func confirmed(id string, err error) error {
	if err == nil && id == "" {
		return errEmptyReply
	}
	return err
}

func explainAppToken(err error) error {
	refusal, refused := errors.AsType[slack.SlackErrorResponse](err)
	if refused && (slices.Contains(tokenRefusals, refusal.Err) || refusal.Err == "missing_scope" || refusal.Err == "forbidden_team") {
		return setupErrorf("Slack rejected the app token (%s). %s", refusal.Err, fixAppToken)
	}
	return err
}
