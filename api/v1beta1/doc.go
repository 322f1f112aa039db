// Package v1beta1 holds noderepair's three resources and their clients. The
// group and version are ACK Node Repairer's, so its rules apply unchanged.
//
// +kubebuilder:object:generate=true
// +groupName=nodes.alibabacloud.com
package v1beta1
