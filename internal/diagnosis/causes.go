package diagnosis

import "slices"

// Cause names what is wrong with a node. Rules refer to causes by these ids.
type Cause string

// The causes.
const (
	MessageTooLarge       Cause = "runtime-message-too-large"
	PLEGUnhealthy         Cause = "pleg-unhealthy"
	RuntimeDown           Cause = "runtime-down"
	RuntimeRestarting     Cause = "runtime-restarting"
	KubeletUnreachable    Cause = "kubelet-unreachable"
	KubeletUnhealthy      Cause = "kubelet-unhealthy"
	NetworkPluginNotReady Cause = "network-plugin-not-ready"
	NetworkUnavailable    Cause = "network-unavailable"
	DiskFull              Cause = "disk-full"
	InodesExhausted       Cause = "inodes-exhausted"
	MemoryPressure        Cause = "memory-pressure"
	PIDExhausted          Cause = "pid-exhausted"
	FDExhausted           Cause = "fd-exhausted"
	ConntrackFull         Cause = "conntrack-full"
	ClockUnsynced         Cause = "clock-unsynced"
	KernelDeadlock        Cause = "kernel-deadlock"
	FilesystemReadOnly    Cause = "filesystem-readonly"
	GPUFault              Cause = "gpu-fault"
	HardwareFault         Cause = "hardware-fault"
	ScheduledMaintenance  Cause = "scheduled-maintenance"
	CSINotReady           Cause = "csi-not-ready"
	Unknown               Cause = "unknown"
)

// knowledge is what is known about a cause, whichever signal showed it.
type knowledge struct {
	cause   Cause
	title   string
	summary string
	healers []string
	advice  string
	// explains holds the causes that are only symptoms of this one, each with the sentence that says so.
	explains map[Cause]string
}

