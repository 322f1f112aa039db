package engine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/approvals"
	"github.com/noderepair/noderepair/internal/incident"
)

// Wish is what a person can ask for a node. It is kept on the Node, where kubectl can see and undo it.
type Wish struct {
	Verb WishVerb
	By   approvals.Person
	// For is the length of a snooze.
	For time.Duration
}

// WishVerb is the kind of a Wish.
type WishVerb string

// The wishes.
const (
	Take     WishVerb = "take"
	HandBack WishVerb = "hand-back"
	Snooze   WishVerb = "snooze"
	Unsnooze WishVerb = "unsnooze"
)

var errOver = errors.New("this incident is over")

// Grant carries out a wish for an incident's node, or returns why not.
func (e *Engine) Grant(ctx context.Context, incidentID string, wish Wish) error {
	err := e.grant(ctx, incidentID, wish)
	e.Log.Info("heard a wish", "incident", incidentID, "user", wish.By.ID, "wish", wish.Verb, "refusal", err)
	return err
}

func (e *Engine) grant(ctx context.Context, incidentID string, wish Wish) error {
	inc, err := e.Store.Incident(incidentID)
	if err != nil {
		return err
	}
	if err := e.authorize(ctx, wish, inc.Approvers()); err != nil {
		return err
	}
	node := e.Watcher.Node(inc.Node.Name)
	if !inc.Active() || node == nil || node.UID != inc.Node.UID {
		return errOver
	}
	changes, err := wish.changes(incident.Identify(node, e.Now()), e.Now())
	if err != nil {
		return err
	}
	if err := e.annotate(ctx, node.Name, metav1.Preconditions{UID: &node.UID}, changes); err != nil {
		return fmt.Errorf("the API server did not confirm it, so look at the card and try again (%w)", err)
	}
	return nil
}

func (e *Engine) authorize(ctx context.Context, wish Wish, ruleApprovers []string) error {
	if wish.By.Outsider {
		return approvals.ErrOutsider
	}
	// Half of the time is left for the patch.
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout/2)
	defer cancel()
	policy := e.Approvals
	policy.People = e.lookUp(ctx, []string{wish.By.ID}, ruleApprovers, ageAtClick)
	if wish.Verb == Take || wish.Verb == Snooze {
		return policy.MayRestrain(ruleApprovers, wish.By)
	}
	return policy.MayDirect(ruleApprovers, wish.By)
}

func (w Wish) changes(node *incident.Node, now time.Time) (map[string]*string, error) {
	signature, until := incident.Signature(w.By), now.Add(w.For).UTC().Format(time.RFC3339)
	switch {
	case w.Verb == Take && node.Taken():
		return nil, fmt.Errorf("@%s already has this node", node.TakenBy.Name)
	case w.Verb == Take:
		return map[string]*string{v1beta1.AnnotationTakenBy: &signature}, nil
	case w.Verb == HandBack && !node.Taken():
		return nil, errors.New("nobody has this node")
	case w.Verb == HandBack:
		return map[string]*string{v1beta1.AnnotationTakenBy: nil}, nil
	case w.Verb == Snooze && node.Snoozed():
		return nil, errors.New("this node is already snoozed")
	case w.Verb == Snooze:
		return map[string]*string{v1beta1.AnnotationSnoozedUntil: &until, v1beta1.AnnotationSnoozedBy: &signature}, nil
	case !node.Snoozed():
		return nil, errors.New("this node is not snoozed")
	}
	return map[string]*string{v1beta1.AnnotationSnoozedUntil: nil, v1beta1.AnnotationSnoozedBy: nil}, nil
}

// annotate patches only the given keys, and only if the node still meets the preconditions.
func (e *Engine) annotate(ctx context.Context, node string, given metav1.Preconditions, changes map[string]*string) error {
	var patch struct {
		Metadata struct {
			metav1.Preconditions
			Annotations map[string]*string `json:"annotations"`
		} `json:"metadata"`
	}
	patch.Metadata.Preconditions, patch.Metadata.Annotations = given, changes
	body, _ := json.Marshal(patch) // this type always marshals
	_, err := e.Nodes.Patch(ctx, node, types.MergePatchType, body, metav1.PatchOptions{})
	return err
}
