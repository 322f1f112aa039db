package paste

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/noderepair/noderepair/internal/diagnosis"
)

const (
	kindNode  = "Node"
	kindPod   = "Pod"
	kindEvent = "Event"
)

// draft is what one stretch of a paste says about one object, which may turn out not to be a node.
type draft struct {
	kind, name string
	// likelyName comes from a command or a message, for when the object's own name is cut off.
	likelyName string
	// described means that the draft began at the "Name:" of kubectl describe.
	described     bool
	namespaced    bool
	hasNodeFields bool

	created, renewed time.Time
	providerID       string
	cordoned         bool
	info             corev1.NodeSystemInfo
	taints           []corev1.Taint
	conditions       []corev1.NodeCondition
	// listed is the status in kubectl get nodes, which shows Unknown as False too.
	listed corev1.ConditionStatus
	events []event
}

// maxConditions is far more than any node has. It keeps the search for a repeated one short.
const maxConditions = 256

var describedTaint = regexp.MustCompile(`^([\w./-]+)(?:=([\w.-]*))?:(NoSchedule|NoExecute|PreferNoSchedule)\b[, ]*`)

func (d *draft) addDescribedTaints(text string) {
	d.hasNodeFields = true
	for {
		var groups []string
		if groups, text = cutMatch(describedTaint, text); groups == nil {
			return
		}
		d.taints = append(d.taints, corev1.Taint{Key: groups[1], Value: groups[2], Effect: corev1.TaintEffect(groups[3])})
	}
}

func (d *draft) suggestName(name string) {
	if d.likelyName == "" && len(validation.IsDNS1123Subdomain(name)) == 0 {
		d.likelyName = name
	}
}

func isPodCondition(name string) bool {
	return slices.Contains([]string{"Initialized", "ContainersReady", "PodScheduled", "PodReadyToStartContainers"}, name)
}

func (r *reader) addCondition(c corev1.NodeCondition) {
	// Only a node's conditions have a heartbeat.
	ofNode := !c.LastHeartbeatTime.IsZero() && diagnosis.KnowsCondition(string(c.Type))
	if r.draft.isOther() && ofNode || r.draft.contradicts(c) || len(r.draft.conditions) == maxConditions {
		r.endDraft()
	}
	if isPodCondition(string(c.Type)) && r.draft.kind == "" && !r.draft.hasNodeFields {
		r.draft.kind = kindPod
	}
	r.draft.setCondition(c)
}

func (d *draft) indexOf(c corev1.NodeCondition) int {
	return slices.IndexFunc(d.conditions, func(held corev1.NodeCondition) bool {
		return held.Type == c.Type && (c.Type != "" || held.Reason == c.Reason)
	})
}

// contradicts is true of a condition that must be another node's, or the same node's at another time.
func (d *draft) contradicts(c corev1.NodeCondition) bool {
	i := d.indexOf(c)
	return i >= 0 && !d.isOther() && d.conditions[i].Status != c.Status
}

// setCondition keeps the newer of two readings, or else the one that says more.
func (d *draft) setCondition(c corev1.NodeCondition) {
	i := d.indexOf(c)
	if i < 0 {
		if len(d.conditions) < maxConditions {
			d.conditions = append(d.conditions, c)
		}
		return
	}
	held := d.conditions[i]
	if cmp.Or(writtenAt(c).Compare(writtenAt(held)), cmp.Compare(min(len(c.Message), 1), min(len(held.Message), 1))) >= 0 {
		d.conditions[i] = c
	}
}

func writtenAt(c corev1.NodeCondition) time.Time {
	return later(c.LastHeartbeatTime.Time, c.LastTransitionTime.Time)
}

// isOther is true of an object that is certainly not a node.
func (d *draft) isOther() bool {
	if d.kind != "" {
		return !strings.EqualFold(d.kind, kindNode) && d.kind != kindEvent
	}
	return d.namespaced && d.name != "" && !d.hasNodeFields
}

func (d *draft) otherKind() string {
	return cmp.Or(d.kind, "namespaced object")
}

func (d *draft) isNode() bool {
	if d.isOther() {
		return false
	}
	return strings.EqualFold(d.kind, kindNode) || d.hasNodeFields ||
		slices.ContainsFunc(d.taints, func(t corev1.Taint) bool { return strings.HasPrefix(t.Key, "node.kubernetes.io/") }) ||
		slices.ContainsFunc(d.events, func(e event) bool { return e.showsNode() }) ||
		slices.ContainsFunc(d.conditions, func(c corev1.NodeCondition) bool {
			return !c.LastHeartbeatTime.IsZero() || diagnosis.KnowsCondition(string(c.Type)) || diagnosis.KnowsReason(c.Reason) || diagnosis.CarriesSignal(c.Message)
		})
}

func (d *draft) bestName() string {
	name := d.likelyName
	if d.kind != kindEvent {
		name = cmp.Or(d.name, name)
	}
	for i := 0; name == "" && i < len(d.events); i++ {
		name = d.events[i].nodeName()
	}
	return name
}

// latest is the last time that the draft mentions, and so the best guess at when it was printed.
func (d *draft) latest() time.Time {
	latest := d.renewed
	for _, c := range d.conditions {
		latest = later(latest, writtenAt(c))
	}
	for i := range d.events {
		latest = later(latest, d.events[i].LastTimestamp.Time)
	}
	return latest
}
