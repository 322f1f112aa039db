package notify

import (
	"context"
	"errors"
	"maps"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/noderepair/noderepair/bot"
	"github.com/noderepair/noderepair/internal/incident"
)

// editGathers is how many times Config.Gather passes between a storm's edits, which leaves most of Slack's allowance to cards.
const editGathers = 5

// showStorm keeps the storm's message current, from its first post to its last edit.
func (n *Notifier) showStorm(ctx context.Context) error {
	current, members := n.crowd.review(n.Now())
	if current.Key == "" {
		return nil
	}
	if err := n.saveStorm(current); err != nil {
		return err
	}
	wasPosted := current.posted()
	if wasPosted && current.raging() && n.Now().Before(n.stormDue) {
		n.notices.AddAfter(stormKey, n.Gather)
		return nil
	}
	n.stormDue = n.Now().Add(editGathers * n.Gather)
	n.adoptStorm(ctx, &current.notice)
	current.Over = !current.raging()
	err := n.show(ctx, &current.notice, stormPage(&current, members, n.bystanders(members), n.Approvers))
	n.crowd.shown(current.notice)
	ended := err == nil && !current.raging()
	if ended {
		n.storms.put(stormKey, storm{})
		n.crowd.disperse()
	} else if err = errors.Join(err, n.saveStorm(current)); err == nil {
		n.notices.AddAfter(stormKey, n.Gather) // it ends by time
	}
	// The members can now be filed under the message, or get their own cards.
	if ended || !wasPosted && current.posted() {
		for id := range current.Members {
			n.Changed(id)
		}
	}
	return err
}

// inheritStorm counts the live storm messages that the file does not know among the strays.
func (n *Notifier) inheritStorm(pages []bot.PostedPage) error {
	saved, err := n.storms.get(stormKey)
	if err != nil {
		return err
	}
	for _, page := range pages {
		if isNotice(page, stormKey) && !isOver(page) && !saved.is(page) {
			n.strays.addPage(page)
		}
	}
	return nil
}

// adoptStorm gives a storm that has no message the one that an earlier leader has left.
func (n *Notifier) adoptStorm(ctx context.Context, t *notice) {
	if t.posted() {
		return
	}
	if page, found := n.strays.takePage(stormKey); found {
		t.At = page.Ref
		t.Link, _ = n.Slack.Link(ctx, t.At) // nothing depends on a link
	}
}

// bystanders returns the nodes that are not in the storm.
func (n *Notifier) bystanders(members []member) (others []member) {
	hit := sets.New[string]()
	for _, m := range members {
		hit.Insert(m.node.Name)
	}
	for _, node := range n.Nodes() {
		if !hit.Has(node.Name) {
			others = append(others, member{node: *incident.Identify(node, n.Now())})
		}
	}
	return others
}

func (n *Notifier) saveStorm(current storm) error {
	saved, err := n.storms.get(stormKey)
	if err != nil || saved.Key == current.Key && saved.At == current.At && saved.Hash == current.Hash &&
		saved.EndedAt.Equal(current.EndedAt) && saved.Settled == current.Settled && maps.Equal(saved.Members, current.Members) {
		return err
	}
	n.storms.put(stormKey, current)
	return nil
}
