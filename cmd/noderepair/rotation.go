package main

import (
	"context"
	"errors"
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
	var refused [2]string
	rotated := wait.PollUntilContextCancel(ctx, rotationEvery, false, func(ctx context.Context) (bool, error) {
		next := a.slack
		next.BotToken, next.AppToken = secret(envBotToken), secret(envAppToken)
		tokens := [2]string{next.BotToken, next.AppToken}
		if tokens == [2]string{a.slack.BotToken, a.slack.AppToken} || tokens == refused {
			return false, nil
		}
		slack, err := bot.New(next)
		if err == nil {
			err = slack.Check(ctx)
		}
		if _, definite := errors.AsType[*bot.SetupError](err); definite || slack == nil {
			refused = tokens
			a.log.Error("the new Slack tokens cannot be used, so the bot keeps the old ones", "error", err)
		}
		return err == nil, nil
	}) == nil
	if rotated {
		return errRotated
	}
	return nil
}
