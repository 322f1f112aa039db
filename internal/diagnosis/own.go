package diagnosis

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// The marks of the bot's own events. Their text quotes faults, and is never evidence of one.
const (
	// OwnSource is their source and their reporting controller.
	OwnSource = "noderepair"
	// OwnReasonPrefix begins each of their reasons. ACK's repairer has taken "NodeRepair".
	OwnReasonPrefix = "RepairBot"
)

// isFromBot goes by any one mark, since a paste may have lost the others.
func isFromBot(e *corev1.Event) bool {
	return strings.HasPrefix(e.Reason, OwnReasonPrefix) || e.Source.Component == OwnSource || e.ReportingController == OwnSource
}

// beforeBot returns what a loose line says before one of the bot's events begins in it.
func beforeBot(line string) string {
	before, _, _ := strings.Cut(line, OwnReasonPrefix)
	return before
}
