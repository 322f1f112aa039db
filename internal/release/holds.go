package release

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/noderepair/noderepair/api/v1beta1"
)

// Hold is one thing that the bot keeps on a node.
type Hold struct {
	// What names it for a person. It quotes annotations, which may hold any text.
	What string

	annotations []string
	cordons     bool
}

// Holds returns what the bot keeps on a node. A cordon or a hold on the
// autoscaler that lacks the bot's mark is somebody else's.
func Holds(node *corev1.Node) []Hold {
	var holds []Hold
	marks := node.Annotations
	if job := marks[v1beta1.AnnotationCordonedBy]; job != "" && node.Spec.Unschedulable {
		holds = append(holds, Hold{What: "cordon by job " + job, annotations: []string{v1beta1.AnnotationCordonedBy}, cordons: true})
	} else if job != "" {
		holds = append(holds, Hold{What: "mark of a lifted cordon", annotations: []string{v1beta1.AnnotationCordonedBy}})
	}
	// The bot only ever writes "true", so another value is a person's.
	if pinned := marks[v1beta1.AnnotationPinned] != ""; pinned && marks[v1beta1.AnnotationScaleDownDisabled] == "true" {
		holds = append(holds, Hold{What: "hold on the autoscaler", annotations: []string{v1beta1.AnnotationPinned, v1beta1.AnnotationScaleDownDisabled}})
	} else if pinned {
		holds = append(holds, Hold{What: "mark of a lifted hold on the autoscaler", annotations: []string{v1beta1.AnnotationPinned}})
	}
	if until, by := marks[v1beta1.AnnotationSnoozedUntil], marks[v1beta1.AnnotationSnoozedBy]; until != "" || by != "" {
		holds = append(holds, Hold{
			What:        "snooze" + phrase("until", until) + phrase("by", by),
			annotations: []string{v1beta1.AnnotationSnoozedUntil, v1beta1.AnnotationSnoozedBy},
		})
	}
	if by := marks[v1beta1.AnnotationTakenBy]; by != "" {
		holds = append(holds, Hold{What: "taken by " + by, annotations: []string{v1beta1.AnnotationTakenBy}})
	}
	return holds
}

func phrase(preposition, object string) string {
	if object == "" {
		return ""
	}
	return " " + preposition + " " + object
}
