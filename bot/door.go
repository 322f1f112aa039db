package bot

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// Limits on requests: commands, mentions, clicks, forms and visits to App Home. A minute's worth may come at once.
const (
	perPersonMinute, perPersonAtOnce = 300, 32
	inAllMinute, inAllAtOnce         = 1200, 128
	// refuseEvery spaces the refusals that cost a call to Slack, or a line of the log.
	refuseEvery = 5 * time.Second
)

// vitalActions decide a repair or end one, as the pause command does.
var vitalActions = []Action{Approve, ApproveLater, Deny, Stop}

// lane is a person's vital requests, or their others. Vital ones count against no limit that is shared.
type lane struct {
	userID string
	vital  bool
}

func (c Command) lane() lane { return lane{c.UserID, c.Verb == pauseVerb} }

func (c Click) lane() lane { return lane{c.UserID, slices.Contains(vitalActions, c.Action)} }

// quota is what a lane, or all of them, may still ask.
type quota struct {
	tokens *rate.Limiter
	seats  int
	// refused is when its person was last told no.
	refused time.Time
}

func newQuota(perMinute, atOnce int) *quota {
	return &quota{tokens: rate.NewLimiter(rate.Limit(perMinute)/60, perMinute), seats: atOnce}
}

func (q *quota) spent() bool { return q.seats == 0 || q.tokens.Tokens() < 1 }

// door turns away what would flood the bot.
type door struct {
	mu    sync.Mutex
	all   *quota
	lanes map[lane]*quota
}

func newDoor() *door {
	return &door{all: newQuota(inAllMinute, inAllAtOnce), lanes: map[lane]*quota{}}
}

// turnedAway says why a request was not let in.
type turnedAway struct {
	Refusal
	// again is set if the person has been told just now.
	again bool
}

// enter lets a request in until leave is called, or refuses it.
func (d *door) enter(l lane) (leave func(), no *turnedAway) {
	d.mu.Lock()
	defer d.mu.Unlock()
	own := d.quotaOf(l)
	quotas := []*quota{own}
	switch {
	case own.spent():
		return nil, own.refuse("You have asked too much: each person has", perPersonMinute, perPersonAtOnce, "")
	case l.vital:
	case d.all.spent():
		return nil, own.refuse("The bot is flooded: it takes", inAllMinute, inAllAtOnce, " Approve, Deny, Stop and pause still work.")
	default:
		quotas = append(quotas, d.all)
	}
	for _, q := range quotas {
		q.tokens.Reserve()
		q.seats--
	}
	return func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		for _, q := range quotas {
			q.seats++
		}
	}, nil
}

// quotaOf forgets the lanes that are as good as new, so that only the last minute's people take memory.
func (d *door) quotaOf(l lane) *quota {
	if d.lanes[l] == nil {
		maps.DeleteFunc(d.lanes, func(_ lane, q *quota) bool {
			return q.seats == perPersonAtOnce && q.tokens.Tokens() >= perPersonMinute && time.Since(q.refused) >= refuseEvery
		})
		d.lanes[l] = newQuota(perPersonMinute, perPersonAtOnce)
	}
	return d.lanes[l]
}

func (q *quota) refuse(why string, perMinute, atOnce int, comfort string) *turnedAway {
	no := &turnedAway{again: time.Since(q.refused) < refuseEvery}
	no.Text = fmt.Sprintf("Nothing was done. %s %d requests a minute, %d at a time. Try again shortly.%s", why, perMinute, atOnce, comfort)
	if !no.again {
		q.refused = time.Now()
	}
	return no
}

// admit is enter, with a refusal put in the log.
func (b *Bot) admit(l lane) (leave func(), no *turnedAway) {
	leave, no = b.door.enter(l)
	if no != nil && !no.again {
		b.config.Log.Warn("refused a request from Slack", "user", l.userID, "reason", no.Text)
	}
	return leave, no
}

// turnAway tells a person who cannot be told in an ack. It never queues, or a flood would hold up everyone's answers.
func (b *Bot) turnAway(ctx context.Context, to listener, no *turnedAway) {
	if !no.again {
		b.tell(NoWait(ctx), to, no.render().draw)
	}
}
