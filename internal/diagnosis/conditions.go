package diagnosis

import corev1 "k8s.io/api/core/v1"

// conditionSignal is a type of node condition. Only its status counts, because
// healthy nodes show alarming reasons too. The reasons serve where a paste has
// lost the type or the status, and where they come as events.
type conditionSignal struct {
	name      string // one * stands for any text
	cause     Cause  // none for a condition that is only a notice
	bad, good list   // reasons
	traits    trait
}

type list = []string

type trait int

const (
	// falseIsBad turns the usual polarity round.
	falseIsBad trait = 1 << iota
	// byReason takes the cause from the reason's row in eventSignals, if it has one.
	byReason
	// latches marks a condition that stays bad until its detector restarts.
	latches
	// lingers marks a condition that stays bad for minutes after the cure.
	lingers
	// ofKubelet marks a condition that the node controller sets to Unknown when kubelet is silent.
	ofKubelet
	// offHost marks a condition whose heartbeat does not show that the machine is up.
	offHost
	// guessed marks a condition that no table holds. The bot does not act on a guess.
	guessed

	pressure = lingers | ofKubelet
	eksAgent = falseIsBad | byReason | latches
)

func (s *conditionSignal) is(t trait) bool { return s.traits&t != 0 }

func (s *conditionSignal) statuses() (bad, good corev1.ConditionStatus) {
	if s.is(falseIsBad) {
		return corev1.ConditionFalse, corev1.ConditionTrue
	}
	return corev1.ConditionTrue, corev1.ConditionFalse
}

const (
	ready              = string(corev1.NodeReady)
	memoryPressure     = string(corev1.NodeMemoryPressure)
	diskPressure       = string(corev1.NodeDiskPressure)
	pidPressure        = string(corev1.NodePIDPressure)
	networkUnavailable = string(corev1.NodeNetworkUnavailable)
)

