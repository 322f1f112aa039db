package fleet

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/noderepair/noderepair/test/internal/machine"
)

const (
	kubelet        = "kubelet"
	nodeController = "node-controller"
)

// recordWarnings records the report's new warnings and, with repeat, those already shown.
func (n *Node) recordWarnings(ctx context.Context, report machine.Report, repeat bool) error {
	for _, warning := range report.Events {
		if repeat || !slices.Contains(n.published.Events, warning) {
			if err := n.record(ctx, warning); err != nil {
				return err
			}
		}
	}
	return nil
}

func (n *Node) recordTransitions(ctx context.Context, before, after machine.Report) error {
	if after.BootID != before.BootID {
		message := fmt.Sprintf("Node %s has been rebooted, boot id: %s", n.Name, after.BootID)
		if err := n.record(ctx, machine.Event{Type: corev1.EventTypeWarning, Reason: "Rebooted", Message: message, Component: kubelet}); err != nil {
			return err
		}
	}
	ready := Readiness(after.Conditions)
	if ready == Readiness(before.Conditions) {
		return nil
	}
	event := machine.Event{Type: corev1.EventTypeNormal, Reason: "NodeNotReady", Component: kubelet}
	if ready == corev1.ConditionTrue {
		event.Reason = "NodeReady"
	}
	if !after.KubeletUp {
		event.Component = nodeController
	}
	event.Message = fmt.Sprintf("Node %s status is now: %s", n.Name, event.Reason)
	return n.record(ctx, event)
}

// record creates the event, or counts a repeat of an identical one. client-go's
// recorder would not do: it writes in the background and drops frequent repeats.
func (n *Node) record(ctx context.Context, event machine.Event) error {
	events, now := n.fleet.client.CoreV1().Events(metav1.NamespaceDefault), metav1.Now()
	if last := n.events[event]; last != nil {
		last.Count++
		last.LastTimestamp, last.ResourceVersion, last.UID = now, "", ""
		if _, err := events.Update(ctx, last, metav1.UpdateOptions{}); !apierrors.IsNotFound(err) {
			return err
		}
	}
	created, err := events.Create(ctx, n.newEvent(event, now), metav1.CreateOptions{})
	if err != nil {
		return err
	}
	n.events[event] = created
	return nil
}

func (n *Node) newEvent(event machine.Event, now metav1.Time) *corev1.Event {
	return &corev1.Event{
		ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprintf("%s.%x", n.Name, now.UnixNano())},
		// A kubelet puts the node's name where its UID belongs.
		InvolvedObject:      corev1.ObjectReference{Kind: "Node", Name: n.Name, UID: types.UID(n.Name)},
		Type:                event.Type,
		Reason:              event.Reason,
		Message:             event.Message,
		Source:              corev1.EventSource{Component: event.Component, Host: n.Name},
		ReportingController: event.Component,
		ReportingInstance:   n.Name,
		FirstTimestamp:      now,
		LastTimestamp:       now,
		Count:               1,
	}
}
