package diagnosis

import (
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

const noCause Cause = ""

func wantOnly(t *testing.T, signal string, findings []Finding, cause Cause) {
	t.Helper()
	var want []Cause
	if cause != noCause {
		want = []Cause{cause}
	}
	if got := causesOf(findings); !slices.Equal(got, want) {
		t.Errorf("%s: causes = %v, want %v", signal, got, want)
	}
}

func wantAllTested[Row any](t *testing.T, table []Row, tested map[*Row]bool) {
	t.Helper()
	for i := range table {
		if !tested[&table[i]] {
			t.Errorf("add a sample for the row %+v", table[i])
		}
	}
}

// conditionSamples are in their bad status, which is False where a reason follows the type.
var conditionSamples = map[Cause]string{
	HardwareFault:         "CperHardwareErrorFatal DiskBadBlock IBLinkFlapping StorageReady/InstanceStoreIOError",
	FilesystemReadOnly:    "ReadonlyFilesystem XfsShutdown FilesystemCorruptionProblem ReadOnlyRootFileSystem ReadOnlyLocalSSDFileSystem",
	KernelDeadlock:        "KernelDeadlock KernelDeadLock FrequentUnregisterNetDevice",
	RuntimeRestarting:     "FrequentDockerRestart FrequentContainerdRestart FrequentCrioRestart",
	RuntimeDown:           "ContainerRuntimeUnhealthy RuntimeOffline DockerOffline ContainerRuntimeProblem ContainerRuntimeReady/PodStuckTerminating",
	ScheduledMaintenance:  "InstanceExpired VMEventScheduled FreezeScheduled RebootScheduled RedeployScheduled TerminateScheduled PreemptScheduled",
	KubeletUnhealthy:      "FrequentKubeletRestart KubeletUnhealthy KubeletProblem",
	NetworkPluginNotReady: "NetworkingReady/IPAMDNotRunning",
	NetworkUnavailable:    "NetworkUnavailable HostNetworkProblem NetworkingReady/InterfaceNotUp",
	InodesExhausted:       "InodesPressure",
	DiskFull:              "DiskPressure OutOfDisk",
	MemoryPressure:        "MemoryPressure",
	PIDExhausted:          "PIDPressure NodePIDPressure KernelReady/ForkFailedOutOfPIDs",
	FDExhausted:           "FDPressure FDProblem",
	GPUFault: `NvidiaXID62Error NvidiaDeviceLost NvidiaRemappingRowsFailed NvidiaPendingRetiredPages NvidiaInfoRomCorrupted NvidiaPowerCableErr
		NodeGPULostCard NodeNvidiaSmiError GPUMissing XIDError XIDErrors NVLinkStatusInactive GPUClockThrottling UnhealthyNvidiaDevicePlugin
		XidCriticalError GpuPcieWatch SysLogsXIDError SysLogsGPUFallenOff AcceleratedHardwareReady/NeuronDMAError`,
	ClockUnsynced: "NTPProblem",
	Unknown:       "Ready/KubeletNotReady CorruptDockerOverlay2 SystemdOffline KernelReady/SomethingNew",
	noCause:       "SysctlChanged DeprecatedFieldInConfiguration DeprecatedOldImage SufficientIP/Few AcceleratedHardwareReady/DCGMError",
}

func TestEveryCondition(t *testing.T) {
	tested := map[*conditionSignal]bool{}
	for cause, samples := range conditionSamples {
		for sample := range strings.FieldsSeq(samples) {
			kind, reason, inverted := strings.Cut(sample, "/")
			bad, good := isTrue(corev1.NodeConditionType(kind), 0), isFalse(corev1.NodeConditionType(kind), 0)
			if inverted {
				bad, good = good, bad
			}
			bad.Reason, good.Reason = reason, reason
			wantOnly(t, sample, Diagnose(nodeWith(bad), nil, now), cause)
			wantOnly(t, sample+" when good", Diagnose(nodeWith(good), nil, now), noCause)
			if isBad, known := IsBad(bad); !isBad || !known {
				t.Errorf("%s: bad and known = %v %v", sample, isBad, known)
			}
			tested[conditionsByName.first(kind)] = true
		}
	}
	wantAllTested(t, conditionSignals, tested)
}

func TestEveryReadyMessage(t *testing.T) {
	samples := map[string]Cause{
		"container runtime is down": RuntimeDown,
		stalled:                     PLEGUnhealthy,
		noNetwork:                   NetworkPluginNotReady,
		"Failed to initialize CSINodeInfo: refused": CSINotReady,
		"node is shutting down":                     ScheduledMaintenance,
		"Failed to start ContainerManager":          KubeletUnhealthy,
		unchecked:                                   RuntimeDown,
		"pleg has yet to be successful":             PLEGUnhealthy,
		"CSINode is not yet initialized":            CSINotReady,
		"missing node capacity for resources: pods": Unknown,
	}
	for message, cause := range samples {
		wantOnly(t, message, Diagnose(nodeWith(notReadyWith(message)), nil, now), cause)
		wantOnly(t, message+" as a line", Diagnose(nodeWith(), events{{Message: message}}, now), cause)
	}
	if len(samples) != len(readyParts) {
		t.Error("add a sample for each row of readyParts")
	}
}

func TestEveryTaint(t *testing.T) {
	samples := map[string]Cause{
		"node.kubernetes.io/not-ready":                       Unknown,
		"node.kubernetes.io/unreachable":                     KubeletUnreachable,
		"node.kubernetes.io/memory-pressure":                 MemoryPressure,
		"node.kubernetes.io/disk-pressure":                   DiskFull,
		"node.kubernetes.io/pid-pressure":                    PIDExhausted,
		"node.kubernetes.io/network-unavailable":             NetworkUnavailable,
		"node.cloudprovider.kubernetes.io/shutdown":          ScheduledMaintenance,
		"cloud.google.com/impending-node-termination":        ScheduledMaintenance,
		"aws-node-termination-handler/spot-itn":              ScheduledMaintenance,
		"aws-node-termination-handler/scheduled-maintenance": ScheduledMaintenance,
		"alibabacloud.com/node-needrepair":                   Unknown,
	}
	for key, cause := range samples {
		wantOnly(t, key, Diagnose(tainted(nodeWith(), key), nil, now), cause)
	}
	if len(samples) != len(taintSignals) {
		t.Error("add a sample for each row of taintSignals")
	}
}

// eventSamples are "reason|message", and stand for an event that came five times in a minute.
var eventSamples = map[Cause]list{
	HardwareFault:      {"ContainerGCFailed|open /var/log/pods: input/output error", "Ext4Error", "Ext4Warning", "BlockDeviceIOError", "|[Hardware Error]: fatal"},
	FilesystemReadOnly: {"ContainerGCFailed|remove x: read-only file system", "|EXT4-fs: Remounting filesystem read-only"},
	KernelDeadlock:     {"TaskHung", "SoftLockup", "|task a:1 blocked for more than 120 seconds"},
	RuntimeRestarting:  {"ContainerdStart", "ContainerdRepeatedRestart"},
	RuntimeDown: {
		"ContainerGCFailed|Cannot connect to the Docker daemon", "ImageGCFailed|failed to get image stats: " + timedOut,
		"ContainerGCFailed|read: connection reset by peer", "DockerSocketCannotConnect", "ContainerRuntimeFailed", "ContainerRuntimeIsDown",
	},
	MessageTooLarge:       {"ContainerGCFailed|" + tooLarge, "ContainerGCFailed|code = ResourceExhausted desc = gr", "ContainerGCFailed|code = ResourceExha", "|" + tooLarge},
	PLEGUnhealthy:         {"PLEGUnhealthy", "|GenericPLEG: Unable to retrieve pods: no reply"},
	ScheduledMaintenance:  {"SpotInterrupted", "SpotRebalanceRecommendation", "PreemptScheduled", "FreezeScheduled", "Shutdown|detected shutdown event"},
	KubeletUnreachable:    {"|Kubelet stopped posting node status.", "NodeStatusUnknown"},
	KubeletUnhealthy:      {"KubeletStart", "KubeletSetupFailed", "KubeletFailed", "KubeletRepeatedRestart", "KubeletUnhealthy"},
	NetworkPluginNotReady: {"IPAMDNotReady"},
	NetworkUnavailable:    {"FailedToCreateRoute", "CIDRNotAvailable", "InterfaceNotRunning", "|Could not create route r1"},
	InodesExhausted:       {"EvictionThresholdMet|Attempting to reclaim nodefsInodes"},
	DiskFull: {
		"ImageGCFailed|" + cannotFree, "ImageGCFailed|wanted to free 9 bytes", "ImageGCFailed|failed to garbage colle", "FreeDiskSpaceFailed|reworded",
		"EvictionThresholdMet|Attempting to reclaim nodefs", "|kubelet has disk pressure", "NodeHasDiskPressure", "|DiskPressure=True",
	},
	MemoryPressure: {
		"ContainerGCFailed|cannot allocate memory", "EvictionThresholdMet|Attempting to reclaim memory", "|kubelet has insufficient memory available",
		"SystemOOM", "OOMKilling|Killed process 1", "|Out of memory: Killed process 1",
	},
	PIDExhausted: {
		"EvictionThresholdMet|Attempting to reclaim pids", "|kubelet has insufficient PID available", "ApproachingKernelPidMax", "ExcessiveZombieProcesses",
		"ContainerGCFailed|fork/exec runc: resource temporarily unavailable", "|sh: fork: retry: later",
	},
	FDExhausted:   {"ContainerGCFailed|open /var/log/pods: too many open files", "ApproachingMaxOpenFiles", "|VFS: file-max limit 9 reached", "|inotify_init: too many open files"},
	ConntrackFull: {"ConntrackFull", "ConntrackExceeded", "|nf_conntrack: table full, dropping packet"},
	GPUFault:      {"NodeHasNvidiaXidError", "NvidiaXID48Error", "NvidiaXID13Warning", "GpuMemWatchIsNotHealthy", "|NVRM: Xid (PCI:0): 48"},
	ClockUnsynced: {"|KernelReady, ClockUnsynchronized", "NTPIsDown", "|NTP service is not running"},
	Unknown:       {"ContainerGCFailed|something new", "EvictionThresholdMet|something new", "CorruptDockerImage", "EgressBlocked", "IPAMDNoIPs", "NodeNotReady"},
	noCause: {
		"ImageGCFailed|unable to find data in memory cache", "|kubelet is posting ready status", "Rebooted|Node a has been rebooted, boot id: 1", "Rebooted",
		"Starting|Starting kubelet.", "InvalidDiskCapacity|invalid capacity 0 on image filesystem", "OOMKilling|Memory cgroup out of memory: Killed process 1",
		"Starting|Starting kube-proxy.", "NodeAllocatableEnforced", "MissingClusterDNS", "NodeRepairSucceed", "CoreDNSUnreachable|Timeout when running plugin",
	},
}

func TestEveryEvent(t *testing.T) {
	tested := map[*eventSignal]bool{}
	for cause, samples := range eventSamples {
		for _, sample := range samples {
			reason, message, _ := strings.Cut(sample, "|")
			e := times(5, minute, event(reason, message, 0))
			wantOnly(t, sample, Diagnose(nodeWith(), events{e}, now), cause)
			if !KnowsReason(reason) && !CarriesSignal(message) {
				t.Errorf("%s is not known", sample)
			}
			tested[readEvent(&e).signal] = true
		}
	}
	wantAllTested(t, eventSignals, tested)
}

func TestEachCauseStandsBeforeItsSymptoms(t *testing.T) {
	for i, k := range causes {
		for _, symptom := range k.symptoms {
			if slices.Index(Causes(), symptom) <= i || knowledgeOf(symptom).asSymptom == "" {
				t.Errorf("%s must follow %s, and have an asSymptom", symptom, k.cause)
			}
		}
	}
}
