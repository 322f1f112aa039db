// Package judge holds the bot to its six promises by the outside world alone: what OOS was asked
// and ran, what Slack showed, the cluster, and what people did. It reads neither the bot's state
// file nor its log, shares none of its decisions, and trusts no time that the bot wrote.
//
// A Witness fills a Record, and Judge is a pure function of that.
package judge

import (
	"fmt"
	"time"
)

// Timing repeats the bot's flags. A zero field stands for the value that the sandbox's bot has.
type Timing struct {
	// Settle is --settle-time, and AskTimeout is --ask-timeout.
	Settle, AskTimeout time.Duration
}

// Breach is a broken promise, by its number in docs/architecture.md. Node is empty if it is about no one node.
type Breach struct {
	Promise    int
	Node, Text string
}

func (b Breach) String() string { return fmt.Sprintf("promise %d: %s: %s", b.Promise, b.Node, b.Text) }
