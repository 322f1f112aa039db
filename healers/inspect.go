package healers

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/noderepair/noderepair/healers/internal/oos"
)

// maxSkew is well short of the 15 minutes at which OOS refuses, as the deadlines of scripts come from the same clock.
const maxSkew = 5 * time.Minute

// Finding is the result of one check of the way to OOS.
type Finding struct {
	// Check is "credentials", "clock", "region", "templates" or "permissions".
	Check string
	// Err names the cause and the fix. It is nil if nothing was found wrong.
	Err error
	// Skipped means that the check could not be made, and Detail says why.
	Skipped bool
	// Detail says what was seen, and what could not be.
	Detail string
}

// Inspect checks the way to OOS in a node's region, and changes nothing. It returns one Finding
// for each check, and blames a fault on one of them only. It looks for the templates
// that are named, and for those that the built-in operations use.
func (r *Runner) Inspect(ctx context.Context, providerID string, templates ...string) []Finding {
	instance, obstacle := r.locate(providerID)
	in := inspection{client: r.oos, region: instance.Region, Contact: oos.Contact{Failure: obstacle}}
	if obstacle == nil {
		in.Contact = r.oos.Contact(ctx, instance.Region)
	}
	return []Finding{in.credentials(), in.clock(), in.reach(), in.templates(ctx, templates), in.permissions()}
}

type inspection struct {
	oos.Contact
	client *oos.Client
	region string
}

func passed(check oos.Topic, format string, args ...any) Finding {
	return Finding{Check: string(check), Detail: fmt.Sprintf(format, args...)}
}

func unchecked(check oos.Topic, why string) Finding {
	return Finding{Check: string(check), Skipped: true, Detail: "Not checked. " + why + "."}
}

// topic is the check that the failure belongs to. What is about nothing else is about reaching the region.
func (in inspection) topic() oos.Topic { return cmp.Or(in.Failure.Topic, oos.TopicRegion) }

// identified reports whether OOS got as far as knowing who called.
func (in inspection) identified() bool {
	return in.Failure == nil || in.topic() == oos.TopicPermissions
}

// blocked is for a check that the failure either belongs to, or stands in the way of.
func (in inspection) blocked(check oos.Topic) Finding {
	if in.topic() == check {
		return Finding{Check: string(check), Err: in.Failure}
	}
	return unchecked(check, "The "+string(in.topic())+" check must pass first")
}

func (in inspection) credentials() Finding {
	if !in.identified() {
		return in.blocked(oos.TopicCredentials)
	}
	return passed(oos.TopicCredentials, "OOS accepts %s.", in.client.Identity())
}

func (in inspection) clock() Finding {
	refused := in.Failure != nil && in.topic() == oos.TopicClock
	switch {
	case in.Skew != nil && in.Skew.Abs() > maxSkew:
		return Finding{Check: string(oos.TopicClock), Err: refusal(describeSkew(*in.Skew)+", and OOS refuses every call from 15 minutes on", oos.FixClock)}
	case in.Skew != nil && !refused:
		return passed(oos.TopicClock, "%s.", describeSkew(*in.Skew))
	case in.identified():
		return passed(oos.TopicClock, "The bot's clock is within 15 minutes of OOS, which did not tell its own time.")
	}
	return in.blocked(oos.TopicClock)
}

func describeSkew(skew time.Duration) string {
	switch {
	case skew.Abs() <= 2*time.Second: // OOS tells the time in whole seconds, and its answer takes a while
		return "The bot's clock agrees with OOS"
	case skew > 0:
		return fmt.Sprintf("The bot's clock is %s ahead of OOS", skew)
	}
	return fmt.Sprintf("The bot's clock is %s behind OOS", -skew)
}

func (in inspection) reach() Finding {
	if in.Failure == nil || in.Answered && in.topic() != oos.TopicRegion {
		return passed(oos.TopicRegion, "OOS answers for %s at %s.", in.region, in.Host)
	}
	finding := in.blocked(oos.TopicRegion)
	if finding.Err != nil && in.Host != "" {
		finding.Detail = fmt.Sprintf("Tried %s, for the node's region %s.", in.Host, in.region)
	}
	return finding
}

func (in inspection) templates(ctx context.Context, custom []string) Finding {
	if !in.identified() {
		return in.blocked(oos.TopicTemplates)
	}
	names := slices.Compact(slices.Sorted(slices.Values(append([]string{oos.CommandTemplate, oos.RebootTemplate}, custom...))))
	var missing, denied []string
	for _, name := range names {
		switch failure := in.client.FindTemplate(ctx, in.region, name); {
		case failure == nil:
		case failure.Topic == oos.TopicTemplates:
			missing = append(missing, name)
		case failure.Topic == oos.TopicPermissions:
			denied = append(denied, name)
		default:
			return Finding{Check: string(oos.TopicTemplates), Err: failure, Detail: "Asked for " + name + "."}
		}
	}
	switch {
	case len(missing) > 0:
		return Finding{Check: string(oos.TopicTemplates), Err: refusal(fmt.Sprintf("OOS has no template %s in %s", strings.Join(missing, " or "), in.region),
			"Create it in that region and the bot's account, or correct its name in the NodeOperation.")}
	case len(denied) > 0:
		return unchecked(oos.TopicTemplates, "The bot may not read "+strings.Join(denied, " or ")+". Allow oos:GetTemplate in its RAM policy")
	}
	return passed(oos.TopicTemplates, "OOS has %s. Versions and parameters are not checked.", strings.Join(names, ", "))
}

func (in inspection) permissions() Finding {
	if in.Failure != nil {
		return in.blocked(oos.TopicPermissions)
	}
	return passed(oos.TopicPermissions, "oos:ListExecutions is allowed. oos:StartExecution and the ECS permissions show only when something runs: "+
		"doctor --probe NODE proves those for scripts, and only a reboot proves ecs:RebootInstance.")
}
