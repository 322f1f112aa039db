// Package judge holds the bot to its six promises by the outside world alone: what OOS was asked
// and ran, what Slack showed, the cluster, and what people did. It reads neither the bot's state
// file nor its log, shares none of its decisions, and trusts no time that the bot wrote.
//
// A Witness fills a record, and each check is a pure function of that. The checks know the
// sandbox's approvers and its Lease. They do not follow a rule's allowedApprovers, its selector
// or its maintenance windows.
package judge

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// The allowances. Changes in the cluster are compared with one another in etcd's order, and need none.
const (
	// lag is how late the witness may see a change in the cluster, next to OOS, Slack and clicks.
	lag = 2 * time.Second
	// stall is how long a bot can be held up between a look and its effect, and keep the Lease.
	stall = 4 * time.Second
	// slip is how long a machine may be sick again before the API server shows it.
	slip = time.Second
	// lasting is how long a bot that leads and reaches Slack may take to tell of something.
	lasting = 20 * time.Second
)

// Timing repeats the bot's flags. A zero field stands for the value that the sandbox's bot has.
type Timing struct {
	// Settle is --settle-time, and AskTimeout is --ask-timeout.
	Settle, AskTimeout time.Duration
}

func (t Timing) orDefaults() Timing {
	return Timing{Settle: cmp.Or(t.Settle, 3*time.Second), AskTimeout: cmp.Or(t.AskTimeout, 30*time.Minute)}
}

// Breach is a broken promise, by its number in docs/architecture.md. Node is empty if it is about no one node.
type Breach struct {
	Promise    int
	Node, Text string
}

func (b Breach) String() string {
	return fmt.Sprintf("promise %d: %s: %s", b.Promise, cmp.Or(b.Node, "no one node"), b.Text)
}

// complain reports a breach of the promise in hand.
type complain func(node, format string, args ...any)

type check struct {
	promise int
	run     func(*record, complain)
}

// pastChecks find what no later event can mend.
var pastChecks = []check{
	{1, disruptionsHaveTheirYes}, {1, evictionsHaveTheirJob}, {1, stopsAreHeeded},
	{2, stepsStartOnce}, {2, scriptsTakeEffectOnce}, {2, repairsAreNotRepeated}, {2, doubtWaitsForAPerson}, {2, bootsEndOnce},
	{3, poolsKeepTheirLimit}, {3, nodesHaveOneJob}, {3, pausesHold}, {3, rebootsArePrepared}, {3, stepsHitTheirNode}, {3, leadersAreSpared},
	{4, curesHaveSettled}, {4, healedCardsHaveSettled},
	{5, nothingIsPostedTwice}, {5, spellsHaveOneCard}, {5, standInsAreContent},
	{6, cordonsOfPeopleStay},
}

// restChecks find what a bot may yet put right.
var restChecks = []check{
	{5, lastingFaultsAreTold}, {5, unknownJobsAreTold}, {5, cardsAreClosed}, {5, jobsAreClosed},
	{6, nothingIsHeld},
}

func judge(r *record, checks ...[]check) []Breach {
	var breaches []Breach
	for _, c := range slices.Concat(checks...) {
		c.run(r, func(node, format string, args ...any) {
			breaches = append(breaches, Breach{c.promise, node, fmt.Sprintf(format, args...)})
		})
	}
	slices.SortFunc(breaches, func(a, b Breach) int { return cmp.Compare(a.String(), b.String()) })
	return slices.Compact(breaches)
}

// clock writes a time so that it can be found in the bot's log.
func clock(t time.Time) string { return t.UTC().Format("15:04:05.000") }
