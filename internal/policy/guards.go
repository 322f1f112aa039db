package policy

import (
	"cmp"
	"fmt"
	"strings"
	"time"
)

// Wait is a named reason why nothing is being started.
type Wait struct {
	// Reason is a short fixed word, and Text the sentence for people, with counts and limits.
	Reason string `json:"reason"`
	Text   string `json:"text"`
	// Until is the deadline, where the wait ends by time.
	Until time.Time `json:"until,omitzero"`
}

// ReasonStorm is the reason of the wait that Storm returns.
const ReasonStorm = "too-many-sick"

// Memory is how far back attempts and failures count.
const Memory = 24 * time.Hour

// Storm holds every repair while too many nodes are sick: a shared cause or a
// broken detector is then likelier than so many separate faults.
func (l Limits) Storm(fleet Fleet) *Wait {
	return cmp.Or(
		tooManySick(fleet.Count, "", l.MaxUnhealthy, 0),
		tooManySick(fleet.Zone, " in zone "+fleet.Zone.Name, l.MaxUnhealthyPerZone, 1),
		tooManySick(fleet.Pool, " in pool "+fleet.Pool.Name, l.MaxUnhealthyPerPool, 1))
}

func tooManySick(count Count, where string, limit Share, atLeast int) *Wait {
	allowed := max(limit.of(count.Nodes), atLeast)
	if count.Sick <= allowed {
		return nil
	}
	return &Wait{Reason: ReasonStorm, Text: fmt.Sprintf(
		"%d of %d nodes%s are sick, and repairs stop above %d (%s). They resume when fewer are sick or the limit is raised.",
		count.Sick, count.Nodes, where, allowed, limit)}
}

// Room holds an operation for which the fleet has no room just now.
func (l Limits) Room(fleet Fleet, op Operation) *Wait {
	return cmp.Or(l.disruption(fleet, op), l.ControlPlane(fleet, op), l.parking(fleet, op), l.AtOnce(fleet), l.Hourly(fleet))
}

// disruption names no node, or each hand-over would redraw every card that waits.
func (l Limits) disruption(fleet Fleet, op Operation) *Wait {
	if !op.Disruptive() || len(fleet.Disrupted) < l.MaxDisrupted {
		return nil
	}
	return &Wait{Reason: "too-many-disrupted", Text: fmt.Sprintf(
		"Other nodes of this pool in a disruptive repair: %d, and limits.maxDisrupted is %d. This one starts when a slot is free.",
		len(fleet.Disrupted), l.MaxDisrupted)}
}

// ControlPlane holds what would take a control-plane node out while enough others are.
func (l Limits) ControlPlane(fleet Fleet, op Operation) *Wait {
	if !fleet.IsControlPlane || !op.Disruptive() && !parks(op.Steps) || len(fleet.ControlPlaneOut) < l.MaxControlPlane {
		return nil
	}
	return &Wait{Reason: "control-plane-busy", Text: fmt.Sprintf(
		"Other control-plane nodes that are disrupted or down: %s, and limits.maxControlPlane is %d. This one starts when they are back.",
		counted(fleet.ControlPlaneOut), l.MaxControlPlane)}
}

func (l Limits) parking(fleet Fleet, op Operation) *Wait {
	allowed := l.MaxParked.of(fleet.Pool.Nodes)
	if !parks(op.Steps) || len(fleet.Parked) < allowed {
		return nil
	}
	return &Wait{Reason: "too-many-parked", Text: fmt.Sprintf(
		"Other nodes of this pool that the bot keeps cordoned: %s, and the limit is %d (%s). This one is cordoned when there is room.",
		counted(fleet.Parked), allowed, l.MaxParked)}
}

// AtOnce holds any job while enough are open.
func (l Limits) AtOnce(fleet Fleet) *Wait {
	if fleet.OpenJobs < l.MaxJobs {
		return nil
	}
	return &Wait{Reason: "too-many-jobs", Text: fmt.Sprintf(
		"Jobs open on other nodes: %d, and limits.maxJobs is %d. This one starts when one ends.", fleet.OpenJobs, l.MaxJobs)}
}

// Hourly holds any job once enough have started within an hour.
func (l Limits) Hourly(fleet Fleet) *Wait {
	started := len(fleet.Starts)
	if started < l.MaxJobsPerHour {
		return nil
	}
	return &Wait{Reason: "too-many-jobs-per-hour", Until: fleet.Starts[started-l.MaxJobsPerHour].Add(time.Hour), Text: fmt.Sprintf(
		"Jobs started in the last hour: %d, and limits.maxJobsPerHour is %d. This one waits.", started, l.MaxJobsPerHour)}
}

// Asks holds a new ask about a fault while enough like it are unanswered, so that they bury no other.
func (l Limits) Asks(fleet Fleet, fault string) *Wait {
	if open := fleet.Asks[fault]; open >= l.MaxAsks {
		return &Wait{Reason: "too-many-asks", Text: fmt.Sprintf(
			"Other nodes with an ask about this fault: %d, and limits.maxAsks is %d. This one is asked about when one of those is settled.", open, l.MaxAsks)}
	}
	return nil
}

// Attempts stops a repair that keeps being needed, given how many this fault and this node have had.
func (l Limits) Attempts(ofFault, ofNode int) *Wait {
	var text string
	switch {
	case ofFault >= l.MaxAttempts:
		text = fmt.Sprintf("Repairs of this fault in the last 24h: %d, and limits.maxAttempts is %d.", ofFault, l.MaxAttempts)
	case ofNode >= l.MaxAttemptsPerNode:
		text = fmt.Sprintf("Repairs of this node in the last 24h: %d, and limits.maxAttemptsPerNode is %d.", ofNode, l.MaxAttemptsPerNode)
	default:
		return nil
	}
	return &Wait{Reason: "too-many-attempts", Text: text + " The bot has stopped trying."}
}

// Suspended says why an operation may not run by rule, or on a yes from before it kept failing.
func (l Limits) Suspended(fleet Fleet, operation string) string {
	failed := fleet.Uncured[operation]
	if len(failed) < l.MaxFailedNodes {
		return ""
	}
	return fmt.Sprintf("%s is suspended. Nodes in a row that it failed to cure: %s, and limits.maxFailedNodes is %d. "+
		"It runs only on a new approval, until it cures one or those failures are 24h old.", operation, counted(failed), l.MaxFailedNodes)
}

// counted writes "0", "1 (a)" or "5 (a, b, c and 2 more)".
func counted(names []string) string {
	if len(names) == 0 {
		return "0"
	}
	return fmt.Sprintf("%d (%s)", len(names), Some(names))
}

// Some lists the first few names.
func Some(names []string) string {
	const shown = 3
	if len(names) <= shown {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
}
