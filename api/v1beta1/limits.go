package v1beta1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// Limits keep the bot from making an outage worse.
type Limits struct {
	// MaxUnhealthy holds every repair while more nodes than this are sick: a
	// count, or a percentage that is rounded up. The default is 20%.
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:XValidation:rule="type(self) == int ? self >= 0 && self <= 1000000 : self.matches('^(100|[0-9]{1,2})%$')",message="must be a count, such as 3, or a percentage, such as 20%"
	MaxUnhealthy *intstr.IntOrString `json:"maxUnhealthy,omitempty"`
	// MaxUnhealthyPerZone does the same within a zone, and always allows one node. The default is maxUnhealthy.
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:XValidation:rule="type(self) == int ? self >= 0 && self <= 1000000 : self.matches('^(100|[0-9]{1,2})%$')",message="must be a count, such as 3, or a percentage, such as 20%"
	MaxUnhealthyPerZone *intstr.IntOrString `json:"maxUnhealthyPerZone,omitempty"`
	// MaxUnhealthyPerPool does the same within a node pool, and always allows one node. The default is maxUnhealthy.
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:XValidation:rule="type(self) == int ? self >= 0 && self <= 1000000 : self.matches('^(100|[0-9]{1,2})%$')",message="must be a count, such as 3, or a percentage, such as 20%"
	MaxUnhealthyPerPool *intstr.IntOrString `json:"maxUnhealthyPerPool,omitempty"`
	// MaxDisrupted is how many nodes of one pool may have a disruptive job at once. The default is 1.
	// +kubebuilder:validation:Minimum=0
	MaxDisrupted *int32 `json:"maxDisrupted,omitempty"`
	// MaxControlPlane is how many control-plane nodes may be disrupted at once. The default is 1.
	// +kubebuilder:validation:Minimum=0
	MaxControlPlane *int32 `json:"maxControlPlane,omitempty"`
	// MaxParked is how many nodes of one pool the bot may leave cordoned: a count,
	// or a percentage that is rounded up. The default is 10%.
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:XValidation:rule="type(self) == int ? self >= 0 && self <= 1000000 : self.matches('^(100|[0-9]{1,2})%$')",message="must be a count, such as 3, or a percentage, such as 20%"
	MaxParked *intstr.IntOrString `json:"maxParked,omitempty"`
	// MaxJobs is how many jobs may be open at once. The default is 10.
	// +kubebuilder:validation:Minimum=1
	MaxJobs *int32 `json:"maxJobs,omitempty"`
	// MaxJobsPerHour is how many jobs may start within an hour. The default is 120.
	// +kubebuilder:validation:Minimum=1
	MaxJobsPerHour *int32 `json:"maxJobsPerHour,omitempty"`
	// MaxAsks is how many nodes with the same fault may have an ask out at once, expired ones included. The default is 20.
	// +kubebuilder:validation:Minimum=1
	MaxAsks *int32 `json:"maxAsks,omitempty"`
	// MaxAttempts is how many repairs one fault may get on a node in 24 hours, across relapses. The default is 3.
	// +kubebuilder:validation:Minimum=1
	MaxAttempts *int32 `json:"maxAttempts,omitempty"`
	// MaxAttemptsPerNode is the same for all of a node's faults together. The default is twice maxAttempts.
	// +kubebuilder:validation:Minimum=1
	MaxAttemptsPerNode *int32 `json:"maxAttemptsPerNode,omitempty"`
	// MaxBlips is how often within an hour a fault may come and go, each time too briefly
	// for a card, before the node is reported as flapping. The default is 4.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=100
	MaxBlips *int32 `json:"maxBlips,omitempty"`
	// MaxFailedNodes suspends an operation that has failed to cure this many nodes in a row. The default is 3.
	// +kubebuilder:validation:Minimum=1
	MaxFailedNodes *int32 `json:"maxFailedNodes,omitempty"`
}

// ProtectedPods says which pods a disruptive step waits for, besides those with a do-not-evict annotation.
type ProtectedPods struct {
	// Selector matches pods by their labels, in every namespace.
	Selector *metav1.LabelSelector `json:"selector,omitempty"`
	// MaxWait is how long to wait for them to end before asking anyway. The default is 72h.
	MaxWait Duration `json:"maxWait,omitempty"`
}

// Window is a time for maintenance that comes again and again.
type Window struct {
	// Schedule is a cron expression for its start, such as "0 2 * * SAT".
	// +kubebuilder:validation:MaxLength=128
	Schedule string `json:"schedule"`
	// Duration is how long after that a repair may still start.
	Duration Duration `json:"duration"`
	// TimeZone is an IANA name, such as Asia/Shanghai. The default is UTC.
	// +kubebuilder:validation:MaxLength=64
	TimeZone string `json:"timeZone,omitempty"`
}
