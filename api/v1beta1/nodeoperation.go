package v1beta1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// NodeOperation is a user's own repair script, which rules can name as a
// healer. It runs as root, so the install must allow custom operations first.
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

	Spec   NodeOperationSpec   `json:"spec"`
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

// NodeOperationSpec says what to run.
type NodeOperationSpec struct {
	// Description tells an approver, in one sentence, what the script does.
	// +kubebuilder:validation:MaxLength=300
	Description string `json:"description,omitempty"`
	// Risk is disruptive unless stated, and a disruptive operation asks first.
	// +kubebuilder:default=disruptive
	Risk Risk `json:"risk,omitempty"`
	// Script is run by sh, as root.
	// +kubebuilder:validation:MaxLength=16384
	Script string `json:"script,omitempty"`
	// Timeout is how many seconds the script may run.
	// +kubebuilder:default=300
	// +kubebuilder:validation:Minimum=10
	// +kubebuilder:validation:Maximum=3600
	Timeout int32 `json:"timeout,omitempty"`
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
