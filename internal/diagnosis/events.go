package diagnosis

import "time"

// eventSignal is one meaning of an event, or of a loose line of text. Of the
// rows for a reason, the first whose texts match counts.
type eventSignal struct {
	reasons list // one * stands for any text
	texts   list // in lower case; any one will do, and with none every message matches
	// telling marks texts that show the signal in a line that has no reason.
	telling bool
	cause   Cause // none for an event that is no fault
	grade   grade
	// implies names a condition that is bad for as long as the event holds, so the condition has the last word.
	implies string
	// clearedBy names a condition whose turn to good makes earlier events history.
	clearedBy string
	// quietFor is how long after kubelet's start the event is only noise.
	quietFor time.Duration
	// replayed says that such noise tells of a real fault before the start, which is worth naming in a fragment.
	replayed bool
	// marks is the event's place in the node's history.
	marks milestone
}

type milestone int

const (
	boot milestone = iota + 1
	kubeletStart
	// serviceStart is a start of the service that the row's cause speaks of.
	serviceStart
)

const containerGCFailed = "ContainerGCFailed"

// gcFailed are the reasons whose message is whatever error the collector met.
var gcFailed = list{containerGCFailed, "ImageGCFailed", "FreeDiskSpaceFailed"}

var eviction = list{"EvictionThresholdMet"}

