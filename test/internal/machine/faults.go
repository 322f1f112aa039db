package machine

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// Fault is a way to break a machine.
type Fault struct {
	ID    string `json:"id"`
	Title string `json:"title"`
}

// Faults lists what Break accepts besides "healthy", the demo's stories first.
func Faults() []Fault {
	faults := make([]Fault, len(catalog))
	for i, spec := range catalog {
		faults[i] = Fault{ID: spec.id, Title: spec.title}
	}
	return faults
}

// Faults that also change how commands behave.
const (
	clockUnsynced      = "clock-unsynced"
	runtimeDown        = "runtime-down"
	kubeletUnreachable = "kubelet-unreachable"
	diskFull           = "disk-full"
	inodesExhausted    = "inodes-exhausted"
	memoryPressure     = "memory-pressure"
	kernelDeadlock     = "kernel-deadlock"
	filesystemReadonly = "filesystem-readonly"
	gpuFault           = "gpu-fault"
)

const (
	plegStalled  = "PLEG is not healthy: pleg was last seen active 30h17m27.791101751s ago; threshold is 3m0s"
	plegNeverRan = "PLEG is not healthy: pleg has yet to be successful"
)

// faultSpec says how a fault shows and what cures it.
type faultSpec struct {
	id, title string
	notReady  string   // its part of the Ready=False message
	problem   problem  // the condition that it raises
	event     Event    // the warning that it repeats
	kernelLog string   // what it leaves in the kernel's log
	overflows listKind // the runtime's list that it pushes over the limit
	expired   bool     // the overflow's event is gone
	cures     []effect // any one of them will do
}

