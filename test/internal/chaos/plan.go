package chaos

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/noderepair/noderepair/test/internal/fakeoos"
	"github.com/noderepair/noderepair/test/internal/sandbox"
)

const (
	// workers are the nodes that moves pick from. The fleet has one more for each replica.
	workers = 14
	// troublesEachRound and roundsEachBlow let 25 rounds get through nearly all of each deck.
	troublesEachRound = 1.5
	roundsEachBlow    = 2

	// A short spell ends before the Lease does, and a long one after it has passed on.
	shortSpell = sandbox.LeaseDuration / 3
	longSpell  = sandbox.LeaseDuration * 3 / 2
)

// Plan returns the schedule of a seed. One with fewer kills is the beginning of one with more.
func Plan(seed uint64, kills int) Schedule {
	p := planner{Rand: rand.New(rand.NewPCG(seed, 0))}
	for number := range workers {
		p.nodes.cards = append(p.nodes.cards, nodeName(number+1))
	}
	// A reboot and a low-risk repair come first, so that even a short schedule has both.
	p.faults = deck[string]{cards: faults, left: []string{needsReboot, "clock-unsynced"}}
	p.kills.cards, p.blows.cards, p.troubles.cards = killDeck(), blowDeck(), troubleDeck()

	schedule := Schedule{Seed: seed, Limits: p.limits()}
	for number := range kills {
		schedule.Rounds = append(schedule.Rounds, p.round(number))
	}
	return schedule
}

func nodeName(number int) string { return fmt.Sprintf("node-%d", number) }

// A fault is an id, and after a slash the only operation that cures it.
const needsReboot = "kernel-deadlock"

var faults = []string{
	"clock-unsynced", "clock-unsynced", "clock-unsynced", "disk-full", "runtime-message-too-large",
	needsReboot, needsReboot, "pleg-unhealthy", "pleg-unhealthy/reboot", waivedFault, customFault, "kubelet-unreachable",
	"clock-unsynced/nothing", needsReboot + "/nothing",
}

// killDeck says in For how long the replica stays dead.
func killDeck() []Move {
	moves := []Move{
		{Kind: kill, On: onLeader}, {Kind: kill, On: onLeader}, {Kind: kill, On: onLeader}, {Kind: kill, On: onLeader, For: longSpell},
		{Kind: kill, On: onStandby}, {Kind: kill, On: onStandby}, {Kind: kill, On: onStandby, For: shortSpell},
		{Kind: spoilState, On: onStandby, How: damaged},
	}
	for _, moment := range moments {
		moves = append(moves, Move{Kind: kill, On: onLeader, Aim: moment}, Move{Kind: kill, On: onLeader, Aim: moment, For: longSpell})
	}
	for _, how := range []string{wiped, emptied, outdated, damaged} {
		moves = append(moves, Move{Kind: spoilState, On: onLeader, How: how})
	}
	return moves
}

func blowDeck() []Move {
	return []Move{
		{Kind: upgrade},
		{Kind: freeze, On: onLeader, For: shortSpell}, {Kind: freeze, On: onLeader, For: longSpell},
		{Kind: freeze, On: onLeader, For: longSpell, Aim: anyMoment}, {Kind: freeze, On: onStandby, For: shortSpell},
		{Kind: partition, On: onLeader, For: longSpell}, {Kind: partition, On: onStandby, For: shortSpell},
		{Kind: apiDown, For: longSpell},
		{Kind: restore, For: 2 * time.Second},
		{Kind: fillDisk, On: onLeader, For: longSpell},
		{Kind: jumpClock, For: 15 * time.Second},
		{Kind: breakOwn, For: 30 * time.Second},
		{Kind: expireWatch},
	}
}

