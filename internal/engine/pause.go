package engine

import (
	"context"
	"errors"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1apply "k8s.io/client-go/applyconfigurations/core/v1"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/approvals"
	"github.com/noderepair/noderepair/internal/audit"
	"github.com/noderepair/noderepair/internal/incident"
	"github.com/noderepair/noderepair/internal/policy"
)

// Paused returns the emergency pause as the cache has it.
func (e *Engine) Paused() policy.Pause { return e.Rules().Pause.At(e.Now()) }

// Pause stops every repair for that long, or with no length until it is resumed. It returns why not.
func (e *Engine) Pause(ctx context.Context, by approvals.Person, length time.Duration, reason string) error {
	pause := policy.Pause{On: true, Since: e.Now(), By: by, Reason: reason}
	record := audit.Record{Kind: audit.Notice, Action: "pause", UserID: by.ID, UserName: by.Name, Text: reason}
	if length > 0 {
		pause.Until, record.Text = pause.Since.Add(length), strings.TrimSpace("for "+incident.Span(length)+" "+reason)
	}
	// Whoever may approve under any rule may stop.
	var anyRules []string
	for _, rule := range e.Rules().List() {
		anyRules = append(anyRules, rule.Approvers...)
	}
	err := e.authorize(ctx, by, anyRules, true)
	if current := e.Paused(); err == nil && shortens(current, pause) {
		err = e.MayDirect(ctx, by, nil)
	}
	if err == nil {
		err = e.writePause(ctx, pause)
	}
	return e.audit(record, err)
}

// shortens reports whether the next pause would end the current one early, which is as good as resuming.
func shortens(current, next policy.Pause) bool {
	return current.On && !next.Until.IsZero() && (current.Until.IsZero() || next.Until.Before(current.Until))
}

// Resume lifts the pause, or returns why not.
func (e *Engine) Resume(ctx context.Context, by approvals.Person) error {
	err := e.MayDirect(ctx, by, nil)
	switch {
	case err != nil:
	case !e.Paused().On:
		err = errors.New("repairs are not paused")
	default:
		err = e.writePause(ctx, policy.Pause{Since: e.Now()})
	}
	return e.audit(audit.Record{Kind: audit.Notice, Action: "resume", UserID: by.ID, UserName: by.Name}, err)
}

// writtenPause is what the bot has last written, and when.
type writtenPause struct {
	pause policy.Pause
	at    time.Time
}

// watchLag is how long a written pause is believed over a cache that does not show it.
const watchLag = 30 * time.Second

// writePause takes effect at once, so that a status right after it need not wait for the watch.
func (e *Engine) writePause(ctx context.Context, pause policy.Pause) error {
	if err := e.applyPause(ctx, corev1apply.ConfigMap(v1beta1.PauseName, e.Namespace), pause); err != nil {
		return unconfirmed(err)
	}
	rules := *e.Rules()
	rules.Pause = policy.PauseOf(pause.Data())
	e.written.Store(&writtenPause{rules.Pause, e.Now()})
	e.rules.Store(&rules)
	e.RulesChanged()
	return nil
}

// applyPause names every key, so that none that kubectl wrote is left to outlive its pause.
func (e *Engine) applyPause(ctx context.Context, config *corev1apply.ConfigMapApplyConfiguration, pause policy.Pause) error {
	_, err := e.ConfigMaps.Apply(ctx, config.WithData(pause.Data()), metav1.ApplyOptions{FieldManager: "noderepair", Force: true})
	return err
}

func (e *Engine) believedPause(cached policy.Pause) policy.Pause {
	written := e.written.Load()
	if written == nil || written.pause == cached || e.Now().Sub(written.at) >= watchLag {
		e.written.CompareAndSwap(written, nil)
		return cached
	}
	e.rulesQueue.AddAfter(rulesKey, watchLag)
	return written.pause
}

// expirePause clears a pause whose time is up. Otherwise its end would also end the next that kubectl sets.
func (e *Engine) expirePause(ctx context.Context, stored *corev1.ConfigMap) error {
	pause := policy.PauseOf(stored.Data)
	switch {
	case !pause.On || pause.Until.IsZero():
		return nil
	case e.Now().Before(pause.Until):
		e.rulesQueue.AddAfter(rulesKey, pause.Until.Sub(e.Now()))
		return nil
	}
	return e.applyPause(ctx, corev1apply.ConfigMap(stored.Name, stored.Namespace).WithResourceVersion(stored.ResourceVersion), pause.At(e.Now()))
}
