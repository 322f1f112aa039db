package incident

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/approvals"
	"github.com/noderepair/noderepair/internal/policy"
)

// Node identifies the machine, and says what people have asked for it.
type Node struct {
	Name       string    `json:"name"`
	UID        types.UID `json:"uid"`
	ProviderID string    `json:"providerID,omitempty"`
	BootID     string    `json:"bootID,omitempty"`
	Pool       string    `json:"pool,omitempty"`
	Zone       string    `json:"zone,omitempty"`
	CreatedAt  time.Time `json:"createdAt"`
	NotReady   bool      `json:"notReady,omitempty"`
	Cordoned   bool      `json:"cordoned,omitempty"`
	Image      string    `json:"image,omitempty"`
	Kernel     string    `json:"kernel,omitempty"`
	Kubelet    string    `json:"kubelet,omitempty"`

	TakenBy      approvals.Person `json:"takenBy,omitzero"`
	SnoozedBy    approvals.Person `json:"snoozedBy,omitzero"`
	SnoozedUntil time.Time        `json:"snoozedUntil,omitzero"`
}

// Identify reads a node.
func Identify(node *corev1.Node, now time.Time) *Node {
	member := policy.MemberOf(node, false)
	n := &Node{
		Name: node.Name, UID: node.UID, ProviderID: node.Spec.ProviderID, BootID: node.Status.NodeInfo.BootID,
		Pool: member.Pool, Zone: member.Zone, CreatedAt: member.CreatedAt, NotReady: !member.Ready, Cordoned: node.Spec.Unschedulable,
		Image: node.Status.NodeInfo.OSImage, Kernel: node.Status.NodeInfo.KernelVersion, Kubelet: node.Status.NodeInfo.KubeletVersion,
		TakenBy: policy.Signer(node.Annotations[v1beta1.AnnotationTakenBy]),
	}
	if until, err := time.Parse(time.RFC3339, node.Annotations[v1beta1.AnnotationSnoozedUntil]); err == nil && until.After(now) {
		n.SnoozedUntil, n.SnoozedBy = until, policy.Signer(node.Annotations[v1beta1.AnnotationSnoozedBy])
	}
	return n
}

// Taken reports whether a person has taken the node over.
func (n *Node) Taken() bool { return n.TakenBy.Name != "" }

// Snoozed reports whether the node was snoozed when it was read.
func (n *Node) Snoozed() bool { return !n.SnoozedUntil.IsZero() }

// followNode takes the node as it is now, and tells what people have done with it.
func (p *pass) followNode() {
	was, is := p.inc.Node, *p.Node
	p.inc.Node = is
	if !p.inc.Announced() || !p.inc.Active() {
		return
	}
	tell := func(news, text string) {
		p.note(Entry{Key: entryKey(news, "node", p.now), Kind: EntryWithdrawn, Text: text})
	}
	switch {
	case is.Taken() && is.TakenBy != was.TakenBy:
		tell("taken", fmt.Sprintf("@%s has taken %s. The bot keeps watching, and does nothing.", is.TakenBy.Name, is.Name))
	case was.Taken() && !is.Taken():
		tell("handed-back", is.Name+" is back with the bot.")
	}
	switch {
	case is.Snoozed() && !is.SnoozedUntil.Equal(was.SnoozedUntil):
		tell("snoozed", fmt.Sprintf("%s is snoozed for %s%s.", is.Name, Span(is.SnoozedUntil.Sub(p.now).Round(time.Minute)), by(is.SnoozedBy)))
	case was.Snoozed() && !is.Snoozed():
		tell("unsnoozed", "The snooze has ended.")
	}
}

func by(who approvals.Person) string {
	if who.Name == "" {
		return ""
	}
	return " by @" + who.Name
}
