package paste

import (
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/noderepair/noderepair/internal/diagnosis"
)

// event is an event whose times may still be relative.
type event struct {
	corev1.Event
	// ages are those of its first and last occurrence, in any order.
	ages []time.Duration
	// prose is a loose line that is not from a log.
	prose bool
}

// The layouts that kubectl has had all keep the type beside the reason, with other cells around them:
//
//	describe             Type Reason Age From Message
//	describe, to 1.7     FirstSeen LastSeen Count From SubObjectPath Type Reason Message
//	get events, events   [Namespace] LastSeen Type Reason Object [Subobject Source] Message [FirstSeen Count Name]
//	get events, to 1.11  LastSeen FirstSeen Count Name Kind Subobject Type Reason Source Message
var (
	typeAndReason = regexp.MustCompile(`^(.*? )??(Normal|Warning)(?: / |, ?|; ?|: | )([A-Z][\w-]+)(?: / |, ?|; ?|: | |$)`)
	// untyped is a row from before events had a type.
	untyped     = regexp.MustCompile(`^(.*? \d+ .*?\{[\w-]+ [^ }]*\} )()([A-Za-z]+)(?: |$)`)
	loneReason  = regexp.MustCompile(`^()()(\w+):?(?: |$)`)
	repeatsCell = regexp.MustCompile(`^` + repeats)
	countCell   = regexp.MustCompile(`^(\d+)(?: |$)`)
	objectCell  = regexp.MustCompile(`^([A-Za-z]+)(?:\.[a-z0-9.]+)?/(\S+)`)
	kindCell    = regexp.MustCompile(`^(?:([a-z0-9]\S*) )?(Node|Pod|Deployment|ReplicaSet|DaemonSet|StatefulSet|Job|CronJob|Service|Endpoints|PersistentVolumeClaim|HorizontalPodAutoscaler)(?: |$)`)
	partCell    = regexp.MustCompile(`^spec\.\w+\{\S*\}`)
	sourceCell  = regexp.MustCompile(`^(?:\{([\w-]+) ?([^ }]*)\}|([a-z][\w./-]*)(?:, (\S+))?(?: |$))`)
	// component is what sources are called, for where a source cannot be told from a message's first word by its place.
	component   = regexp.MustCompile(`^\{|^(?:kubelet|kube-proxy|karpenter|controllermanager|[\w-]+[-_](?:monitor|controller|checker|agent|detector|scheduler))(?:,| [A-Z]|$)`)
	wideTail    = regexp.MustCompile(` (` + ageCell + `) (\d+) \S+\.[0-9a-f]{16}$`)
	eventSuffix = regexp.MustCompile(`\.[0-9a-f]{16}$`)
	// retold is how reports introduce a collector's error, in words that kubelet keeps for a full disk.
	retold    = regexp.MustCompile(`^[Ff]ailed to garbage collect (?:containers|images): (rpc error)`)
	namesNode = regexp.MustCompile(`^Node (\S+) (?:status is now|event:|has been rebooted)`)
)

func isEventType(word string) bool {
	return word == corev1.EventTypeNormal || word == corev1.EventTypeWarning
}

func isEventRow(text string) bool {
	if !hasEventType(text) {
		return strings.Contains(text, "} ") && hasEventCells(text) && startsWith(untyped, text)
	}
	groups, rest := cutMatch(typeAndReason, text)
	if groups == nil {
		return false
	}
	if before := groups[1]; before != "" {
		_, afterNamespace := cutWord(before)
		return hasEventCells(before) && !startsWith(logLine, before) || hasEventCells(afterNamespace) || startsWith(kindCell, before) ||
			startsWith(objectCell, before) || startsWith(objectCell, rest) && isCapital(groups[3]) && len(strings.Fields(before)) <= 3
	}
	return hasEventCells(rest) || camelCase.MatchString(groups[3]) || diagnosis.KnowsReason(groups[3])
}

func hasEventCells(text string) bool {
	_, _, aged := cutAge(text)
	_, _, dated := cutTime(text)
	return aged || dated || startsWith(component, text) || strings.HasPrefix(strings.ToLower(text), "node/")
}

func parseEvent(text string) event {
	var e event
	var groups []string
	var after string
	for _, layout := range []*regexp.Regexp{typeAndReason, untyped, loneReason} {
		if groups, after = cutMatch(layout, text); groups != nil {
			break
		}
	}
	if groups == nil {
		return event{Event: corev1.Event{Message: text}}
	}
	e.Type, e.Reason = groups[2], groups[3]
	e.readCellsBefore(strings.TrimSpace(groups[1]))
	e.Message = e.readCellsAfter(after)
	if strings.Contains(e.Message, ".") {
		if tail := wideTail.FindStringSubmatch(e.Message); tail != nil {
			e.Message, e.Count = strings.TrimSuffix(e.Message, tail[0]), parseCount(tail[2])
			e.addAge(tail[1])
		}
	}
	return e
}

func (e *event) readCellsBefore(text string) {
	for text != "" {
		before := text
		text = e.cutTimes(text)
		if groups, rest := cutMatch(countCell, text); groups != nil {
			e.Count, text = parseCount(groups[1]), rest
		}
		if groups, rest := cutMatch(kindCell, text); groups != nil {
			e.InvolvedObject.Kind, e.InvolvedObject.Name, text = groups[2], eventSuffix.ReplaceAllString(groups[1], ""), rest
		}
		if text = e.cutObject(text); startsWith(component, text) {
			text = e.cutSource(text)
		}
		if text == before {
			_, text = cutWord(text)
		}
	}
}

