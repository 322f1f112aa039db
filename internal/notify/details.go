package notify

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/bot"
	"github.com/noderepair/noderepair/healers"
	"github.com/noderepair/noderepair/internal/incident"
	"github.com/noderepair/noderepair/internal/policy"
)

// detailsOf is all that a card has no room for: the evidence, the exact steps with their scripts, and every pod.
func detailsOf(inc *incident.Incident, jobs []v1beta1.NodeJob) *bot.Details {
	details := &bot.Details{Title: inc.Node.Name}
	add := func(heading, text string, code bool) {
		if strings.TrimSpace(text) != "" {
			details.Parts = append(details.Parts, bot.Part{Heading: heading, Text: text, Code: code})
		}
	}
	for _, p := range byUrgency(inc) {
		add("Evidence: "+p.Title, strings.Join(p.Evidence, "\n"), true)
		operation, steps := stepsOf(&p, jobs)
		add("Steps of "+operation, outline(steps), false)
		for _, step := range steps {
			if !step.BestEffort {
				add("What "+step.Operation+" runs, as root", healers.Redact(step.Script+step.Parameters), true)
			}
		}
		if p.Next != nil && p.Next.Cost != nil {
			add("Pods", strings.Join(p.Next.Cost.All, "\n"), false)
		}
	}
	for _, entry := range slices.Backward(inc.Timeline) {
		if entry.Output != "" {
			add("Latest output from the node", entry.Output, true)
			break
		}
	}
	if len(details.Parts) == 0 {
		add("Cause", inc.Lead().Summary, false)
	}
	return details
}

// stepsOf returns the step that is asked for or held, or else the problem's latest repair.
func stepsOf(p *incident.Problem, jobs []v1beta1.NodeJob) (operation string, steps []v1beta1.Step) {
	if p.Next != nil {
		return p.Next.Operation, p.Next.Steps
	}
	var latest time.Time
	for i := range jobs {
		if job := &jobs[i]; job.Spec.Problem == p.Key && job.Spec.Operation != policy.OpProbe && job.CreationTimestamp.After(latest) {
			latest, operation, steps = job.CreationTimestamp.Time, job.Spec.Operation, job.Spec.Steps
		}
	}
	return operation, steps
}

var actions = map[v1beta1.Action]string{
	v1beta1.ActionScript:    "runs a script through OOS",
	v1beta1.ActionTemplate:  "runs the OOS template",
	v1beta1.ActionCordon:    "marks the node unschedulable, unless someone else has",
	v1beta1.ActionDrain:     "evicts its pods, as far as their budgets allow",
	v1beta1.ActionReboot:    "has ECS reboot the instance, through OOS",
	v1beta1.ActionAwaitBoot: "waits for a new boot id and Ready",
	v1beta1.ActionUncordon:  "lifts the bot's own cordon",
}

func outline(steps []v1beta1.Step) string {
	var lines []string
	for i, step := range steps {
		does := strings.Join(strings.Fields(actions[step.Action]+" "+step.Template+" "+step.TemplateVersion), " ")
		switch {
		case step.BestEffort:
			does = "saves evidence with the built-in script, which only reads"
		case step.Force:
			does += ", by cutting its power"
		}
		lines = append(lines, fmt.Sprintf("%d. %s: %s", i+1, step.Operation, does))
	}
	return strings.Join(lines, "\n")
}
