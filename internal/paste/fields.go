package paste

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/noderepair/noderepair/internal/diagnosis"
)

// record holds the fields of the condition, event or taint that is being read, by their names in recordKeys.
type record map[string]string

// recordKeys gives one name to the keys of both event APIs, of conditions and of taints. A key inside a section has the section in front.
var recordKeys = map[string]string{
	"type": "type", "status": "status", "reason": "reason", "message": "message", "note": "message",
	"lastheartbeattime": "heartbeat", "lasttransitiontime": "transition", "lastprobetime": "probe",
	"key": "key", "effect": "effect", "operator": "operator", "timeadded": "added",
	"count": "count", "deprecatedcount": "count", "series.count": "seriescount", "series.lastobservedtime": "observed", "eventtime": "eventtime",
	"firsttimestamp": "first", "deprecatedfirsttimestamp": "first", "firstseen": "first",
	"lasttimestamp": "last", "deprecatedlasttimestamp": "last", "lastseen": "last",
	"object.kind": "kind", "object.name": "name", "source.component": "component", "source.host": "host", "source": "component",
	"reportingcomponent": "reporter", "reportingcontroller": "reporter",
}

// section is a nested object whose keys mean something else at the top.
type section struct {
	name string
	keys []string
}

var (
	objectSection = section{"object", []string{"apiversion", "fieldpath", "kind", "name", "namespace", "resourceversion", "uid"}}
	sourceSection = section{"source", []string{"component", "host"}}

	sections = map[string]section{
		"metadata":         {"metadata", []string{"creationtimestamp", "name", "namespace"}},
		"involvedobject":   objectSection,
		"regarding":        objectSection,
		"source":           sourceSection,
		"deprecatedsource": sourceSection,
		"series":           {"series", []string{"count", "lastobservedtime"}},
	}
)

// skipped are the keys whose content says nothing of a node's health, but could be mistaken for something that does.
var skipped = setOf("labels", "annotations", "managedfields", "ownerreferences", "finalizers", "related", "addresses", "images", "capacity",
	"allocatable", "volumesattached", "volumesinuse", "runtimehandlers", "nonterminatedpods", "allocatedresources",
	"containers", "initcontainers", "containerstatuses", "initcontainerstatuses", "volumes", "tolerations", "affinity")

// landmarks end a skipped part even where its indentation or its closing bracket was lost.
var landmarks = setOf("conditions", "taints", "events", "nodeinfo", "systeminfo")

// objectKeys fill the draft.
var objectKeys = map[string]func(*draft, string){
	"creationtimestamp":       func(d *draft, value string) { d.created = parseTime(value) },
	"namespace":               func(d *draft, value string) { d.namespaced = value != "" },
	"node":                    func(d *draft, value string) { d.suggestName(value) },
	"object":                  func(d *draft, value string) { d.suggestName(value) },
	"renewtime":               func(d *draft, value string) { d.renewed = parseTime(value) },
	"roles":                   func(d *draft, _ string) { d.hasNodeFields = true },
	"taints":                  (*draft).addDescribedTaints,
	"unschedulable":           func(d *draft, value string) { d.cordoned, d.hasNodeFields = strings.EqualFold(value, "true"), true },
	"providerid":              func(d *draft, value string) { d.providerID = value },
	"bootid":                  func(d *draft, value string) { d.info.BootID = value },
	"kernelversion":           func(d *draft, value string) { d.info.KernelVersion = value },
	"osimage":                 func(d *draft, value string) { d.info.OSImage = value },
	"operatingsystem":         func(d *draft, value string) { d.info.OperatingSystem = value },
	"kubeletversion":          func(d *draft, value string) { d.info.KubeletVersion, d.hasNodeFields = value, true },
	"containerruntimeversion": func(d *draft, value string) { d.info.ContainerRuntimeVersion, d.hasNodeFields = value, true },
}

// plainKeys are known, and need no action.
var plainKeys = setOf("apiversion", "kind", "name", "items", "spec", "lease", "uid", "resourceversion", "selflink", "action",
	"reportinginstance", "daemonendpoints", "phase", "podcidr", "podcidrs", "externalid")

func setOf(keys ...string) map[string]bool {
	set := make(map[string]bool, len(keys))
	for _, key := range keys {
		set[key] = true
	}
	return set
}

func isKnownKey(key string) bool {
	return recordKeys[key] != "" || objectKeys[key] != nil || sections[key].name != "" || skipped[key] || landmarks[key] || plainKeys[key]
}