// causes is ordered: a cause stands before its symptoms, and the graver before the milder.
var causes = []knowledge{
	{
		cause: KubeletUnreachable, title: "kubelet is silent",
		summary: "Kubelet has stopped reporting. It is down, or the machine is hung or cut off.",
		healers: []string{"restart-kubelet"},
		advice:  "Check in the ECS console that the instance runs and can reach the API server.",
	},
	{
		cause: HardwareFault, title: "hardware fault",
		summary: "The machine reports a hardware error.",
		advice:  "Drain the node and replace it. No repair on the node helps.",
	},
	{
		cause: FilesystemReadOnly, title: "filesystem is read-only",
		summary: "The kernel has made a filesystem read-only, usually after disk errors.",
		advice:  "Find the device in the kernel log. If it is the node's own disk, drain the node and check or replace the disk.",
	},
	{
		cause: KernelDeadlock, title: "kernel deadlock",
		summary: "Tasks are stuck inside the kernel, and no restart of a service frees them.",
		advice:  "Drain and reboot the node.",
	},
	{
		cause: RuntimeDown, title: "container runtime is down",
		summary:  "The container runtime is stopped or hung, so no pod can start or stop.",
		healers:  []string{"restart-runtime"},
		advice:   "Read the runtime's log on the node (journalctl -u containerd).",
		explains: map[Cause]string{PLEGUnhealthy: "The stalled PLEG is the symptom, not the cause."},
	},
	{
		cause: MessageTooLarge, title: "too many dead containers",
		summary: "Dead containers have pushed the runtime's list reply over 16 MiB, so kubelet can neither list them nor clean them up.",
		healers: []string{"prune-containers"},
		advice: "Remove dead containers by id: list them with ctr -n k8s.io containers ls -q, then use crictl rm. " +
			"Restarts do not cure this, and after a reboot no pod starts.",
		explains: map[Cause]string{PLEGUnhealthy: "The stalled PLEG is the symptom, and no restart or reboot cures it."},
	},
	{
		cause: PLEGUnhealthy, title: "PLEG is stalled",
		summary: "Kubelet's PLEG has stalled: the container runtime is not answering its list calls, so pods cannot start or stop.",
		healers: []string{"restart-runtime", "restart-kubelet"},
		advice:  "Run crictl ps -a on the node. If it hangs, drain and reboot the node. If it says ResourceExhausted, remove dead containers and do not reboot.",
	},
	{
		cause: RuntimeRestarting, title: "container runtime keeps restarting",
		summary: "The container runtime has restarted again and again.",
		advice:  "Read the runtime's log on the node to see why it exits. One more restart will not help.",
	},
	{
		cause: KubeletUnhealthy, title: "kubelet is unhealthy",
		summary: "Kubelet fails its health check or keeps restarting.",
		healers: []string{"restart-kubelet"},
		advice:  "Read kubelet's log on the node (journalctl -u kubelet).",
	},
	{
		cause: NetworkPluginNotReady, title: "network plugin is not ready",
		summary: "The node's network plugin (CNI) is not ready, so new pods get no network.",
		advice:  "Look at the network plugin's pod on this node.",
	},
	{
		cause: NetworkUnavailable, title: "pod network is unavailable",
		summary: "The cloud or the network plugin has not set up this node's routes.",
		advice:  "Check the VPC route table and its quota, and the network plugin's pod. A reboot does not help.",
	},
	{
		cause: CSINotReady, title: "CSI is not ready",
		summary: "Kubelet has not been able to register the node's CSINode object.",
		advice:  "Check that kubelet may write CSINode objects, and that its version suits the API server's.",
	},
	{
		cause: InodesExhausted, title: "out of inodes",
		summary: "A filesystem is running out of inodes, so files cannot be created.",
		advice:  "Find what holds so many small files (df -i, du --inodes).",
	},
	{
		cause: DiskFull, title: "disk is full",
		summary: "The node is short of disk space, so kubelet evicts pods.",
		advice:  "Find what fills the disk (images, logs, emptyDirs), or enlarge it.",
	},
	{
		cause: MemoryPressure, title: "short of memory",
		summary: "The node is short of memory, so kubelet evicts pods.",
		advice:  "Find the pods that use more than they request, and give them limits.",
	},
	{
		cause: PIDExhausted, title: "out of process ids",
		summary: "The node is running out of process ids.",
		advice:  "Find the pod that leaks processes or threads, and set kubelet's podPidsLimit.",
	},
	{
		cause: FDExhausted, title: "out of file descriptors",
		summary: "The node is running out of file descriptors.",
		advice:  "Find the process that leaks them, and restart its pod.",
	},
	{
		cause: ConntrackFull, title: "conntrack table is full",
		summary: "The connection tracking table is nearly full, so new connections may be dropped.",
		advice:  "Find the pod that opens so many connections, or raise nf_conntrack_max.",
	},
	{
		cause: GPUFault, title: "GPU fault",
		summary: "A GPU reports an error.",
		advice:  "Drain the node, then reset or replace the GPU.",
	},
	{
		cause: ClockUnsynced, title: "clock is not being synced",
		summary: "The node's time daemon is down or out of sync, so its clock drifts.",
		healers: []string{"restart-ntpd"},
		advice:  "Check that the node can reach its time servers (chronyc sources).",
	},
	{
		cause: ScheduledMaintenance, title: "shutdown is scheduled",
		summary: "The machine is shutting down, or the cloud plans to stop it.",
		advice:  "Drain the node before then.",
	},
	{
		cause: Unknown, title: "unknown fault",
		summary: "The node reports a fault whose cause the evidence does not show.",
		advice:  "Start with kubectl describe node, then read kubelet's log.",
	},
}

// Causes lists every cause that a rule may name.
func Causes() []Cause {
	ids := make([]Cause, len(causes))
	for i, k := range causes {
		ids[i] = k.cause
	}
	return ids
}

// Describe returns a finding of the cause with no evidence. An id that is no cause is described as Unknown.
func Describe(cause Cause) Finding {
	i := slices.IndexFunc(causes, func(k knowledge) bool { return k.cause == cause })
	if i < 0 {
		return Describe(Unknown)
	}
	k := causes[i]
	return Finding{Cause: cause, Title: k.title, Summary: k.summary, Advice: k.advice, Healers: slices.Clone(k.healers)}
}
