package drain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/noderepair/noderepair/api/v1beta1"
)

// These keep a status short for a node with a hundred pods.
const (
	namesShown     = 3
	obstaclesShown = 5
)

// State is what a drain has yet to move.
type State struct {
	// left has the pods that are waited for, worst first.
	left []obstacle
	// unconfirmed names the evicted pods that no longer are.
	unconfirmed []string
}

// Done reports whether no pod is left to wait for.
func (s State) Done() bool { return len(s.left) == 0 }

// Update returns the status with this state in it, and what people have said unchanged.
func (s State) Update(status v1beta1.DrainStatus, now *metav1.Time) *v1beta1.DrainStatus {
	status.Left = int32(len(s.left))
	status.Pods = max(status.Pods, status.Left+int32(len(s.unconfirmed)))
	status.Obstacles = nil
	for _, pod := range s.left[:min(len(s.left), obstaclesShown)] {
		status.Obstacles = append(status.Obstacles, pod.Obstacle)
	}
	status.BlockedSince = cmp.Or(status.BlockedSince, now)
	if s.Done() || !s.left[0].isRefused() {
		status.BlockedSince = nil
	}
	return &status
}

// String gives the state in sentences, which change only when it does.
func (s State) String() string {
	text := "The node is drained."
	if !s.Done() {
		text = s.left[0].Message
	}
	if len(s.left) > 1 {
		text = fmt.Sprintf("%d pods are left. %s", len(s.left), text)
	}
	if len(s.unconfirmed) > 0 {
		text += " Evicted, but not seen to stop: " + some(s.unconfirmed) + "."
	}
	return text
}

func some(names []string) string {
	names = slices.Sorted(slices.Values(names))
	if len(names) <= namesShown {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:namesShown], ", "), len(names)-namesShown)
}
