package audit

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/noderepair/noderepair/internal/diagnosis"
)

// EventCreator is client-go's Events("default"). Its recorder is not used,
// because that merges similar events and drops all but 25 of a burst on one node.
type EventCreator interface {
	Create(ctx context.Context, event *corev1.Event, options metav1.CreateOptions) (*corev1.Event, error)
}

const (
	// maxMessage is the API server's limit for an event's note, in bytes.
	maxMessage    = 1024
	createTimeout = 10 * time.Second
)

var createRetries = wait.Backoff{Duration: time.Second, Factor: 2, Steps: 4}

func createEvent(ctx context.Context, events EventCreator, r *Record) (err error) {
	event := eventOf(r)
	gaveUp := wait.ExponentialBackoffWithContext(ctx, createRetries, func(ctx context.Context) (bool, error) {
		ctx, cancel := context.WithTimeout(ctx, createTimeout)
		defer cancel()
		_, err = events.Create(ctx, event, metav1.CreateOptions{})
		return err == nil || apierrors.IsAlreadyExists(err) || apierrors.IsForbidden(err) || apierrors.IsInvalid(err), nil
	})
	if apierrors.IsAlreadyExists(err) {
		return nil // an earlier try got through
	}
	return cmp.Or(err, gaveUp)
}

func eventOf(r *Record) *corev1.Event {
	at := metav1.NewTime(r.At)
	return &corev1.Event{
		// Names sort by time, since timestamps are whole seconds and lists come in order of name.
		ObjectMeta: metav1.ObjectMeta{
			Namespace: metav1.NamespaceDefault,
			Name:      fmt.Sprintf("%s.%x.%s", diagnosis.OwnSource, r.At.UnixNano(), strings.ToLower(rand.Text()[:10])),
		},
		// Every version of kubectl describe finds a node's events by this UID, which kubelet uses too.
		InvolvedObject:      corev1.ObjectReference{APIVersion: "v1", Kind: "Node", Name: r.Node, UID: types.UID(r.Node)},
		Type:                corev1.EventTypeNormal,
		Reason:              reasonOf(r.Kind),
		Message:             messageOf(r),
		Source:              corev1.EventSource{Component: diagnosis.OwnSource},
		ReportingController: diagnosis.OwnSource,
		FirstTimestamp:      at,
		LastTimestamp:       at,
		Count:               1,
	}
}

func reasonOf(kind Kind) string {
	reason := diagnosis.OwnReasonPrefix
	for _, word := range strings.FieldsFunc(string(kind), func(r rune) bool { return r == '-' }) {
		reason += strings.ToUpper(word[:1]) + word[1:]
	}
	return reason
}

// lowerStatus keeps a quoted condition from passing for the node's own, in a paste that has lost its columns.
var lowerStatus = strings.NewReplacer("=True", "=true", "=False", "=false", "=Unknown", "=unknown", " True", " true", " False", " false", " Unknown", " unknown")

// messageOf is one line, with the text last so that a cut spares who did what.
func messageOf(r *Record) string {
	var parts []string
	for _, part := range []struct{ label, value string }{
		{"", r.Action}, {"by ", strings.TrimSpace(r.UserName + " " + r.UserID)},
		{"plan ", r.Digest}, {"job ", r.Job}, {"execution ", r.Execution},
	} {
		if part.value != "" {
			parts = append(parts, part.label+part.value)
		}
	}
	message := r.Text
	if len(parts) > 0 {
		message = "[" + strings.Join(parts, ", ") + "] " + message
	}
	message = strings.Join(strings.Fields(lowerStatus.Replace(readable(message))), " ")
	if len(message) > maxMessage {
		return strings.ToValidUTF8(message[:maxMessage-len("…")], "") + "…"
	}
	return message
}