var conditionSignals = []conditionSignal{
	// Kubelet, whose events announce a change with the reasons that begin with Node, and the network's owner.
	{ready, notReady, list{"KubeletNotReady", "NodeNotReady"}, list{"KubeletReady", "NodeReady"}, falseIsBad | ofKubelet},
	{memoryPressure, MemoryPressure, list{"KubeletHasInsufficientMemory", "NodeHasInsufficientMemory"}, list{"KubeletHasSufficientMemory", "NodeHasSufficientMemory"}, pressure},
	{diskPressure, DiskFull, list{"KubeletHasDiskPressure", "NodeHasDiskPressure"}, list{"KubeletHasNoDiskPressure", "NodeHasNoDiskPressure"}, pressure},
	{pidPressure, PIDExhausted, list{"KubeletHasInsufficientPID", "NodeHasInsufficientPID"}, list{"KubeletHasSufficientPID", "NodeHasSufficientPID"}, pressure},
	// Retired, and left Unknown for ever on some healthy nodes.
	{"OutOfDisk", DiskFull, list{"KubeletOutOfDisk", "NodeOutOfDisk"}, list{"KubeletHasSufficientDisk", "NodeHasSufficientDisk"}, offHost},
	{networkUnavailable, NetworkUnavailable, list{"NoRouteCreated", "CalicoIsDown", "NodeInitialization"}, list{"RouteCreated", "CalicoIsUp", "CiliumIsUp", "FlannelIsUp", "WeaveIsUp"}, offHost},

	// node-problem-detector.
	{"KernelDeadlock", KernelDeadlock, list{"DockerHung", "AUFSUmountHung"}, list{"KernelHasNoDeadlock"}, latches},
	{"ReadonlyFilesystem", FilesystemReadOnly, list{"FilesystemIsReadOnly"}, list{"FilesystemIsNotReadOnly"}, latches},
	{"XfsShutdown", FilesystemReadOnly, list{"XfsHasShutdown"}, list{"XfsHasNotShutDown"}, latches},
	{"CperHardwareErrorFatal", HardwareFault, nil, list{"CperHardwareHasNoFatalError"}, latches},
	{"DiskBadBlock", HardwareFault, nil, nil, latches},
	{"CorruptDockerOverlay2", Unknown, nil, list{"NoCorruptDockerOverlay2"}, latches},
	{"FrequentUnregisterNetDevice", KernelDeadlock, nil, list{"NoFrequentUnregisterNetDevice"}, 0},
	{"FrequentKubeletRestart", KubeletUnhealthy, nil, list{"NoFrequentKubeletRestart"}, 0},
	{"FrequentDockerRestart", RuntimeRestarting, nil, list{"NoFrequentDockerRestart"}, 0},
	{"FrequentContainerdRestart", RuntimeRestarting, nil, list{"NoFrequentContainerdRestart"}, 0},
	{"FrequentCrioRestart", RuntimeRestarting, nil, list{"NoFrequentCrioRestart"}, 0},
	{"KubeletUnhealthy", KubeletUnhealthy, nil, list{"KubeletIsHealthy"}, 0},
	{"ContainerRuntimeUnhealthy", RuntimeDown, list{"ContainerdUnhealthy", "DockerUnhealthy"}, list{"ContainerRuntimeIsHealthy"}, 0},
	{"NTPProblem", ClockUnsynced, list{"NTPIsDown"}, list{"NTPIsUp"}, 0},

	// Alibaba ACK, and Huawei CCE's name for one of its checks.
	{"FDPressure", FDExhausted, list{"NodeHasFDPressure"}, list{"NodeHasNoFDPressure"}, 0},
	{"FDProblem", FDExhausted, nil, nil, 0},
	{"RuntimeOffline", RuntimeDown, nil, list{"RuntimeDaemonNotOffline"}, 0},
	{"DockerOffline", RuntimeDown, nil, list{"DockerDaemonNotOffline"}, 0},
	{"SystemdOffline", Unknown, nil, nil, 0},
	{"InodesPressure", InodesExhausted, list{"NodeHasInodesPressure"}, list{"NodeHasNoInodesPressure"}, 0},
	{"NodePIDPressure", PIDExhausted, list{"NodeHasPIDPressure"}, list{"NodeHasNoPIDPressure"}, 0},
	{"InstanceExpired", ScheduledMaintenance, nil, list{"InstanceNotToBeTerminated"}, 0},
	{"NvidiaXID*Error", GPUFault, nil, nil, latches},
	{"NvidiaDeviceLost", GPUFault, nil, nil, 0},
	{"NvidiaRemappingRows*", GPUFault, nil, nil, 0},
	{"NvidiaPendingRetiredPages", GPUFault, nil, nil, 0},
	{"NvidiaInfoRomCorrupted", GPUFault, nil, nil, 0},
	{"NvidiaPowerCableErr", GPUFault, nil, nil, 0},
	{"NodeGPU*", GPUFault, nil, nil, 0},
	{"NodeNvidiaSmiError", GPUFault, nil, nil, 0},
	{"SufficientIP", "", nil, nil, falseIsBad | offHost},

	// AKS.
	{"KubeletProblem", KubeletUnhealthy, list{"KubeletIsDown"}, list{"KubeletIsUp"}, 0},
	{"ContainerRuntimeProblem", RuntimeDown, list{"ContainerRuntimeIsDown"}, list{"ContainerRuntimeIsUp"}, 0},
	{"VMEventScheduled", ScheduledMaintenance, nil, list{"NoVMEventScheduled"}, 0},
	{"FreezeScheduled", ScheduledMaintenance, nil, nil, 0},
	{"RebootScheduled", ScheduledMaintenance, nil, nil, 0},
	{"RedeployScheduled", ScheduledMaintenance, nil, nil, 0},
	{"TerminateScheduled", ScheduledMaintenance, nil, nil, 0},
	{"PreemptScheduled", ScheduledMaintenance, nil, nil, 0},
	{"FilesystemCorruptionProblem", FilesystemReadOnly, list{"FilesystemCorruptionDetected"}, list{"FilesystemIsOK"}, 0},
	{"GPUMissing", GPUFault, nil, nil, 0},
	{"XIDError*", GPUFault, nil, nil, 0},
	{"NVLinkStatusInactive", GPUFault, nil, nil, 0},
	{"GPUClockThrottling", GPUFault, nil, nil, 0},
	{"UnhealthyNvidia*", GPUFault, nil, nil, 0},
	{"IBLinkFlapping", HardwareFault, nil, nil, 0},

	// GKE.
	{"ReadOnlyLocalSSDFileSystem", FilesystemReadOnly, nil, nil, latches},
	{"ReadOnlyRootFileSystem", FilesystemReadOnly, nil, list{"ReadOnlyRootFileSystemNotDetected"}, latches},
	{"XidCriticalError", GPUFault, nil, nil, latches},
	{"SysctlChanged", "", nil, nil, 0},
	{"Deprecated*Configuration", "", nil, nil, 0},
	{"Deprecated*Image", "", nil, nil, 0},

	// The EKS node monitoring agent.
	{"KernelReady", Unknown, nil, list{"KernelIsReady"}, eksAgent},
	{"ContainerRuntimeReady", RuntimeDown, nil, list{"ContainerRuntimeIsReady"}, eksAgent},
	{"NetworkingReady", NetworkUnavailable, nil, list{"NetworkingIsReady"}, eksAgent},
	{"StorageReady", Unknown, nil, list{"DiskIsReady"}, eksAgent},
	{"AcceleratedHardwareReady", GPUFault, nil, list{"NvidiaGPUIsReady", "NeuronAcceleratedHardwareIsReady"}, eksAgent},

	// NVSentinel, and Gardener's network checks.
	{"Gpu*Watch", GPUFault, nil, nil, 0},
	{"SysLogs*XIDError", GPUFault, nil, nil, latches},
	{"SysLogsGPUFallenOff", GPUFault, nil, nil, latches},
	{"*NetworkProblem", NetworkUnavailable, nil, list{"NoNetworkProblems"}, offHost},
}

