package doctor

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/noderepair/noderepair/bot"
	"github.com/noderepair/noderepair/healers"
	"github.com/noderepair/noderepair/internal/policy"
)

const (
	defaultTimeout = 15 * time.Second
	probeTimeout   = 90 * time.Second
	// lastWords is how long a check that is out of time has to say what it was waiting for.
	lastWords = time.Second
)

// The checks that others wait for.
const (
	apiCheck         = "api-server"
	rulesCheck       = "rules"
	nodesCheck       = "nodes"
	leaderCheck      = "leader"
	botTokenCheck    = "slack-bot-token"
	appTokenCheck    = "slack-app-token"
	credentialsCheck = "oos-credentials"
)

type check struct {
	id  string
	run func(context.Context) Result
	// needs is the check that must pass first. after are those whose readings it uses if there are any.
	needs   string
	after   []string
	timeout time.Duration
}

// exam is one run of the checks.
type exam struct {
	Config
	*cluster
	slack *bot.Inspector

	// What one check has read for later ones. Each is nil if it could not be read.
	rules    atomic.Pointer[policy.Rules]
	fleet    atomic.Pointer[fleet]
	holder   atomic.Pointer[string]
	findings atomic.Pointer[[]healers.Finding]
}

// checks are in the order of the report.
func (e *exam) checks() []check {
	checks := []check{
		{id: "settings", run: e.settings},
		{id: apiCheck, run: e.apiServer},
		{id: "rbac", run: e.rights, needs: apiCheck},
		{id: "crds", run: e.definitions, needs: apiCheck},
		{id: "ack-node-repairer", run: e.noRival, needs: apiCheck},
		{id: rulesCheck, run: e.validRules, needs: apiCheck},
		{id: nodesCheck, run: e.readNodes, needs: apiCheck},
		{id: "problem-detector", run: e.problemDetector, needs: nodesCheck},
		{id: "provider-ids", run: e.providerIDs, needs: nodesCheck},
		{id: botTokenCheck, run: e.botToken},
		{id: appTokenCheck, run: e.appToken},
		{id: "slack-scopes", run: e.scopes, needs: botTokenCheck},
		{id: "slack-channels", run: e.channels, needs: botTokenCheck, after: []string{rulesCheck}},
		{id: "slack-approvers", run: e.approvers, needs: botTokenCheck, after: []string{rulesCheck}},
		{id: "slack-shared-app", run: e.sharedApp, needs: appTokenCheck, after: []string{leaderCheck}},
		{id: credentialsCheck, run: e.inspectCloud, after: []string{nodesCheck, rulesCheck}},
	}
	for _, name := range []string{"clock", "region", "templates", "permissions"} {
		checks = append(checks, check{id: "oos-" + name, run: func(context.Context) Result { return e.finding(name) }, after: []string{credentialsCheck}})
	}
	checks = append(checks,
		check{id: "state", run: e.state},
		check{id: leaderCheck, run: e.leader, needs: apiCheck},
		check{id: "pods", run: e.ownPods, needs: apiCheck, after: []string{leaderCheck}},
	)
	if e.ProbeNode != "" {
		checks = append(checks, check{id: "probe", run: e.probe, needs: apiCheck, timeout: probeTimeout})
	}
	return checks
}

// Run makes all the checks at once, each as soon as those that it depends on are done.
// The results are always in the same order.
func Run(ctx context.Context, config Config) []Result {
	config.Timeout = cmp.Or(config.Timeout, defaultTimeout)
	e := &exam{Config: config, slack: bot.NewInspector(config.Slack)}
	e.cluster, e.ClusterErr = connect(config)

	checks, outcomes := e.checks(), map[string]func() Result{}
	for _, c := range checks {
		outcomes[c.id] = sync.OnceValue(func() Result { return e.inTurn(ctx, c, outcomes) })
	}
	results, secrets := make([]Result, len(checks)), secretsOf(config)
	var running sync.WaitGroup
	for i, c := range checks {
		running.Go(func() {
			r := outcomes[c.id]()
			results[i] = Result{Check: c.id, Status: r.Status, Detail: secrets.scrub(r.Detail), Fix: secrets.scrub(r.Fix)}
		})
	}
	running.Wait()
	return results
}

func (e *exam) inTurn(ctx context.Context, c check, outcomes map[string]func() Result) Result {
	if c.needs != "" && slices.Contains([]Status{Failed, Skipped}, outcomes[c.needs]().Status) {
		return skipped("needs %s", c.needs)
	}
	for _, id := range c.after {
		outcomes[id]()
	}
	return within(ctx, cmp.Or(c.timeout, e.Timeout), c.run)
}

// within abandons a check that no context can end, such as one on a hung volume.
func within(ctx context.Context, timeout time.Duration, run func(context.Context) Result) Result {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	done := make(chan Result, 1)
	go func() { done <- run(ctx) }()
	select {
	case result := <-done:
		return result
	case <-ctx.Done():
	}
	select {
	case result := <-done:
		return result
	case <-time.After(lastWords):
		return failed("no answer within %s", timeout).fix("Try again. If it stays so, what this check reads is hung")
	}
}

func (e *exam) settings(context.Context) Result {
	var results []Result
	for _, err := range append(unjoin(e.SettingsErr), e.slack.Command()) {
		if err != nil {
			results = append(results, explained(err))
		}
	}
	return worst(results, ok("the flags and the environment are well formed"))
}

// inPod says how to run the checks that need the bot's settings.
func (e *exam) inPod() string {
	return fmt.Sprintf("Run doctor in one of the bot's pods: kubectl -n %s exec POD -- /noderepair doctor", e.Namespace)
}
