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