// silenceReasons are the node controller's words for a kubelet that does not report.
var silenceReasons = list{"NodeStatusUnknown", "NodeStatusNeverUpdated"}

// readyPart is a part of a Ready=False message. One message can hold several.
type readyPart struct {
	texts list // in lower case
	cause Cause
	// atStart marks what every kubelet says in its first seconds. The first such
	// part counts, and only where the message holds no other.
	atStart bool
}

var readyParts = []readyPart{
	{list{"container runtime is down", "container runtime not ready", "container runtime is not up"}, RuntimeDown, false},
	{list{"pleg was last seen active"}, PLEGUnhealthy, false},
	{list{"networkpluginnotready", "runtime network not ready", "network plugin is not ready", "cni plugin not initialized", "cni config uninitialized", "network not configured correctly", "network state unknown"}, NetworkPluginNotReady, false},
	{list{"failed to initialize csinode"}, CSINotReady, false},
	{list{"node is shutting down"}, ScheduledMaintenance, false},
	{list{"failed to start containermanager"}, KubeletUnhealthy, false},
	{list{"status check may not have completed yet"}, RuntimeDown, true},
	{list{"pleg is not healthy", "pleg has yet to be successful"}, PLEGUnhealthy, true},
	{list{"csinode is not yet initialized", "csinodeinfo is not yet initialized"}, CSINotReady, true},
	{list{"missing node capacity"}, notReady, true},
}

// taintSignal is a taint. One that mirrors a condition counts only where that condition is not to be seen.
type taintSignal struct {
	key     string
	cause   Cause
	mirrors string
}

var taintSignals = []taintSignal{
	{corev1.TaintNodeNotReady, notReady, ready},
	{corev1.TaintNodeUnreachable, KubeletUnreachable, ready},
	{corev1.TaintNodeMemoryPressure, MemoryPressure, memoryPressure},
	{corev1.TaintNodeDiskPressure, DiskFull, diskPressure},
	{corev1.TaintNodePIDPressure, PIDExhausted, pidPressure},
	{corev1.TaintNodeNetworkUnavailable, NetworkUnavailable, networkUnavailable},
	{"node.cloudprovider.kubernetes.io/shutdown", ScheduledMaintenance, ""},
	{"cloud.google.com/impending-node-termination", ScheduledMaintenance, ""},
	{"aws-node-termination-handler/spot-itn", ScheduledMaintenance, ""},
	{"aws-node-termination-handler/scheduled-maintenance", ScheduledMaintenance, ""},
	// ACK is repairing a fault, and the taint does not say which.
	{"alibabacloud.com/node-needrepair", notReady, ready},
}

// failedChecks are, in lower case, what a check says when it could not run. It then raises its alarming reason.
var failedChecks = list{
	"timeout when running plugin", "error in running plugin", "error in starting plugin", "error in waiting for plugin",
	"systemd is not supported", "could not find 'systemctl'", "executable file not found", "command not found",
	"imds query failed", "dcgmerror",
}
