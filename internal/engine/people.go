package engine

import (
	"context"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/noderepair/noderepair/approvals"
	"github.com/noderepair/noderepair/internal/incident"
)

// Directory says who a user is and which of the groups they are in, from answers no older than maxAge.
type Directory func(ctx context.Context, userID string, groups []string, maxAge time.Duration) (approvals.Standing, error)

// How old an answer about a person may be. Slack allows twenty looks at a group a minute.
const (
	ageAtDispatch = time.Second
	ageAtClick    = 5 * time.Second
	ageMeanwhile  = time.Minute

	lookupTimeout = 2 * time.Second
)

// lookUp leaves out whoever cannot be looked up. Groups that the rules name come in addition to the install's.
func (e *Engine) lookUp(ctx context.Context, users, ruleApprovers []string, maxAge time.Duration) map[string]approvals.Standing {
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()

	groups := sets.List(sets.New(slices.Concat(e.Approvals.Approvers, ruleApprovers)...))
	groups = slices.DeleteFunc(groups, func(id string) bool { return !approvals.IsGroup(id) })
	people := map[string]approvals.Standing{}
	var mu sync.Mutex
	var lookups sync.WaitGroup
	for user := range sets.New(users...) {
		lookups.Go(func() {
			standing, err := e.Directory(ctx, user, groups, maxAge)
			if err != nil {
				e.Log.Warn("could not check a person in full", "user", user, "error", err)
			}
			if err == nil || standing.Incomplete {
				mu.Lock()
				defer mu.Unlock()
				people[user] = standing
			}
		})
	}
	lookups.Wait()
	return people
}

// MayDirect returns why the person may not tell the bot what to do, or nil.
func (e *Engine) MayDirect(ctx context.Context, who approvals.Person, ruleApprovers []string) error {
	return e.authorize(ctx, who, ruleApprovers, false)
}

// MayApprove returns why the person's yes to the ask would not count, or nil. It is for showing, not for deciding.
func (e *Engine) MayApprove(ctx context.Context, who approvals.Person, ask *incident.Ask) error {
	policy := e.Approvals
	policy.People = e.lookUp(ctx, []string{who.ID}, ask.Approvers, ageMeanwhile)
	return policy.MayApprove(ask.Request, who)
}

func (e *Engine) authorize(ctx context.Context, who approvals.Person, ruleApprovers []string, restrains bool) error {
	if who.Outsider {
		return approvals.ErrOutsider
	}
	// Half of the time of a click is left for what is being authorized.
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout/2)
	defer cancel()
	policy := e.Approvals
	policy.People = e.lookUp(ctx, []string{who.ID}, ruleApprovers, ageAtClick)
	if restrains {
		return policy.MayRestrain(ruleApprovers, who)
	}
	return policy.MayDirect(ruleApprovers, who)
}

// yesSayers returns those whose yes to an ask of the incident is not yet spent.
func yesSayers(inc *incident.Incident, votes []approvals.Vote) []string {
	var users []string
	for _, vote := range votes {
		if vote.Choice.IsYes() && slices.ContainsFunc(inc.Problems, func(p incident.Problem) bool { return p.Ask != nil && p.Ask.ID == vote.Request }) {
			users = append(users, vote.By.ID)
		}
	}
	return users
}

// backers returns those who approved a job that can still be called off.
func (r *reading) backers() []string {
	var users []string
	for i := range r.Jobs {
		if job := &r.Jobs[i]; slices.Contains(r.Stoppable, job.Name) {
			for _, by := range job.Spec.ApprovedBy {
				users = append(users, by.ID)
			}
		}
	}
	return users
}

func (r *reading) ruleApprovers() []string {
	var ids []string
	for _, f := range r.Faults {
		ids = append(ids, f.Approvers...)
	}
	return ids
}
