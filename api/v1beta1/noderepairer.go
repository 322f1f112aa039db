package v1beta1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// DefaultRepairerName is the NodeRepairer that holds the install's mode and limits.
const DefaultRepairerName = "default-node-repairer"

// NodeRepairer is a list of rules that say which healers to try on which fault.
// Rules of all NodeRepairers count, in name order, and the first match wins.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Valid",type=string,JSONPath=`.status.conditions[?(@.type=="Valid")].status`
// +kubebuilder:printcolumn:name="Rules",type=integer,JSONPath=`.status.activeRules`
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.conditions[?(@.type=="Valid")].message`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type NodeRepairer struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   NodeRepairerSpec   `json:"spec,omitempty"`
	Status NodeRepairerStatus `json:"status,omitempty"`
}

// NodeRepairerSpec belongs to the user. The bot never writes it.
type NodeRepairerSpec struct {
	// Mode applies to this resource's rules. On default-node-repairer it applies to the whole install.
	Mode Mode `json:"mode,omitempty"`
	// Limits count only on default-node-repairer.
	Limits *Limits `json:"limits,omitempty"`
	// +kubebuilder:validation:MaxItems=200
	Rules []Rule `json:"rules,omitempty"`
}

// Mode is repair (the default), or observe: say what would be done and touch nothing.
// +kubebuilder:validation:Enum=repair;observe
type Mode string

// The modes.
const (
	ModeRepair  Mode = "repair"
	ModeObserve Mode = "observe"
)

// Limits keep the bot from making an outage worse.
type Limits struct {
	// MaxUnhealthy holds every repair while more nodes than this are sick: a
	// count, or a percentage that is rounded up. The default is 20%.
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:XValidation:rule="type(self) == int ? self >= 0 && self <= 1000000 : self.matches('^(100|[0-9]{1,2})%$')",message="must be a count, such as 3, or a percentage, such as 20%"
	MaxUnhealthy *intstr.IntOrString `json:"maxUnhealthy,omitempty"`
	// MaxDisrupted is how many nodes may have a disruptive job at once. The default is 1.
	// +kubebuilder:validation:Minimum=0
	MaxDisrupted *int32 `json:"maxDisrupted,omitempty"`
	// MaxAttempts is how many jobs one fault may get on a node, across relapses. The default is 3.
	// +kubebuilder:validation:Minimum=1
	MaxAttempts *int32 `json:"maxAttempts,omitempty"`
}

// Rule pairs a fault with a ladder of healers.
type Rule struct {
	// Name is shown on cards and in NodeJobs.
	// +kubebuilder:validation:MaxLength=63
	Name string `json:"name,omitempty"`
	Mode Mode   `json:"mode,omitempty"`
	// NodeSelector limits the rule to some nodes. Without it the rule covers all.
	NodeSelector *metav1.LabelSelector `json:"nodeSelector,omitempty"`
	Detector     Detector              `json:"detector"`
	// Healers are tried in order, each only if the last did not heal. With none, the bot only tells.
	// +kubebuilder:validation:MaxItems=10
	Healers []Healer `json:"healers,omitempty"`
}

// DetectorType says what a detector looks at.
// +kubebuilder:validation:Enum=conditionType;cause;event
type DetectorType string

// The detector types.
const (
	DetectCondition DetectorType = "conditionType"
	DetectCause     DetectorType = "cause"
	DetectEvent     DetectorType = "event"
)

// Duration is a length of time such as 90s, 3m or 1h30m. It stays text in the
// resource, so that one bad value cannot make a whole list unreadable.
// +kubebuilder:validation:Pattern=`^(0|([0-9]+(\.[0-9]+)?(ms|s|m|h))+)$`
// +kubebuilder:validation:MaxLength=32
type Duration string

// Detector says when a rule applies.
type Detector struct {
	Type DetectorType `json:"type"`
	// ConditionType is the node condition to watch, for type conditionType.
	// +kubebuilder:validation:MaxLength=316
	ConditionType string `json:"conditionType,omitempty"`
	// Cause is a diagnosed cause such as pleg-unhealthy, for type cause.
	// +kubebuilder:validation:MaxLength=63
	Cause string `json:"cause,omitempty"`
	// Reason is the reason of a node event, for type event.
	// +kubebuilder:validation:MaxLength=128
	Reason string `json:"reason,omitempty"`
	// MessagePattern is a regular expression (RE2) that the event's message must contain.
	// +kubebuilder:validation:MaxLength=1024
	MessagePattern string `json:"messagePattern,omitempty"`
	// MinCount is how often the event must have happened. The default is 1.
	// +kubebuilder:validation:Minimum=1
	MinCount int32 `json:"minCount,omitempty"`
	// Within is how far back events count. The default is 10m.
	Within Duration `json:"within,omitempty"`
	// For is how long the fault must last before anything happens. The default is no wait.
	For Duration `json:"for,omitempty"`
	// Paused keeps the card and stops the rule's repairs.
	Paused bool `json:"paused,omitempty"`
}

// Approval overrides what an operation's risk implies.
// +kubebuilder:validation:Enum=none;required
type Approval string

// The approval settings.
const (
	ApprovalNone     Approval = "none"
	ApprovalRequired Approval = "required"
)

// Healer is one step of a ladder.
type Healer struct {
	// +kubebuilder:validation:Enum=nodejob
	Type string `json:"type,omitempty"`
	// NodeOperation names a built-in operation or a NodeOperation.
	// +kubebuilder:validation:MaxLength=253
	NodeOperation string `json:"nodeOperation"`
	// Approval is none or required. Without it, disruptive operations ask and low-risk ones do not.
	Approval Approval `json:"approval,omitempty"`
	// Approvers is how many different people must approve. Setting it makes the step ask.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=5
	Approvers int32 `json:"approvers,omitempty"`
}

// ConditionValid is False on a resource that the bot cannot use in full. Its message says why.
const ConditionValid = "Valid"

// NodeRepairerStatus says what the bot made of the rules.
type NodeRepairerStatus struct {
	// ActiveRules counts the rules in use. A rule with a mistake is skipped.
	ActiveRules *int32 `json:"activeRules,omitempty"`
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// NodeRepairerList is a list of NodeRepairers.
//
// +kubebuilder:object:root=true
type NodeRepairerList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []NodeRepairer `json:"items"`
}
