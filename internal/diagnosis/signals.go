package diagnosis

import (
	"regexp"

	corev1 "k8s.io/api/core/v1"
)

// readyMessages maps parts of a Ready=False message to causes. One message can hold several.
var readyMessages = []struct {
	part  string
	cause Cause
}{
	{"container runtime is down", RuntimeDown},
	{"PLEG is not healthy", PLEGUnhealthy},
	{"NetworkPluginNotReady", NetworkPluginNotReady},
	{"CSINode", CSINotReady},
	{"node is shutting down", ScheduledMaintenance},
}

// badWhenTrue maps conditions of kubelet, node-problem-detector and ACK to
// causes. Only the status counts: healthy nodes show alarming reasons too.
var badWhenTrue = map[corev1.NodeConditionType]Cause{
	corev1.NodeMemoryPressure:     MemoryPressure,
	corev1.NodeDiskPressure:       DiskFull,
	corev1.NodePIDPressure:        PIDExhausted,
	corev1.NodeNetworkUnavailable: NetworkUnavailable,

	"KernelDeadlock":              KernelDeadlock,
	"FrequentUnregisterNetDevice": KernelDeadlock,
	"ReadonlyFilesystem":          FilesystemReadOnly,
	"XfsShutdown":                 FilesystemReadOnly,
	"CperHardwareErrorFatal":      HardwareFault,
	"DiskBadBlock":                HardwareFault,
	"FrequentKubeletRestart":      KubeletUnhealthy,
	"KubeletUnhealthy":            KubeletUnhealthy,
	"FrequentDockerRestart":       RuntimeRestarting,
	"FrequentContainerdRestart":   RuntimeRestarting,
	"ContainerRuntimeUnhealthy":   RuntimeDown,
	"NTPProblem":                  ClockUnsynced,

	"RuntimeOffline":   RuntimeDown,
	"DockerOffline":    RuntimeDown,
	"FDPressure":       FDExhausted,
	"InodesPressure":   InodesExhausted,
	"NodePIDPressure":  PIDExhausted,
	"InstanceExpired":  ScheduledMaintenance,
	"NvidiaDeviceLost": GPUFault,
	"NvidiaXID79Error": GPUFault,
}

// eventSignals maps events to causes. The reason alone is not enough:
// ContainerGCFailed carries whatever error the runtime gave.
var eventSignals = []struct {
	reason  string
	message *regexp.Regexp
	cause   Cause
}{
	{"ContainerGCFailed", regexp.MustCompile(`ResourceExhausted.*larger than max`), MessageTooLarge},
	{"ConntrackFull", regexp.MustCompile(`Conntrack table usage`), ConntrackFull},
}
