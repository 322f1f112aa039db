package policy

import (
	"cmp"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/approvals"
	"github.com/noderepair/noderepair/internal/schedule"
)

// terms are what a rule, its NodeRepairer and the install say about how a step is allowed.
type terms struct {
	Observe bool
	// Channel and Approvers are empty where the install's count.
	Channel      string
	Approvers    []string
	BarRequester bool
	Windows      Windows
}

func termsOf(spec *v1beta1.NodeRepairerSpec, found *flaws) terms {
	return terms{Observe: spec.Mode == v1beta1.ModeObserve, BarRequester: spec.BarRequester, Windows: compileWindows(spec.MaintenanceWindows, found)}
}

// within fills in from wider terms. Caution from either side holds.
func (t terms) within(wider terms) terms {
	t.Observe, t.BarRequester = t.Observe || wider.Observe, t.BarRequester || wider.BarRequester
	t.Channel = cmp.Or(t.Channel, wider.Channel)
	if len(t.Approvers) == 0 {
		t.Approvers = wider.Approvers
	}
	if len(t.Windows) == 0 {
		t.Windows = wider.Windows
	}
	return t
}

// Windows are the times for maintenance.
type Windows []Window

// Window opens by a schedule, and stays open for a length of time.
type Window struct {
	Opens  schedule.Schedule
	Length time.Duration
}

// Next returns the first window that opens after now, or the zero value.
func (ws Windows) Next(now time.Time) approvals.Window {
	var next approvals.Window
	for _, w := range ws {
		if start := w.Opens.Next(now); !start.IsZero() && (next.Start.IsZero() || start.Before(next.Start)) {
			next = approvals.Window{Start: start, End: start.Add(w.Length)}
		}
	}
	return next
}

// compileWindows leaves out a window with a flaw.
func compileWindows(specs []v1beta1.Window, found *flaws) Windows {
	var windows Windows
	for i, spec := range specs {
		field := fmt.Sprintf("maintenanceWindows[%d]", i)
		zone, err := schedule.Zone(spec.TimeZone)
		if err != nil {
			found.add("."+field+".timeZone", "%s is skipped: %v", field, err)
			continue
		}
		opens, err := schedule.Parse(spec.Schedule, zone)
		if err != nil {
			found.add("."+field+".schedule", "%s is skipped: %v", field, err)
			continue
		}
		length, err := time.ParseDuration(string(spec.Duration))
		if err != nil || length <= 0 {
			found.add("."+field+".duration", "%s is skipped: its duration is %q; write one such as 2h", field, spec.Duration)
			continue
		}
		windows = append(windows, Window{opens, length})
	}
	return windows
}

// Protection says which pods a disruptive step waits for, and how long.
type Protection struct {
	Selector labels.Selector
	MaxWait  time.Duration
	// Mistake is set if the selector cannot be used, which holds every disruptive step.
	Mistake string
}

func protectionOf(spec *v1beta1.ProtectedPods, found *flaws) Protection {
	protection := Protection{Selector: labels.Nothing(), MaxWait: 72 * time.Hour}
	if spec == nil {
		return protection
	}
	protection.MaxWait = duration("protectedPods.maxWait", spec.MaxWait, protection.MaxWait, found)
	if spec.Selector == nil {
		return protection
	}
	if selector := compileSelector("protectedPods.selector", spec.Selector, found); selector != nil {
		protection.Selector = selector
	} else {
		protection.Mistake = "protectedPods.selector of " + v1beta1.DefaultRepairerName + " has a mistake, which its Valid condition names."
	}
	return protection
}
