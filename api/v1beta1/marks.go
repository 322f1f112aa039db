package v1beta1

// What people and the bot write on a Node.
const (
	// LabelExclude keeps the bot off a node on which it is "true", as a label or an annotation.
	LabelExclude = "nodes.alibabacloud.com/exclude-from-repair"
	// AnnotationTakenBy names the person who has taken the node over. The bot removes it once the node is well.
	AnnotationTakenBy = "nodes.alibabacloud.com/taken-by"
	// AnnotationSnoozedUntil holds an RFC 3339 time until which nothing is asked or repaired.
	AnnotationSnoozedUntil = "nodes.alibabacloud.com/snoozed-until"
	// AnnotationSnoozedBy names the person who set that.
	AnnotationSnoozedBy = "nodes.alibabacloud.com/snoozed-by"
	// AnnotationCordonedBy names the job that has cordoned a node. A cordon without it is somebody else's.
	AnnotationCordonedBy = "nodes.alibabacloud.com/cordoned-by"
	// AnnotationScaleDownDisabled is the cluster autoscaler's, and keeps it off a node on which it is "true".
	AnnotationScaleDownDisabled = "cluster-autoscaler.kubernetes.io/scale-down-disabled"
	// AnnotationPinned says that the autoscaler's scale-down-disabled annotation is the bot's own.
	AnnotationPinned = "nodes.alibabacloud.com/scale-down-disabled"
)

// PauseName is the ConfigMap that holds the emergency pause, in the bot's namespace.
const PauseName = "noderepair-pause"

// AnnotationProtected makes a disruptive step wait for the pod on which it is "true" to end.
const AnnotationProtected = "nodes.alibabacloud.com/do-not-disrupt"

// LeaseName is the Lease that says which replica leads, in the bot's namespace.
const LeaseName = "noderepair"
