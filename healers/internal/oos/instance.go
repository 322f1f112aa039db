package oos

import "regexp"

// Instance names an ECS instance.
type Instance struct{ Region, ID string }

// The region goes into a host name, and a kubelet chooses its own provider id, so nothing loose is allowed.
var providerID = regexp.MustCompile(`^(?:alicloud://)?([a-z]{2,8}(?:-[a-z0-9]{1,16}){1,3})\.(i-[a-z0-9]{1,40})$`)

// ParseProviderID reads a node's spec.providerID: REGION.i-ID, optionally after alicloud://.
func ParseProviderID(id string) (Instance, bool) {
	parts := providerID.FindStringSubmatch(id)
	if parts == nil {
		return Instance{}, false
	}
	return Instance{Region: parts[1], ID: parts[2]}, true
}