var catalog = []faultSpec{
	{
		id: clockUnsynced, title: "The clock is out of sync",
		problem: ntpProblem,
		cures:   []effect{timeDaemonRestarted, rebooted},
	},
	{
		id: "runtime-message-too-large", title: "Dead containers overflow the runtime's list",
		notReady: plegStalled, overflows: containerList,
		cures: []effect{containersPruned},
	},
	{
		id: "pleg-unhealthy", title: "PLEG is stalled",
		notReady: plegStalled,
		cures:    []effect{runtimeRestarted, rebooted},
	},
	{
		id: "runtime-message-too-large-early", title: "Dead containers overflow the list, node still Ready",
		overflows: containerList,
		cures:     []effect{containersPruned},
	},
	{
		id: "runtime-message-too-large-silent", title: "Dead containers overflow the list, and the event has expired",
		notReady: plegStalled, overflows: containerList, expired: true,
		cures: []effect{containersPruned},
	},
	{
		id: "runtime-message-too-large-sandboxes", title: "Dead sandboxes overflow the runtime's list",
		notReady: plegStalled, overflows: sandboxList,
		cures: []effect{containersPruned},
	},
	{
		id: runtimeDown, title: "The container runtime is frozen",
		notReady: "container runtime is down",
		cures:    []effect{runtimeRestarted, rebooted},
	},
	{
		id: "runtime-restarting", title: "The container runtime keeps restarting",
		problem: problem{
			condition: "FrequentContainerdRestart",
			bad:       reading{"FrequentContainerdRestart", "Found 6 matching logs, which meets the threshold of 5"},
			good:      reading{"NoFrequentContainerdRestart", "containerd is functioning properly"},
		},
		cures: []effect{runtimeRestarted, rebooted},
	},
	{
		id: kubeletUnreachable, title: "Kubelet has stopped",
		cures: []effect{kubeletRestarted, rebooted},
	},
	{
		id: "kubelet-unhealthy", title: "Kubelet fails its health check",
		problem: problem{
			condition: "KubeletUnhealthy",
			bad:       reading{"KubeletUnhealthy", "kubelet:kubelet was found unhealthy; repair flag : false"},
			good:      reading{"KubeletIsHealthy", "kubelet on the node is functioning properly"},
		},
		cures: []effect{kubeletRestarted, rebooted},
	},
	{
		id: "network-plugin-not-ready", title: "The network plugin is not ready",
		notReady: "container runtime network not ready: NetworkReady=false reason:NetworkPluginNotReady " +
			"message:Network plugin returns error: cni plugin not initialized",
		cures: []effect{runtimeRestarted, rebooted},
	},
	{
		id: "network-unavailable", title: "The node has no route",
		problem: problem{
			condition: corev1.NodeNetworkUnavailable,
			bad:       reading{"NoRouteCreated", "RouteController failed to create a route"},
			good:      reading{"RouteCreated", "RouteController created a route"},
		},
	},
	{
		id: diskFull, title: "The disk is full",
		problem: diskProblem, event: eviction("ephemeral-storage"),
		cures: cleanUps,
	},
	{
		id: inodesExhausted, title: "The disk is out of inodes",
		problem: diskProblem, event: eviction("inodes"),
		cures: []effect{containersPruned, imagesPruned},
	},
	{
		id: memoryPressure, title: "Memory is running out",
		problem: memoryProblem, event: eviction("memory"),
		cures: []effect{rebooted},
	},
	{
		id: "pid-exhausted", title: "Process ids are running out",
		problem: pidProblem, event: eviction("pids"),
		cures: []effect{rebooted},
	},
	{
		id: "fd-exhausted", title: "File descriptors are running out",
		problem: problem{
			condition: "FDPressure",
			bad:       reading{"NodeHasFDPressure", "over 80% of file-max is in use"},
			good:      reading{"NodeHasNoFDPressure", "node has no fd pressure"},
		},
		cures: []effect{rebooted},
	},
	{
		id: "conntrack-full", title: "The connection tracking table is full",
		event:     warning("network-custom-plugin-monitor", "ConntrackFull", "Conntrack table usage over 90%: 262101 out of 262144"),
		kernelLog: "nf_conntrack: table full, dropping packet",
		cures:     []effect{rebooted},
	},
	{
		id: kernelDeadlock, title: "A task hangs in the kernel",
		problem: problem{
			condition: "KernelDeadlock", fromLog: true,
			bad:  reading{"DockerHung", "task docker:20744 blocked for more than 120 seconds."},
			good: reading{"KernelHasNoDeadlock", "kernel has no deadlock"},
		},
		kernelLog: "INFO: task docker:20744 blocked for more than 120 seconds.",
		cures:     []effect{rebooted},
	},
	{
		id: filesystemReadonly, title: "A file system went read-only",
		problem: problem{
			condition: "ReadonlyFilesystem", fromLog: true,
			bad:  reading{"FilesystemIsReadOnly", "EXT4-fs (vdb1): Remounting filesystem read-only"},
			good: reading{"FilesystemIsNotReadOnly", "Filesystem is not read-only"},
		},
		kernelLog: "EXT4-fs (vdb1): Remounting filesystem read-only",
		cures:     []effect{rebooted},
	},
	{
		id: gpuFault, title: "A GPU reports an error",
		problem: problem{
			condition: "AcceleratedHardwareReady", falseIsBad: true, fromLog: true,
			bad:  reading{"NvidiaXID48Error", "detected XID-48 on the instance"},
			good: reading{"NvidiaGPUIsReady", "Monitoring for the Nvidia GPU system is active"},
		},
		kernelLog: "NVRM: Xid (PCI:0000:00:07): 48, An uncorrectable double bit error (DBE) has been detected",
		cures:     []effect{rebooted},
	},
	{
		id: "hardware-fault", title: "The hardware reports a fatal error",
		problem: problem{
			condition: "CperHardwareErrorFatal", fromLog: true,
			bad:  reading{"CperHardwareErrorFatal", "[Hardware Error]: event severity: fatal"},
			good: reading{"CperHardwareHasNoFatalError", "UEFI CPER has no fatal error"},
		},
		kernelLog: "[Hardware Error]: event severity: fatal",
	},
	{
		id: "scheduled-maintenance", title: "The cloud has scheduled maintenance",
		problem: problem{
			condition: "VMEventScheduled",
			bad:       reading{"VMEventScheduled", "Redeploy Scheduled"},
			good:      reading{"NoVMEventScheduled", "VM has no scheduled event"},
		},
	},
	{
		id: "csi-not-ready", title: "The storage plugin is not ready",
		notReady: "CSINode is not yet initialized",
		cures:    []effect{kubeletRestarted, rebooted},
	},
}

func lookupFault(id string) (faultSpec, bool) {
	i := slices.IndexFunc(catalog, func(spec faultSpec) bool { return spec.id == id })
	if i < 0 {
		return faultSpec{}, false
	}
	return catalog[i], true
}

func warning(component, reason, message string) Event {
	return Event{Type: corev1.EventTypeWarning, Reason: reason, Message: message, Component: component}
}

func eviction(resource string) Event {
	return warning(kubeletUnit, "EvictionThresholdMet", "Attempting to reclaim "+resource)
}
