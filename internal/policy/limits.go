package policy

import (
	"cmp"

	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/noderepair/noderepair/api/v1beta1"
)

// Limits are those of default-node-repairer, with the defaults filled in.
type Limits struct {
	MaxUnhealthy, MaxUnhealthyPerZone, MaxUnhealthyPerPool Share
	MaxParked                                              Share

	MaxDisrupted, MaxControlPlane    int
	MaxJobs, MaxJobsPerHour, MaxAsks int
	MaxAttempts, MaxAttemptsPerNode  int
	MaxBlips, MaxFailedNodes         int
}

// Share is a count or a percentage of nodes, with the name of the field that sets it.
type Share struct {
	field string
	value intstr.IntOrString
}

// of rounds up, so that a small pool is allowed one node. A value that cannot be read allows none.
func (s Share) of(nodes int) int {
	allowed, _ := intstr.GetScaledValueFromIntOrPercent(&s.value, nodes, true)
	return allowed
}

func (s Share) String() string { return "limits." + s.field + ": " + s.value.String() }

// LimitsOf fills in the defaults. The spec may be nil.
func LimitsOf(spec *v1beta1.Limits) Limits {
	spec = cmp.Or(spec, &v1beta1.Limits{})
	unhealthy := Share{"maxUnhealthy", ptr.Deref(spec.MaxUnhealthy, intstr.FromString("20%"))}
	narrowed := func(field string, value *intstr.IntOrString) Share {
		if value == nil {
			return unhealthy
		}
		return Share{field, *value}
	}
	attempts := int(ptr.Deref(spec.MaxAttempts, 3))
	perNode := 2 * attempts
	if spec.MaxAttemptsPerNode != nil {
		perNode = int(*spec.MaxAttemptsPerNode)
	}
	return Limits{
		MaxUnhealthy:        unhealthy,
		MaxUnhealthyPerZone: narrowed("maxUnhealthyPerZone", spec.MaxUnhealthyPerZone),
		MaxUnhealthyPerPool: narrowed("maxUnhealthyPerPool", spec.MaxUnhealthyPerPool),
		MaxParked:           Share{"maxParked", ptr.Deref(spec.MaxParked, intstr.FromString("10%"))},
		MaxDisrupted:        int(ptr.Deref(spec.MaxDisrupted, 1)),
		MaxControlPlane:     int(ptr.Deref(spec.MaxControlPlane, 1)),
		MaxJobs:             int(ptr.Deref(spec.MaxJobs, 10)),
		MaxJobsPerHour:      int(ptr.Deref(spec.MaxJobsPerHour, 120)),
		MaxAsks:             int(ptr.Deref(spec.MaxAsks, 20)),
		MaxAttempts:         attempts,
		MaxAttemptsPerNode:  perNode,
		MaxBlips:            int(ptr.Deref(spec.MaxBlips, 4)),
		MaxFailedNodes:      int(ptr.Deref(spec.MaxFailedNodes, 3)),
	}
}
