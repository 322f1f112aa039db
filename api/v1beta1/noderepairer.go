package v1beta1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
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
	// ProtectedPods counts only on default-node-repairer.
	ProtectedPods *ProtectedPods `json:"protectedPods,omitempty"`
	// MaintenanceWindows add "Approve for the next window" to the asks of this resource's
	// rules. Those of default-node-repairer serve every resource that has none.
	// +kubebuilder:validation:MaxItems=20
	MaintenanceWindows []Window `json:"maintenanceWindows,omitempty"`
	// BarRequester keeps whoever asked for a repair from approving it. On
	// default-node-repairer it applies to the whole install.
	BarRequester bool `json:"barRequester,omitempty"`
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
	// Channel is the id of the Slack channel for this rule's cards, in place of the install's.
	// +kubebuilder:validation:Pattern=`^[CG][A-Z0-9]+$`
	// +kubebuilder:validation:MaxLength=32
	Channel string `json:"channel,omitempty"`
	// AllowedApprovers are the Slack ids of the users and user groups who may approve
	// this rule's steps, in place of the install's. The install's can still say no.
	// +kubebuilder:validation:MaxItems=20
	// +kubebuilder:validation:items:Pattern=`^[UWS][A-Z0-9]+$`
	// +kubebuilder:validation:items:MaxLength=32
	AllowedApprovers []string `json:"allowedApprovers,omitempty"`
	// BarRequester keeps whoever asked for one of this rule's repairs from approving it.
	BarRequester bool `json:"barRequester,omitempty"`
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
