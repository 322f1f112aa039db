package shell

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// alarm is the nearest deadline of the timeout commands around a process.
type alarm struct {
	at   time.Duration // in the session's spent time
	ring context.CancelFunc
}

type alarmKey struct{}

// Spend pretends that the process took d. It returns at once, but date and
// timeout see the time pass for the rest of this script. The error says that
// the process was killed meanwhile.
func (p *Process) Spend(ctx context.Context, d time.Duration) error {
	if a, ok := ctx.Value(alarmKey{}).(alarm); ok {
		if left := a.at - p.session.elapsed(); d >= left {
			d = max(left, 0)
			a.ring()
		}
	}
	p.session.spent.Add(int64(d))
	return ctx.Err()
}

func (s *session) elapsed() time.Duration {
	return time.Duration(s.spent.Load())
}

func sleep(ctx context.Context, p *Process) error {
	operands, err := p.Parse(p.Flags(), 1, 1)
	if err != nil {
		return err
	}
	d, err := parseDuration(operands[0])
	if err != nil {
		return err
	}
	return p.Spend(ctx, d)
}

// timeout ends its command once either real or pretended time runs out. No
// command can ignore the first signal, so -k never comes into play.
func timeout(ctx context.Context, p *Process) error {
	const statusOwnFailure = 125
	flags := p.Flags()
	flags.SetInterspersed(false)
	killAfter := flags.StringP("kill-after", "k", "0", "")
	signal := flags.StringP("signal", "s", "TERM", "")
	operands, err := p.Parse(flags, 2, Many)
	if err != nil {
		return Fail(statusOwnFailure, "%v", err)
	}
	limit, limitErr := parseDuration(operands[0])
	_, killErr := parseDuration(*killAfter)
	expired, signalErr := statusAfter(*signal)
	if err := cmp.Or(limitErr, killErr, signalErr); err != nil {
		return Fail(statusOwnFailure, "%v", err)
	}
	limited, cancel := p.session.withLimit(ctx, limit)
	defer cancel()
	status := p.child(operands[1:]).run(limited)
	if limited.Err() != nil {
		status = expired
	}
	return Exit(status)
}

// withLimit bounds ctx by a limit, of which zero means none.
func (s *session) withLimit(ctx context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	if limit == 0 {
		return context.WithCancel(ctx)
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	at := s.elapsed() + limit
	if outer, ok := ctx.Value(alarmKey{}).(alarm); !ok || at < outer.at {
		ctx = context.WithValue(ctx, alarmKey{}, alarm{at, cancel})
	}
	return ctx, cancel
}

// statusAfter returns timeout's exit status once it has sent a signal.
func statusAfter(signal string) (int, error) {
	switch name := strings.TrimPrefix(signal, "SIG"); {
	case name == "KILL" || name == "9":
		return statusKilled, nil
	case slices.Contains([]string{"HUP", "1", "INT", "2", "QUIT", "3", "TERM", "15"}, name):
		return statusTimedOut, nil
	}
	return 0, fmt.Errorf("%s: invalid signal", signal)
}

// parseDuration reads a number of seconds, or one with a unit such as 5m.
func parseDuration(text string) (time.Duration, error) {
	withUnit := text
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		withUnit += "s"
	}
	d, err := time.ParseDuration(withUnit)
	if err != nil || d < 0 {
		return 0, fmt.Errorf("invalid time interval %q", text)
	}
	return d, nil
}

func date(_ context.Context, p *Process) error {
	flags := p.Flags()
	flags.BoolP("utc", "u", false, "")
	formats, err := p.Parse(flags, 0, 1)
	if err != nil {
		return err
	}
	now := p.session.Now().Add(p.session.elapsed()).UTC()
	switch format := cmp.Or(formats...); format {
	case "":
		p.Printf("%s\n", now.Format(time.UnixDate))
	case "+%s":
		p.Printf("%d\n", now.Unix())
	case "+%Y%m%d":
		p.Printf("%s\n", now.Format("20060102"))
	default:
		return fmt.Errorf("format %q is not supported", format)
	}
	return nil
}
