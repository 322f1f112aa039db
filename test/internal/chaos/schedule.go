// Package chaos plays seeded schedules of failures against two real bots in a sandbox, while people
// click and the judge watches. A seed fixes the moves. Their timing, and so their effect, varies.
package chaos

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// Schedule is all that is done to one sandbox.
type Schedule struct {
	Seed uint64
	// Limits is the JSON of the default rules' spec.limits.
	Limits string
	// Rounds has one round for each kill.
	Rounds []Round
}

// Round is a kill and what surrounds it.
type Round struct {
	// Around are begun with the round, each after its own delay, and may outlast it.
	Around []Move
	// Blows fall on the bots one after another, and the round ends with the last.
	Blows []Move
}

// Move is one thing that goes wrong.
type Move struct {
	Kind Kind
	// After is the delay before it, and For how long it lasts.
	After, For time.Duration
	// On is a node's name, or a replica's role.
	On string
	// How picks among the forms of the kind.
	How string
	// Aim is the moment to wait for. Without one, the move falls wherever the bot happens to be.
	Aim Moment
}

// Kind is a sort of move.
type Kind string

// The moves against the bots.
const (
	kill        Kind = "kill"
	spoilState  Kind = "spoil-state"
	restore     Kind = "restore-state"
	fillDisk    Kind = "fill-disk"
	upgrade     Kind = "upgrade"
	freeze      Kind = "freeze"
	partition   Kind = "partition"
	apiDown     Kind = "api-down"
	jumpClock   Kind = "jump-clock"
	breakOwn    Kind = "break-own-node"
	dropWatch   Kind = "drop-watches"
	expireWatch Kind = "expire-watches"
)

// The moves of OOS and Slack.
const (
	oosDown        Kind = "oos-down"
	oosFault       Kind = "oos-fault"
	oosSlowStart   Kind = "oos-slow-start"
	oosListsLate   Kind = "oos-lists-late"
	slackDown      Kind = "slack-down"
	slackLimits    Kind = "slack-rate-limit"
	slackHangsUp   Kind = "slack-hangs-up"
	slackRepeats   Kind = "slack-repeats"
	slackLosesPost Kind = "slack-loses-reply"
	deleteCard     Kind = "delete-card"
	archiveChannel Kind = "archive-channel"
)

// The moves in the cluster.
const (
	breakNode    Kind = "break-node"
	blockDrain   Kind = "block-drain"
	cordonByHand Kind = "cordon-by-hand"
	deleteNode   Kind = "delete-node"
	recreateNode Kind = "recreate-node"
	changeRule   Kind = "change-rule"
	changeScript Kind = "change-operation"
)

// The roles that a blow can fall on.
const (
	onLeader  = "leader"
	onStandby = "standby"
)

func (m Move) String() string {
	words := []string{string(m.Kind), m.On, m.How}
	if m.Aim != "" {
		words = append(words, "at "+string(m.Aim))
	}
	if m.After > 0 {
		words = append(words, "after "+m.After.String())
	}
	if m.For > 0 {
		words = append(words, "for "+m.For.String())
	}
	return strings.Join(slices.DeleteFunc(words, func(word string) bool { return word == "" }), " ")
}

func (s Schedule) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "%s\nlimits %s\n", s.Command(), s.Limits)
	for i, round := range s.Rounds {
		fmt.Fprintf(&text, "round %d\n", i+1)
		for _, move := range round.Around {
			fmt.Fprintf(&text, "  meanwhile %s\n", move)
		}
		for _, move := range round.Blows {
			fmt.Fprintf(&text, "  %s\n", move)
		}
	}
	return text.String()
}

// Command plays the schedule again.
func (s Schedule) Command() string {
	return fmt.Sprintf("make chaos SEED=%d KILLS=%d", s.Seed, len(s.Rounds))
}
