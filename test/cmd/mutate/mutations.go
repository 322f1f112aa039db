package main

// mutation replaces text that its file holds exactly once.
type mutation struct{ name, file, old, new string }

// never makes a condition false, and keeps what it uses in use.
func never(name, file, condition string) mutation {
	return mutation{name, file, condition, "(false && (" + condition + "))"}
}

func always(name, file, condition string) mutation {
	return mutation{name, file, condition, "(true || " + condition + ")"}
}

const (
	authority = "approvals/authority.go"
	tally     = "approvals/tally.go"
	guards    = "internal/policy/guards.go"
	alone     = "internal/policy/alone.go"
	incident  = "internal/incident/"
	overtaken = incident + "overtaken.go"
)

var mutations = []mutation{
	// Who may say yes, to what, and until when.
	never("outsider", authority, "who.Outsider || standing.Outsider"),
	never("bot", authority, "standing.Bot"),
	never("deactivated", authority, "standing.Deactivated"),
	always("listed", authority, "slices.Contains(approvers, who.ID)"),
	{"unchecked", authority, "!listed || !known", "!listed"},
	never("rule-approvers", authority, "len(r.Approvers) > 0"),
	never("requester", authority, "who.ID == r.Barred"),
	{"two-people", tally, "max(r.Needs, 1)", "1"},
	always("expiry", tally, "now.Before(r.Expires)"),
	never("window-start", tally, "now.Before(r.Window.Start)"),
	always("window-end", tally, "now.Before(r.Window.End)"),
	never("leader", tally, "v.Term != p.Term"),
	always("ask-id", tally, "v.Request == r.ID"),
	always("digest", tally, "v.Digest == r.Digest"),
	always("one-vote-each", tally, "!hasVoted(found, v.By)"),
	never("approval", incident+"treat.go", "!p.approved(pr, f, step, intent)"),
	{"bound-to-boot", incident + "intent.go", "BootID: spec.BootID, ", ""},
	never("new-hazard", incident+"cost.go", "len(unseen) > 0"),
	{"expired-for-good", incident + "verdict.go", "ask.Window = approvals.Window{}", ""},
	{"waiver", incident + "drain.go", "verdict.Outcome == approvals.Approved && ", ""},
	{"forced-reboot-asks", "internal/policy/ladder.go", "max(ladder[i].Approvals, 1)", "0"},
	never("veto", incident+"hold.go", "pr.Veto != nil"),
	{"pause", overtaken, "p.Pause.Wait(), ", ""},
	never("veto-across-causes", incident+"treat.go", "p.inheritsVeto(pr, step)"),
	always("reboot-once", incident+"ladder.go", "p.ignoredReboot(step.Name) == nil"),
	never("asks", guards, "open >= l.MaxAsks"),
	never("slot-until-well", "internal/policy/census.go", "AwaitsCure(job)"),
	{"stop", incident + "veto.go", "p.vote(run.Job, Stop)", `p.vote("", Stop)`},
	{"uncordon", incident + "marks.go", "return v1beta1.ReasonUncordoned", "return v1beta1.ReasonReleased"},

	// The limits.
	{"sick-in-cluster", guards, `tooManySick(fleet.Count, "", l.MaxUnhealthy, 0),`, ""},
	{"sick-in-zone", guards, "tooManySick(fleet.Zone,", "tooManySick(Count{},"},
	{"sick-in-pool", guards, "tooManySick(fleet.Pool,", "tooManySick(Count{},"},
	always("disrupted", guards, "len(fleet.Disrupted) < l.MaxDisrupted"),
	always("control-plane", guards, "len(fleet.ControlPlaneOut) < l.MaxControlPlane"),
	always("parked", guards, "len(fleet.Parked) < allowed"),
	always("jobs-at-once", guards, "fleet.OpenJobs < l.MaxJobs"),
	always("jobs-per-hour", guards, "started < l.MaxJobsPerHour"),
	never("attempts-of-fault", guards, "ofFault >= l.MaxAttempts"),
	never("attempts-of-node", guards, "ofNode >= l.MaxAttemptsPerNode"),
	always("suspension", guards, "len(failed) < l.MaxFailedNodes"),

	// Nodes that are left alone.
	never("taints", alone, "hasTaint(node, taint.key)"),
	{"opt-out", alone, "optedOut(node), ", ""},
	{"other-repairers", alone, "inOtherHands(node), inACKRepair(events, now), ", ""},
	{"twins", alone, ", twinned(fleet)", ""},
	{"own-node", incident + "treat.go", " || p.sparesBot(pr, step)", ""},
	never("joining", incident+"observe.go", "p.now.Before(p.joinedAt())"),
	never("taken", incident+"hold.go", "p.Node.Taken()"),
	never("snoozed", incident+"hold.go", "p.Node.Snoozed()"),
	{"observe", incident + "treat.go", "f.Paused || f.Observe", "f.Paused"},

	// What else holds a step.
	never("blind", incident+"hold.go", "p.Blind"),
	never("pods-unreadable", incident+"hold.go", `p.PodsError != ""`),
	{"one-job-a-node", incident + "treat.go", "p.nodeIsBusy(), ", ""},
	{"wait-again", incident + "treat.go", ", p.waitsAgain(pr, f)", ""},
	always("gradual-resume", incident+"hold.go", "!p.now.Before(next)"),
	never("protected-pods-wait", incident+"treat.go", "p.shields(pr, f, step, hold)"),
	never("protected-pods-ask", incident+"ladder.go", "len(p.Protected) > 0"),
	always("flapping", incident+"flap.go", "len(p.Blips) <= p.Limits.MaxBlips"),

	// The second look, at a job that has not been sent.
	never("late-reboot", overtaken, "p.Node.BootID != job.Spec.BootID"),
	{"late-recovery", overtaken, "return p.whyGone(pr)", `return ""`},
	never("late-hands-off", overtaken, "wait != nil"),
	never("late-outage", overtaken, "outage != nil"),
	never("late-protected-pod", overtaken, "len(p.Protected) > 0"),
	never("late-permission", overtaken, "!p.permitted(job, pr, f)"),
	never("late-blindness", incident+"orders.go", "!run.BlindSince.IsZero()"),

	// Once only, healed means well, and giving back.
	never("no-repeat", incident+"ladder.go", "tried[step.Name] >= 0"),
	never("unknown-result", incident+"ladder.go", "p.inDoubt(pr)"),
	never("settling", incident+"verify.go", "p.now.Before(settled)"),
	{"settling-without-a-gap", incident + "verify.go", "p.since(pr.ClearSince, p.WatchedSince)", "pr.ClearSince"},
	never("release-cordon", incident+"next.go", "p.cordonIsStranded()"),
	never("pin", incident+"marks.go", "pin && !disabled"),
	always("unpin-only-ours", incident+"marks.go", `p.Annotations[v1beta1.AnnotationPinned] != ""`),
}
