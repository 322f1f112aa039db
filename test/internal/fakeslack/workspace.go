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

type channel struct {
	ID          string `json:"id"`
	Name        string `json:"name"`
	IsMember    bool   `json:"is_member"`
	IsArchived  bool   `json:"is_archived"`
	IsExtShared bool   `json:"is_ext_shared"`
}

var channels = []channel{
	{ID: Channel, Name: ChannelName, IsMember: true, IsExtShared: true},
	{ID: ArchivedChannel, Name: "old-repairs", IsMember: true, IsArchived: true},
	{ID: UnjoinedChannel, Name: "random"},
}

// access is what a method needs of the channel that it names.
type access int

const (
	noChannel access = iota
	seeChannel
	readChannel
	writeChannel
)

func openChannel(id string, need access) (channel, *refusal) {
	c, found := find(channels, func(c channel) bool { return c.ID == id })
	switch {
	case !found && need >= seeChannel:
		return c, refuse("channel_not_found")
	case !c.IsMember && need >= readChannel:
		return c, refuse("not_in_channel")
	case c.IsArchived && need >= writeChannel:
		return c, refuse("is_archived")
	}
	return c, nil
}
