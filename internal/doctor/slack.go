package doctor

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"sigs.k8s.io/yaml"

	"github.com/noderepair/noderepair/approvals"
	"github.com/noderepair/noderepair/bot"
	"github.com/noderepair/noderepair/deploy"
)

const (
	fixSharedApp = "Give each cluster its own Slack app (noderepair slack-manifest --cluster NAME), or stop the other bot"
	// recountAfter lets a socket that was only closing, such as another doctor's, go away.
	recountAfter = time.Second
)

func (e *exam) hasNoSlack() bool {
	return e.Place == Outside && e.Slack.BotToken == "" && e.Slack.AppToken == ""
}

func slackResult(err error, allWell Result) Result {
	if _, refused := errors.AsType[*bot.SetupError](err); refused {
		return explained(err)
	} else if err != nil {
		return failed("cannot ask Slack: %v", err).fix("Check Slack's status, and that the proxy and the NetworkPolicy let the bot reach slack.com on port 443")
	}
	return allWell
}

func (e *exam) botToken(ctx context.Context) Result {
	if e.hasNoSlack() {
		return skipped("there are no Slack tokens here").fix(e.inPod())
	}
	workspace, _, err := e.slack.BotToken(ctx)
	return slackResult(err, ok("accepted by the workspace %s", workspace))
}

func (e *exam) appToken(ctx context.Context) Result {
	if e.hasNoSlack() {
		return skipped("there are no Slack tokens here")
	}
	return slackResult(e.slack.AppToken(ctx), ok("accepted for Socket Mode"))
}

func (e *exam) scopes(ctx context.Context) Result {
	var manifest struct {
		OAuth struct{ Scopes struct{ Bot []string } } `json:"oauth_config"`
	}
	if err := yaml.Unmarshal(deploy.SlackManifest, &manifest); err != nil {
		return failed("this build's Slack manifest is unreadable: %v", err).fix("Build noderepair from a clean checkout")
	}
	_, granted, err := e.slack.BotToken(ctx)
	if err != nil || granted == nil {
		return slackResult(err, skipped("Slack did not say which scopes the token has"))
	}
	needed := manifest.OAuth.Scopes.Bot
	if missing := slices.DeleteFunc(slices.Clone(needed), func(scope string) bool { return slices.Contains(granted, scope) }); len(missing) > 0 {
		return failed("the Slack app lacks %s", strings.Join(missing, ", ")).fix("Add them under OAuth & Permissions, and install the app again")
	}
	return ok("all %d are granted", len(needed))
}

// named is a Slack id, with the first place that names it.
type named struct{ id, by string }

func addNamed(all []named, by string, ids ...string) []named {
	for _, id := range ids {
		if id != "" && !slices.ContainsFunc(all, func(n named) bool { return n.id == id }) {
			all = append(all, named{id, by})
		}
	}
	return all
}

func askAbout(all []named, ask func(named) Result) []Result {
	results := make([]Result, len(all))
	var asking sync.WaitGroup
	for i, n := range all {
		asking.Go(func() { results[i] = ask(n) })
	}
	asking.Wait()
	return results
}

func (e *exam) channels(ctx context.Context) Result {
	channels := addNamed([]named{{e.Slack.Channel, "--slack-channel"}}, "--digest", e.DigestChannels...)
	for _, rule := range e.rulesInUse() {
		channels = addNamed(channels, "rule "+rule.Name, rule.Channel)
	}
	results := askAbout(channels, func(n named) Result { return slackResult(e.slack.Channel(ctx, n.id), ok("")).about(n.by) })
	return worst(results, ok("the bot is a member of %s%s", idsOf(channels), e.withoutRules()))
}

func (e *exam) approvers(ctx context.Context) Result {
	approvers := addNamed(nil, "--approvers", e.Approvers...)
	for _, rule := range e.rulesInUse() {
		approvers = addNamed(approvers, "rule "+rule.Name, rule.Approvers...)
	}
	results := askAbout(approvers, func(n named) Result {
		ask := e.slack.User
		if approvals.IsGroup(n.id) {
			ask = e.slack.Group
		}
		return slackResult(ask(ctx, n.id), ok("")).about(n.id + " in " + n.by)
	})
	if len(e.Approvers) == 0 {
		results = append(results, warning("none are set, so nobody can approve a repair unless its rule names some").fix("Set --approvers to Slack user ids or user group ids"))
	}
	return worst(results, ok("Slack knows %s%s", idsOf(approvers), e.withoutRules()))
}

func idsOf(all []named) string {
	var ids []string
	for _, n := range all {
		ids = append(ids, n.id)
	}
	return list(ids, ", ")
}

func (e *exam) withoutRules() string {
	if e.rules.Load() == nil {
		return "; those of the rules are unchecked"
	}
	return ""
}

func (e *exam) sharedApp(ctx context.Context) Result {
	if e.Place == InBot {
		return e.sharedWithBot()
	}
	// Only the leader has a socket, and Slack can take a while to miss a dead one's.
	ours := 1
	if holder := e.holder.Load(); holder != nil && *holder == "" {
		ours = 0
	}
	open, err := e.slack.Sockets(ctx)
	if err == nil && open > ours && pause(ctx, recountAfter) {
		open, err = e.slack.Sockets(ctx)
	}
	if err == nil && open > ours {
		return failed("another bot shares the Slack app, and gets some of the clicks: sockets open %d, ours %d", open, ours).fix(fixSharedApp)
	}
	return slackResult(err, ok("no other bot is connected"))
}

// sharedWithBot only warns, because a hello that follows a crash can still count the dead leader's socket.
func (e *exam) sharedWithBot() Result {
	switch e.Sockets {
	case 0:
		return skipped("this replica has no socket to Slack")
	case 1:
		return ok("no other bot is connected")
	}
	return warning("the Slack app had %d sockets when the bot connected, so another bot may get some of the clicks", e.Sockets).fix(fixSharedApp)
}

// pause reports whether there is time left after it.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