// foldKey makes one key of bootID, "Boot ID" and boot_id.
func foldKey(key string) string {
	return strings.Map(func(c rune) rune {
		if c == ' ' || c == '_' || c == '-' {
			return -1
		}
		return unicode.ToLower(c)
	}, key)
}

// setField takes a field of the section, which is zero at the top of an object.
func (r *reader) setField(in section, key, value string) {
	if value == "null" || value == "<nil>" || value == "None" {
		value = ""
	}
	if key == "kind" || key == "type" || key == "status" {
		value = strings.Trim(value, " .,")
	}
	if in.name != "" && !slices.Contains(in.keys, key) {
		return
	}
	switch {
	case in.name != "" && in.name != "metadata":
		r.setRecord(recordKeys[in.name+"."+key], value)
	case key == "name" && in.name != "":
		r.draft.name = value
	case key == "name":
		r.draft.suggestName(value)
	case key == "kind":
		r.setKind(value)
	case objectKeys[key] != nil:
		objectKeys[key](&r.draft, value)
	default:
		r.setRecord(recordKeys[key], value)
	}
}

// openSection is told of every key that holds an object or a list.
func (r *reader) openSection(key string) {
	switch {
	case landmarks[key]:
		r.endRecord()
	case key == "metadata" && r.draft.name != "" && !r.draft.described:
		r.endDraft()
	}
}

func (r *reader) setKind(kind string) {
	if strings.HasSuffix(kind, "List") {
		return
	}
	if r.draft.kind != "" || r.draft.described {
		// An event's kind comes in the middle of its fields.
		if kind != kindEvent {
			r.endRecord()
		}
		r.endDraft()
	}
	r.draft.kind = kind
}

// setRecord starts a new record at a field that the open one has already, which is all that parts them in the output of grep.
func (r *reader) setRecord(name, value string) {
	if name == "" {
		return
	}
	if _, repeated := r.record[name]; repeated {
		r.endRecord()
	}
	if r.record == nil {
		r.record = record{}
	}
	r.record[name] = value
}

func (r *reader) endRecord() {
	f := r.record
	if len(f) == 0 {
		return
	}
	defer clear(f)
	switch {
	case f["effect"] != "":
		if f["key"] != "" && f["operator"] == "" {
			r.draft.taints = append(r.draft.taints, corev1.Taint{Key: f["key"], Effect: corev1.TaintEffect(f["effect"])})
		}
	case f.isEvent():
		r.addEvent(f.event())
	case f.isCondition():
		r.addCondition(f.condition())
	case diagnosis.KnowsReason(f["reason"]):
		r.addEvent(f.event())
	case f["message"] != "" && diagnosis.CarriesSignal(f["message"]):
		r.addEvent(event{Event: corev1.Event{Message: f["message"]}})
	}
}

func (f record) isEvent() bool {
	return (f["reason"] != "" || f["message"] != "") && (isEventType(f["type"]) || f["kind"]+f["count"]+f["last"]+f["first"] != "")
}

func (f record) isCondition() bool {
	if f["type"]+f["reason"]+f["message"] == "" {
		return false
	}
	return parseStatus(f["status"]) != "" || f["heartbeat"]+f["transition"] != "" || isConditionReason(f["reason"]) ||
		diagnosis.KnowsCondition(f["type"]) && f["reason"]+f["message"] != ""
}

func (f record) condition() corev1.NodeCondition {
	return corev1.NodeCondition{
		Type: corev1.NodeConditionType(f["type"]), Status: parseStatus(f["status"]), Reason: f["reason"], Message: f["message"],
		LastHeartbeatTime: metav1.NewTime(parseTime(f["heartbeat"])), LastTransitionTime: metav1.NewTime(parseTime(f["transition"])),
	}
}

func (f record) event() event {
	e := event{Event: corev1.Event{
		InvolvedObject: corev1.ObjectReference{Kind: f["kind"], Name: f["name"]},
		Type:           f["type"], Reason: f["reason"], Message: f["message"],
		Source: corev1.EventSource{Component: cmp.Or(f["component"], f["reporter"]), Host: f["host"]},
		Count:  max(parseCount(f["count"]), parseCount(f["seriescount"])),
	}}
	for _, name := range []string{"first", "last", "eventtime", "observed"} {
		e.cutTimes(f[name])
	}
	return e
}
