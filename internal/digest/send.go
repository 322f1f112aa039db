package digest

import (
	"context"
	"crypto/sha256"
	"fmt"
	"strconv"
	"time"

	"github.com/noderepair/noderepair/bot"
	"github.com/noderepair/noderepair/internal/notify"
	"github.com/noderepair/noderepair/internal/store"
)

const (
	// lookBack is how many of a schedule's times are looked for in the channel, at a call each.
	lookBack = 7
	// horizon is how far back that reaches when the store has no mark. It takes in a monthly schedule.
	horizon = 70 * day
	// skew is how far the bot's clock may be from Slack's, or step back, before it matters.
	skew = time.Hour
)

// mark is how far a schedule has come. The channel has the last word: the mark
// may be behind it after a crash, an unclear post, or a lost or restored file.
type mark struct {
	// Served is the time up to which no digest is owed.
	Served time.Time `json:"served"`
	// Covered is where the next digest starts.
	Covered time.Time `json:"covered"`
	// Began is when the mark was made.
	Began time.Time `json:"began"`
	// Posted is when the latest digest was posted, by Slack's clock.
	Posted time.Time `json:"posted,omitzero"`
	// Checked is set once the channel has told a first start from a lost file.
	Checked bool `json:"checked,omitempty"`
}

func (s Schedule) markKey() string { return "digest/" + s.String() }

// pageKey names the digest of one time. It is plain ASCII, since Slack rewrites some text.
func (s Schedule) pageKey(due time.Time) string {
	return fmt.Sprintf("digest/%.8x/%d", sha256.Sum256([]byte(s.String())), due.Unix())
}

// send posts the digest that is owed, if one is.
func (s *Sender) send(ctx context.Context, schedule Schedule, channel string) error {
	now := s.now()
	stored, err := s.loadMark(schedule, now)
	if err != nil {
		return err
	}
	m, err := s.catchUp(ctx, schedule, channel, stored, now)
	if err != nil {
		return err
	}
	if owed := schedule.lastTimes(1, m.Served, now); len(owed) > 0 {
		r, err := s.read(m, now, schedule.zone)
		if err != nil {
			return err
		}
		if channel != schedule.channel {
			r.closedChannel = schedule.channel
		}
		posted, err := s.Slack.PostPage(ctx, channel, schedule.pageKey(owed[0]), r.page())
		if err != nil {
			return err
		}
		m.Served, m.Covered, m.Posted = owed[0], now, timeOf(posted)
	}
	if _, unsaved := s.unsaved[schedule.markKey()]; m == stored && !unsaved {
		return nil
	}
	return s.saveMark(schedule, m)
}

// saveMark keeps the mark in memory if it cannot be written, so that a full disk neither stops digests nor repeats them.
func (s *Sender) saveMark(schedule Schedule, m mark) error {
	err := store.Put(s.Store, schedule.markKey(), m)
	switch {
	case err == nil:
		delete(s.unsaved, schedule.markKey())
	case s.unsaved == nil:
		s.unsaved = map[string]mark{schedule.markKey(): m}
	default:
		s.unsaved[schedule.markKey()] = m
	}
	return err
}

// loadMark stores a new mark before Slack is asked anything, so that a digest that falls due while Slack is down is owed.
func (s *Sender) loadMark(schedule Schedule, now time.Time) (mark, error) {
	m, err := store.Get[mark](s.Store, schedule.markKey())
	if newer, unsaved := s.unsaved[schedule.markKey()]; unsaved {
		m = newer
	}
	switch {
	case err != nil:
		return m, err
	case m.Served.IsZero():
		m = mark{Served: now, Covered: now, Began: now}
	case m.Served.After(now.Add(skew)):
		// The clock has stepped far back, and waiting for it would lose every digest on the way.
		m = mark{Served: now, Covered: now, Began: earliest(m.Began, now), Posted: m.Posted}
	default:
		return m, nil
	}
	_ = s.saveMark(schedule, m) // send tries again, and reports a failure
	return m, nil
}

// catchUp moves the mark to the newest digest in the channel that it does not know of.
func (s *Sender) catchUp(ctx context.Context, schedule Schedule, channel string, m mark, now time.Time) (mark, error) {
	from := m.Served
	if !m.Checked {
		from = from.Add(-horizon)
	}
	m.Checked = true
	for _, due := range schedule.lastTimes(lookBack, from, now) {
		posted, found, err := s.Slack.FindPage(ctx, channel, schedule.pageKey(due), earliest(due, m.Covered).Add(-skew))
		if notify.Unreadable(err) {
			return m, nil
		}
		if err != nil {
			return m, err
		}
		// A digest from well before the latest has this key only because the clock has gone back.
		if at := timeOf(posted); found && !at.Before(m.Posted.Add(-day)) {
			m.Served, m.Covered, m.Posted = due, earliest(at, now), at
			break
		}
	}
	return m, nil
}

// timeOf returns when Slack took a message, to the second.
func timeOf(message bot.Ref) time.Time {
	seconds, _ := strconv.ParseFloat(message.TS, 64) // package bot returns no Ref without a timestamp
	return time.Unix(int64(seconds), 0)
}
