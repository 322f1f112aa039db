package fakeslack

import "slices"

// The app's credentials.
const (
	BotToken = "xoxb-stand-in"
	AppToken = "xapp-stand-in"
)

// The workspace's channels. Any other id is channel_not_found.
const (
	// Channel has the bot and all Users in it, and is shared with the outsider's workspace.
	Channel = "C0REPAIRS"
	// ChannelName is the name of Channel.
	ChannelName = "node-repairs"
	// SecondChannel has the bot and the workspace's own members in it.
	SecondChannel = "C0GPUTEAM"
	// ArchivedChannel takes no more messages.
	ArchivedChannel = "C0ARCHIVED"
	// UnjoinedChannel is one that the bot has not been invited to.
	UnjoinedChannel = "C0UNJOINED"
)

// The identities that auth.test reports.
const (
	TeamID    = "T0SANDBOX"
	BotID     = "B0NODEREPAIR"
	BotUserID = "U0NODEREPAIR"
)

// OtherTeamID is the outsider's workspace.
const OtherTeamID = "T0ELSEWHERE"

const (
	appID        = "A0NODEREPAIR"
	teamDomain   = "sandbox"
	workspaceURL = "https://" + teamDomain + ".slack.invalid/"
)

func find[T any](items []T, matches func(T) bool) (item T, found bool) {
	if i := slices.IndexFunc(items, matches); i >= 0 {
		return items[i], true
	}
	return item, false
}