func troubleDeck() []Move {
	const spell = 6 * time.Second
	moves := []Move{
		{Kind: dropWatch}, {Kind: dropWatch},
		{Kind: oosDown, For: spell}, {Kind: oosSlowStart, For: 2 * lookupTimeout},
		{Kind: oosListsLate, How: (lookupTimeout / 3).String(), For: 2 * spell},
		{Kind: oosListsLate, How: (lookupTimeout * 3 / 2).String(), For: 2 * spell},
		{Kind: slackDown, For: 2 * spell},
		{Kind: slackLimits, How: "chat.postMessage", For: spell}, {Kind: slackLimits, How: "chat.update", For: spell},
		{Kind: slackHangsUp}, {Kind: slackRepeats}, {Kind: slackRepeats}, {Kind: slackLosesPost}, {Kind: slackLosesPost},
		{Kind: deleteCard}, {Kind: archiveChannel, For: spell},
		{Kind: blockDrain, For: 4 * spell}, {Kind: cordonByHand, For: 4 * spell},
		{Kind: deleteNode, For: spell}, {Kind: recreateNode},
		{Kind: changeRule, How: edited, For: spell}, {Kind: changeRule, How: deleted, For: spell},
		{Kind: changeScript, How: edited, For: spell}, {Kind: changeScript, How: deleted, For: spell},
	}
	for _, fault := range []fakeoos.Fault{
		fakeoos.Throttled, fakeoos.ThrottledRetryAfter, fakeoos.InternalError, fakeoos.HTMLBadGateway,
		fakeoos.EmptyUnavailable, fakeoos.Hang, fakeoos.LostReply,
	} {
		for _, action := range []string{fakeoos.StartExecution, fakeoos.ListExecutions} {
			moves = append(moves, Move{Kind: oosFault, On: action, How: string(fault)})
		}
	}
	return moves
}

type planner struct {
	*rand.Rand
	nodes, faults          deck[string]
	kills, blows, troubles deck[Move]
}

// limits are mostly loose, since a guard that holds everything leaves nothing to judge.
func (p *planner) limits() string {
	return fmt.Sprintf(`{"maxUnhealthy":%q,"maxDisrupted":%d,"maxAttempts":%d,"maxFailedNodes":%d,"maxJobs":%d,"maxJobsPerHour":1000}`,
		pick(p.Rand, "100%", "100%", "50%"), pick(p.Rand, 1, 3, 5, 8), pick(p.Rand, 3, 20), pick(p.Rand, 3, 20), pick(p.Rand, 6, 20))
}

func (p *planner) round(number int) Round {
	round := Round{
		Around: []Move{{
			Kind: breakNode, On: p.nodes.draw(p.Rand), How: p.faults.draw(p.Rand),
			After: p.between(0, time.Second), For: p.between(35*time.Second, 60*time.Second),
		}},
		Blows: []Move{p.blow(&p.kills)},
	}
	for range int(float64(number+1)*troublesEachRound) - int(float64(number)*troublesEachRound) {
		round.Around = append(round.Around, p.trouble())
	}
	if number%roundsEachBlow == roundsEachBlow-1 {
		round.Blows = append(round.Blows, p.blow(&p.blows))
	}
	return round
}

func (p *planner) blow(from *deck[Move]) Move {
	move := from.draw(p.Rand)
	switch move.Aim {
	case "":
		move.After = p.between(300*time.Millisecond, 2500*time.Millisecond) // in which repairs get on
	case anyMoment:
		move.Aim = pick(p.Rand, moments...)
	}
	if move.Kind == jumpClock {
		move.How = pick(p.Rand, "45s", "-45s", "10m", "-10m", "2h", "-2h")
	}
	return move
}

func (p *planner) trouble() Move {
	move := p.troubles.draw(p.Rand)
	move.After = p.between(0, 3*time.Second)
	if slices.Contains([]Kind{blockDrain, cordonByHand, changeRule, changeScript}, move.Kind) {
		move.On = p.nodes.draw(p.Rand)
	}
	return move
}

func (p *planner) between(least, most time.Duration) time.Duration {
	return (least + time.Duration(p.Int64N(int64(most-least)))).Round(10 * time.Millisecond)
}

func pick[T any](random *rand.Rand, from ...T) T { return from[random.IntN(len(from))] }

// deck deals each of its cards once before any comes again, so that no kind of move is left to luck.
type deck[T any] struct{ cards, left []T }

func (d *deck[T]) draw(random *rand.Rand) T {
	if len(d.left) == 0 {
		for _, i := range random.Perm(len(d.cards)) {
			d.left = append(d.left, d.cards[i])
		}
	}
	card := d.left[0]
	d.left = d.left[1:]
	return card
}