var eventSignals = []eventSignal{
	// Kubelet's garbage collectors.
	{reasons: gcFailed, texts: list{"message larger than max"}, telling: true, cause: MessageTooLarge, grade: firm},
	{reasons: gcFailed, texts: list{"code = resourceex", "resourceexhausted"}, cause: MessageTooLarge, grade: firm},
	{reasons: gcFailed, texts: list{"input/output error"}, cause: HardwareFault, grade: firm},
	{reasons: gcFailed, texts: list{"read-only file system", "structure needs cleaning"}, cause: FilesystemReadOnly, grade: firm},
	{reasons: gcFailed, texts: list{"too many open files"}, cause: FDExhausted, grade: firm},
	{reasons: gcFailed, texts: list{"resource temporarily unavailable"}, cause: PIDExhausted, grade: lone},
	{reasons: gcFailed, texts: list{"cannot allocate memory"}, cause: MemoryPressure, grade: lone},
	{reasons: gcFailed, texts: list{"garbage collect required amount", "insufficient free disk space"}, telling: true, cause: DiskFull, grade: firm, clearedBy: diskPressure},
	{reasons: gcFailed, texts: list{"wanted to free", "to garbage coll", "attempted to free", "no space left on device"}, cause: DiskFull, grade: firm, clearedBy: diskPressure},
	{reasons: gcFailed, texts: list{"cannot connect to the docker daemon"}, telling: true, cause: RuntimeDown, grade: lone},
	{reasons: gcFailed, texts: list{"deadlineexceeded", "deadline exceeded", "operation timeout"}, cause: RuntimeDown, grade: lone},
	{reasons: gcFailed, texts: list{"connection reset", "connection refused", "connection error", "error during connect", "code = unavailable", ".sock", "server is not initialized"}, cause: RuntimeDown, grade: lone},
	{reasons: list{"FreeDiskSpaceFailed"}, cause: DiskFull, grade: firm, clearedBy: diskPressure},
	{reasons: gcFailed, texts: list{"unable to find data", "invalid capacity 0", "imagefs info", "imagefs label"}},
	{reasons: gcFailed, cause: Unknown, grade: lone},

	// Kubelet's evictions, as the node and as an evicted pod report them.
	{reasons: eviction, texts: reclaiming("inodes", "nodefsinodes", "imagefsinodes"), telling: true, cause: InodesExhausted, grade: firm, implies: diskPressure},
	{reasons: eviction, texts: reclaiming("ephemeral-storage", "nodefs", "imagefs"), telling: true, cause: DiskFull, grade: firm, implies: diskPressure},
	{reasons: eviction, texts: reclaiming("memory", "allocatablememory"), telling: true, cause: MemoryPressure, grade: firm, implies: memoryPressure},
	{reasons: eviction, texts: reclaiming("pids"), telling: true, cause: PIDExhausted, grade: firm, implies: pidPressure},
	{reasons: eviction, cause: Unknown, grade: lone},

	// Kubelet's messages for its conditions, cut from their rows.
	{texts: list{"kubelet has disk pressure", "had condition: [diskpressure"}, telling: true, cause: DiskFull, grade: firm, implies: diskPressure},
	{texts: list{"kubelet has insufficient memory", "had condition: [memorypressure"}, telling: true, cause: MemoryPressure, grade: firm, implies: memoryPressure},
	{texts: list{"kubelet has insufficient pid", "had condition: [pidpressure"}, telling: true, cause: PIDExhausted, grade: firm, implies: pidPressure},
	{reasons: silenceReasons, texts: list{"kubelet stopped posting", "kubelet never posted"}, telling: true, cause: KubeletUnreachable, grade: firm, implies: ready},
	{reasons: silenceReasons, cause: KubeletUnreachable, grade: firm, implies: ready},
	{texts: list{"kubelet is posting ready status", "kubelet has sufficient", "kubelet has no disk pressure"}, telling: true},

	// Starts. A new kubelet replays the OOM kills that the kernel's log still holds.
	{reasons: list{"Rebooted"}, texts: list{"has been rebooted, boot id"}, telling: true, marks: boot},
	{reasons: list{"Rebooted"}, marks: boot},
	{reasons: list{"Starting"}, texts: list{"starting kubelet."}, telling: true, cause: KubeletUnhealthy, marks: kubeletStart},
	{reasons: list{"InvalidDiskCapacity"}, texts: list{"invalid capacity 0 on image"}, telling: true, cause: KubeletUnhealthy, marks: kubeletStart},
	{reasons: list{"NodeAllocatableEnforced"}, cause: KubeletUnhealthy, marks: kubeletStart},
	{reasons: list{"KubeletStart"}, cause: KubeletUnhealthy, marks: serviceStart},
	{reasons: list{"DockerStart", "ContainerdStart"}, cause: RuntimeRestarting, marks: serviceStart},
	{reasons: list{"KubeletSetupFailed"}, cause: KubeletUnhealthy, grade: firm},
	{reasons: list{"SystemOOM"}, cause: MemoryPressure, grade: lone, quietFor: 30 * time.Second, replayed: true},
	{reasons: list{"Shutdown"}, texts: list{"detected shutdown event"}, cause: ScheduledMaintenance, grade: lone},

	// The cloud's controllers, Karpenter and termination handlers.
	{reasons: list{"FailedToCreateRoute"}, cause: NetworkUnavailable, grade: lone, clearedBy: networkUnavailable},
	{reasons: list{"CIDRNotAvailable", "CIDRAssignmentFailed"}, cause: NetworkUnavailable, grade: lone, clearedBy: networkUnavailable},
	{reasons: list{"*SpotInterrupted", "SpotInterruption", "InstanceStopping", "InstanceTerminating", "TerminatingOnInterruption"}, cause: ScheduledMaintenance, grade: firm},
	{reasons: list{"*RebalanceRecommendation", "InstanceUnhealthy", "ScheduledEvent"}, cause: ScheduledMaintenance, grade: lone},

	// node-problem-detector and ACK.
	{reasons: list{"OOMKilling"}, texts: list{"memory cgroup out of memory", "constraint_memcg"}, telling: true},
	{reasons: list{"OOMKilling"}, cause: MemoryPressure, grade: lone},
	{reasons: list{"TaskHung", "UnregisterNetDevice", "KernelOops", "PSProcessIsHung"}, cause: KernelDeadlock, grade: lone},
	{reasons: list{"IOError", "Ext4Error", "MemoryReadError", "CperHardwareErrorRecoverable"}, cause: HardwareFault, grade: lone},
	{reasons: list{"Ext4Warning", "CperHardwareErrorCorrected"}, cause: HardwareFault, grade: lone, quietFor: 5 * time.Minute},
	{reasons: list{"ConntrackFull"}, cause: ConntrackFull, grade: firm},
	{reasons: list{"NodeHasNvidiaXidError"}, cause: GPUFault, grade: lone},
	{reasons: list{"IPTablesVersionsMismatch", "CorruptDockerImage", "DockerContainerStartupFailure", "NodeRepairFailed"}, cause: Unknown, grade: lone},

	// AKS. Its network checks fail while a node boots.
	{reasons: list{"RebootScheduled", "RedeployScheduled", "TerminateScheduled", "PreemptScheduled"}, cause: ScheduledMaintenance, grade: firm, clearedBy: "VMEventScheduled"},
	{reasons: list{"FreezeScheduled"}, cause: ScheduledMaintenance, grade: lone, clearedBy: "VMEventScheduled"},
	{reasons: list{"PLEGUnhealthy"}, cause: PLEGUnhealthy, grade: lone},
	{reasons: list{"DockerSocketCannotConnect", "KubeletRPCDeadlineExceeded"}, cause: RuntimeDown, grade: lone},
	{reasons: list{"EgressBlocked", "DNSProblem", "CoreDNSUnreachable", "DNSUnreachable"}, cause: Unknown, grade: lone, quietFor: 5 * time.Minute},

	// The EKS agent, whose events carry these reasons at the head of the message, and NVSentinel.
	{reasons: list{"ForkFailedOutOfPIDs", "ApproachingKernelPidMax"}, cause: PIDExhausted, grade: firm},
	{reasons: list{"ExcessiveZombieProcesses"}, cause: PIDExhausted, grade: lone},
	{reasons: list{"ApproachingMaxOpenFiles"}, cause: FDExhausted, grade: firm},
	{reasons: list{"ConntrackExceededKernel", "ConntrackExceeded"}, cause: ConntrackFull, grade: firm},
	{reasons: list{"ClockUnsynchronized"}, cause: ClockUnsynced, grade: firm},
	{reasons: list{"SoftLockup", "KernelBug", "AppBlocked"}, cause: KernelDeadlock, grade: lone},
	{reasons: list{"PodStuckTerminating", "ContainerRuntimeFailed"}, cause: RuntimeDown, grade: lone},
	{reasons: list{"KubeletFailed"}, cause: KubeletUnhealthy, grade: lone},
	{reasons: list{"Kubelet*RepeatedRestart"}, cause: KubeletUnhealthy, grade: firm},
	{reasons: list{"Containerd*RepeatedRestart", "Docker*RepeatedRestart"}, cause: RuntimeRestarting, grade: firm},
	{reasons: list{"IPAMDNotReady", "IPAMDNotRunning", "IPAMDRepeatedlyRestart", "NPANotRunning"}, cause: NetworkPluginNotReady, grade: lone},
	{reasons: list{"InterfaceNotUp", "InterfaceNotRunning", "MissingLoopbackInterface"}, cause: NetworkUnavailable, grade: lone},
	{reasons: list{"BlockDeviceIOError", "InstanceStoreIOError"}, cause: HardwareFault, grade: lone},
	{reasons: list{"NvidiaXID*Error", "NvidiaDoubleBitError", "NvidiaNVLinkError", "NvidiaDeviceCountMismatch", "NvidiaFabricError", "Neuron*Error"}, cause: GPUFault, grade: firm},
	{reasons: list{"NvidiaXID*Warning", "Nvidia*Error", "NvidiaPageRetirement", "DCGMHealthCode*", "DCGMFieldError*", "DCGMDiagnosticFailure"}, cause: GPUFault, grade: lone},
	{reasons: list{"Gpu*IsNotHealthy", "SysLogs*IsNotHealthy"}, cause: GPUFault, grade: lone},
	{reasons: list{"*RepeatedRestart", "IPAMDNoIPs", "Bandwidth*Exceeded", "PPSExceeded", "LinkLocalExceeded", "IODelays", "EBS*Exceeded"}, cause: Unknown, grade: lone},

	// Lines of the kernel's log and of other detectors, under any reason or none.
	{texts: list{"remounting filesystem read-only"}, telling: true, cause: FilesystemReadOnly, grade: lone},
	{texts: list{"blocked for more than", "soft lockup - cpu", "unregister_netdevice: waiting for"}, telling: true, cause: KernelDeadlock, grade: lone},
	{texts: list{"[hardware error]", "i/o error, dev", "buffer i/o error", "ext4-fs error"}, telling: true, cause: HardwareFault, grade: lone},
	{texts: list{"nvrm: xid", "fallen off the bus"}, telling: true, cause: GPUFault, grade: lone},
	{texts: list{"conntrack: table full", "conntrack table usage over"}, telling: true, cause: ConntrackFull, grade: lone},
	{texts: list{"system oom encountered", "out of memory: kill"}, telling: true, cause: MemoryPressure, grade: lone},
	{texts: list{"too many open files in system", "vfs: file-max limit", "inotify_init: too many open files", "accept4: too many open files"}, telling: true, cause: FDExhausted, grade: lone},
	{texts: list{"pthread_create failed: resource temp", "failed to create new os thread", "fork: retry: ", "fork: resource temp"}, telling: true, cause: PIDExhausted, grade: lone},
	{texts: list{"genericpleg: unable to retrieve pods"}, telling: true, cause: PLEGUnhealthy, grade: lone},
	{texts: list{"ntp service is not running", "clock is not synchronized"}, telling: true, cause: ClockUnsynced, grade: lone},
	{texts: list{"could not create route", "routecontroller failed to create"}, telling: true, cause: NetworkUnavailable, grade: lone},

	// Notices.
	{reasons: list{"Starting", "InvalidDiskCapacity", "NodeSchedulable", "NodeNotSchedulable", "RegisteredNode", "RemovingNode"}},
	{reasons: list{"CgroupV1", "CheckLimitsForResolvConf", "MissingClusterDNS", "FailedNodeAllocatableEnforcement"}},
	{reasons: list{"NodeRepairStart", "NodeRepairAction", "NodeRepairSucceed", "NodeRepairIgnore", "DCGMError"}},
}

func reclaiming(resources ...string) list {
	var texts list
	for _, resource := range resources {
		texts = append(texts, "attempting to reclaim "+resource, "node was low on resource: "+resource)
	}
	return texts
}