// readCellsAfter returns what is left, the message.
func (e *event) readCellsAfter(text string) string {
	if rest := e.cutTimes(text); rest != text && !strings.HasPrefix(strings.ToLower(rest), "node/") {
		return e.cutSource(rest)
	} else if e.InvolvedObject.Kind == "" && e.Source.Component == "" {
		text = e.cutObject(rest)
	}
	if groups, rest := cutMatch(kindCell, text); groups != nil && groups[1] == "" && e.InvolvedObject.Kind == "" && e.Source.Component == "" &&
		len(e.ages) == 1 && !namesNode.MatchString(text) && !strings.HasPrefix(rest, "condition ") {
		e.InvolvedObject.Kind, text = groups[2], rest
	}
	if e.Source.Component == "" && (startsWith(component, text) || strings.HasPrefix(text, "kubelet ") && e.InvolvedObject.Kind == "") {
		return e.cutSource(text)
	}
	return text
}

func (e *event) cutTimes(text string) string {
	for {
		if age, rest, ok := cutAge(text); ok {
			e.addAge(age)
			text = rest
		} else if groups, rest := cutMatch(repeatsCell, text); groups != nil {
			e.addAge(groups[2])
			e.Count, text = parseCount(groups[1]), rest
		} else if at, rest, ok := cutTime(text); ok {
			e.addTime(at)
			text = rest
		} else {
			return text
		}
	}
}

func (e *event) cutObject(text string) string {
	if groups, rest := cutMatch(objectCell, text); groups != nil {
		e.InvolvedObject.Kind, e.InvolvedObject.Name, text = groups[1], groups[2], rest
	}
	if groups, rest := cutMatch(partCell, text); groups != nil {
		e.InvolvedObject.Kind, text = kindPod, rest
	}
	return text
}

func (e *event) cutSource(text string) string {
	groups, rest := cutMatch(sourceCell, text)
	// The cell is empty for some writers, and these words begin kubelet's messages.
	if groups == nil || slices.Contains([]string{"rpc", "failed", "invalid", "operation", "wanted"}, groups[3]) {
		return text
	}
	e.Source = corev1.EventSource{Component: groups[1] + groups[3], Host: groups[2] + groups[4]}
	return rest
}

func (e *event) addAge(text string) {
	if age, known := parseAge(text); known {
		e.ages = append(e.ages, age)
	}
}

func (e *event) addTime(at time.Time) {
	if !at.IsZero() && (e.FirstTimestamp.IsZero() || at.Before(e.FirstTimestamp.Time)) {
		e.FirstTimestamp.Time = at
	}
	e.LastTimestamp.Time = later(e.LastTimestamp.Time, at)
}

// date turns ages into times.
func (e *event) date(now time.Time) {
	for _, age := range e.ages {
		e.addTime(now.Add(-age))
	}
	e.ages = nil
}

func (e *event) isLoose() bool { return e.Reason == "" && e.Type == "" }

// nodeName is the node that the event's source or message names, if any.
func (e *event) nodeName() string {
	if groups := namesNode.FindStringSubmatch(e.Message); groups != nil {
		return groups[1]
	}
	return e.Source.Host
}

// podReasons tell a pod's events from a node's where the object is not shown, since kubelet writes both.
var podReasons = []string{
	"Scheduled", "FailedScheduling", "Pulling", "Pulled", "Created", "Started", "Killing", "Failed", "BackOff", "Unhealthy", "ProbeWarning",
	"Evicted", "Preempted", "Preempting", "FailedMount", "FailedAttachVolume", "SuccessfulAttachVolume", "SuccessfulMountVolume", "FailedSync",
	"FailedCreatePodSandBox", "FailedCreatePodContainer", "FailedKillPod", "SandboxChanged", "NetworkNotReady", "TaintManagerEviction",
	"AddedInterface", "InspectFailed", "FailedPostStartHook", "FailedPreStopHook", "DNSConfigForming",
}

// showsNode is true of an event that only a node has.
func (e *event) showsNode() bool {
	source := e.Source.Component
	return e.isLoose() || diagnosis.KnowsReason(e.Reason) || diagnosis.KnowsCondition(e.Reason) || strings.HasPrefix(e.Message, "Node ") ||
		source == "kubelet" || source == "kube-proxy" || strings.HasSuffix(source, "-monitor") || strings.Contains(source, "node") ||
		diagnosis.CarriesSignal(e.Message)
}

func (r *reader) addEvent(e event) {
	e.Message = retold.ReplaceAllString(e.Message, "$1")
	kind, name := e.InvolvedObject.Kind, e.InvolvedObject.Name
	if kind == "" && slices.Contains(podReasons, e.Reason) {
		kind = kindPod
	}
	switch {
	case kind != "" && !strings.EqualFold(kind, kindNode):
		r.noteOther(kindEvent)
		r.all.overhear(e)
	case name != "":
		r.all.add(draft{name: name, kind: kindNode, events: []event{e}}, r.source)
	case kind != "":
		r.all.add(draft{likelyName: e.nodeName(), kind: kindNode, events: []event{e}}, r.source)
	default:
		r.draft.events = append(r.draft.events, e)
	}
}
