package v1beta1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// NodeOperation is a user's own repair, a script or an OOS template, which rules
// can name as a healer. It is root on every node, so the install must allow custom
// operations first. Rules use its whole name, including the -VERSION at the end of
// one saved from ACK's add-on. These names are reserved: collect-diagnostics,
// restart-ntpd, restart-kubelet, prune-containers, prune-images, vacuum-logs,
// cordon, restart-runtime, drain, reboot and force-reboot.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Risk",type=string,JSONPath=`.spec.risk`
// +kubebuilder:printcolumn:name="Valid",type=string,JSONPath=`.status.conditions[?(@.type=="Valid")].status`
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.conditions[?(@.type=="Valid")].message`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type NodeOperation struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec NodeOperationSpec `json:"spec"`
	// Status may hold unknown fields, as one saved from ACK's add-on can.
	// +kubebuilder:pruning:PreserveUnknownFields
	Status NodeOperationStatus `json:"status,omitempty"`
}

// Risk says whether an operation can hurt a workload.
// +kubebuilder:validation:Enum=low;disruptive
type Risk string

// The risks.
const (
	RiskLow        Risk = "low"
	RiskDisruptive Risk = "disruptive"
)

// NodeOperationSpec says what to run: exactly one of script, content and template.
type NodeOperationSpec struct {
	// Description tells an approver, in one sentence, what the operation does.
	// +kubebuilder:validation:MaxLength=300
	Description string `json:"description,omitempty"`
	// Risk is disruptive unless stated, and a disruptive operation asks first.
	// +kubebuilder:default=disruptive
	Risk Risk `json:"risk,omitempty"`
	// Script is run as root by sh, or by bash if its #! line says so (with no flags). It may
	// have 11 KiB, and succeeds by exiting with 0. Windows line ends and a byte-order mark are
	// removed. Whoever can read NodeJobs or OOS executions can read it, so keep secrets out.
	// +kubebuilder:validation:MaxLength=16384
	Script string `json:"script,omitempty"`
	// Template is an OOS template to run in place of a script.
	Template *Template `json:"template,omitempty"`
	// Timeout is how many seconds the operation may take, up to 3600. A script is then
	// stopped. A template is not: its job ends as Unknown some minutes later.
	// +kubebuilder:default=300
	Timeout int32 `json:"timeout,omitempty"`

	// Content is a script in base64, as ACK's add-on keeps it.
	Content string `json:"content,omitempty"`
	// Args is from ACK's add-on and must be empty, since how ACK passes it is not
	// documented. Begin the script with "set -- ARGS" instead.
	Args string `json:"args,omitempty"`
	// Version is from ACK's add-on and is ignored: each NodeJob records the script that it ran.
	Version string `json:"version,omitempty"`
	// Batch is from ACK's add-on and is ignored: a job is for one node, and the
	// NodeRepairer's limits say how many nodes are repaired at once.
	Batch []int32 `json:"batch,omitempty"`
	// Forward is from ACK's add-on and is ignored, as there are no batches to move
	// between. Risk and a rule's approval say when a person is asked.
	Forward string `json:"forward,omitempty"`
	// Internal is from ACK's add-on and is ignored, as there are no batches to wait between.
	Internal int32 `json:"internal,omitempty"`
	// Retry is from ACK's add-on and is ignored: a step is never sent twice, since
	// one that failed may have done half of its work. The rule's next healer follows.
	Retry int32 `json:"retry,omitempty"`
}

// Template is a public OOS template or one of the account's own. It is started at
// most once a job, with the rights of the bot's access key and with no pause for
// confirmation in the OOS console. The job takes the execution's status as its
// result, and keeps the redacted outputs.
type Template struct {
	// Name is the template's name in OOS, in the region of the node.
	Name string `json:"name"`
	// Version is such as v2. The default is the latest, which can change after an approval.
	Version string `json:"version,omitempty"`
	// Parameters is an object of up to 8 KiB, whose values keep their types. The bot
	// adds regionId and targets for the node's instance, as the ACS-ECS-Bulky templates
	// take them. For a template that names its instance otherwise, write $(INSTANCE_ID)
	// as a whole value, such as "instanceId: $(INSTANCE_ID)". The bot then adds
	// nothing, and $(REGION_ID) gives the region. Targets, a region or an instance id
	// of your own are refused. Keep secrets out, as from a script.
	// +kubebuilder:pruning:PreserveUnknownFields
	Parameters *runtime.RawExtension `json:"parameters,omitempty"`
}

// NodeOperationStatus says whether rules can use the operation.
type NodeOperationStatus struct {
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// NodeOperationList is a list of NodeOperations.
//
// +kubebuilder:object:root=true
type NodeOperationList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []NodeOperation `json:"items"`
}
