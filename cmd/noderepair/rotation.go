package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/noderepair/noderepair/bot"
)

// rotationEvery is how often the Slack tokens' files are read. Kubelet takes up to a minute to change them.
const rotationEvery = 5 * time.Second

var errRotated = errors.New("the Slack tokens have changed")

// awaitRotation returns errRotated once there are new Slack tokens that Slack accepts, or nil when ctx ends.
// The access key needs no such thing, as it is read for each call.
func (a *app) awaitRotation(ctx context.Context) error {
	var notBefore time.Time
	rotated := wait.PollUntilContextCancel(ctx, rotationEvery, false, func(ctx context.Context) (bool, error) {
		next := a.slack
		next.BotToken, next.AppToken = secret(envBotToken), secret(envAppToken)
		if next.BotToken == a.slack.BotToken && next.AppToken == a.slack.AppToken {
			a.noteRotation(nil)
			return false, nil
		}
		if time.Now().Before(notBefore) {
			return false, nil
		}
		slack, err := bot.New(next)
		if err == nil {
			err = slack.Check(ctx)
		}
		notBefore = time.Now().Add(recheckEvery)
		a.noteRotation(err)
		return err == nil, nil
	}) == nil
	if rotated {
		return errRotated
	}
	return nil
}

// noteRotation shows why new tokens are not in use, as a failed check, or with nil that none are waiting.
func (a *app) noteRotation(err error) {
	var text string
	if err != nil {
		text = fmt.Sprintf("The new Slack tokens cannot be used yet, so do not revoke the old ones: %v", err)
	}
	a.metrics.SetCheck("slack-rotation", err != nil)
	a.checkup.mu.Lock()
	defer a.checkup.mu.Unlock()
	if text != "" && text != a.checkup.rotation {
		a.log.Error(text)
	}
	a.checkup.rotation = text
}
