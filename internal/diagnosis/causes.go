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

// notReady stands for a NotReady that names no reason, until a cause takes it or it is reported as Unknown.
const notReady Cause = "not-ready"

// The operations that diagnosis advises.
const (
	restartNTPD     = "restart-ntpd"
	restartKubelet  = "restart-kubelet"
	restartRuntime  = "restart-runtime"
	pruneContainers = "prune-containers"
	pruneImages     = "prune-images"
	vacuumLogs      = "vacuum-logs"
	reboot          = "reboot"
)

// knowledge is what is known about a cause, whichever signal showed it.
type knowledge struct {
	cause                  Cause
	title, summary, advice string
	healers, futile        list
	// symptoms are the causes that this one can bring about.
	symptoms []Cause
	// asSymptom begins the sentence that calls this cause a symptom. moral ends the one about a symptom of its own.
	asSymptom, moral string
	// ofHost marks a fault beneath Kubernetes, which a node can also live with.
	ofHost bool
	// stopsNode marks a fault that can make a node NotReady.
	stopsNode bool
}

// causes is ordered: a cause stands before its symptoms, and the graver before the milder.
var causes = []knowledge{
	{
		cause: HardwareFault, title: "hardware fault",
		summary:  "The machine reports a hardware error.",
		advice:   "Drain the node and replace it. No repair on the node helps.",
		symptoms: []Cause{FilesystemReadOnly, KernelDeadlock, RuntimeRestarting, RuntimeDown, PLEGUnhealthy, KubeletUnreachable, KubeletUnhealthy},
		ofHost:   true, stopsNode: true,
	},
	{
		cause: FilesystemReadOnly, title: "filesystem is read-only",
		summary:   "The kernel has made a filesystem read-only or found it damaged, usually after disk errors.",
		advice:    "Find the device in the kernel log. If it is the node's own disk, drain the node and check or replace the disk.",
		healers:   list{reboot},
		symptoms:  []Cause{KernelDeadlock, RuntimeRestarting, RuntimeDown, PLEGUnhealthy, KubeletUnreachable, KubeletUnhealthy},
		asSymptom: "The read-only filesystem",
		ofHost:    true, stopsNode: true,
	},
	{
		cause: KernelDeadlock, title: "kernel deadlock",
		summary:   "Tasks are stuck inside the kernel, and no restart of a service frees them.",
		advice:    "Drain and reboot the node. If it comes back, find the stuck task in the kernel log: a dead NFS or disk mount is the usual reason.",
		healers:   list{reboot},
		symptoms:  []Cause{RuntimeRestarting, RuntimeDown, PLEGUnhealthy, KubeletUnreachable, KubeletUnhealthy},
		asSymptom: "The hang in the kernel",
		ofHost:    true, stopsNode: true,
	},
	{
		cause: RuntimeRestarting, title: "container runtime keeps restarting",
		summary:   "The container runtime has restarted again and again.",
		advice:    "Read the runtime's log on the node to see why it exits. One more restart will not help.",
		symptoms:  []Cause{RuntimeDown, PLEGUnhealthy, KubeletUnhealthy},
		asSymptom: "The runtime's restart loop",
		stopsNode: true,
	},
	{
		cause: RuntimeDown, title: "container runtime is down",
		summary:   "The container runtime is stopped or hung, so no pod can start or stop.",
		advice:    "Read the runtime's log on the node (journalctl -u containerd).",
		healers:   list{restartRuntime, reboot},
		symptoms:  []Cause{PLEGUnhealthy, KubeletUnreachable, KubeletUnhealthy, NetworkPluginNotReady, CSINotReady},
		asSymptom: "The failing runtime",
		stopsNode: true,
	},
	{
		cause: MessageTooLarge, title: "too many dead containers",
		summary: "Dead containers have pushed the runtime's list reply over " + usualLimit + ", so kubelet can neither list them nor clean them up.",
		advice: "Remove dead containers by id: list them with ctr -n k8s.io containers ls -q, then use crictl rm. " +
			"Restarts do not cure this, and after a reboot no pod starts.",
		healers:   list{pruneContainers},
		futile:    list{restartKubelet, restartRuntime, reboot},
		symptoms:  []Cause{PLEGUnhealthy, KubeletUnhealthy},
		moral:     "and no restart or reboot cures it",
		stopsNode: true,
	},
	{
		cause: PLEGUnhealthy, title: "PLEG is stalled",
		summary:   "Kubelet's PLEG has stalled: the container runtime is not answering its list calls, so pods cannot start or stop.",
		advice:    "Run crictl ps -a on the node. If it hangs, drain and reboot the node. If it says ResourceExhausted, remove dead containers and do not reboot.",
		healers:   list{restartRuntime, restartKubelet, reboot},
		symptoms:  []Cause{KubeletUnhealthy},
		asSymptom: "The stalled PLEG",
		stopsNode: true,
	},
	{
		cause: ScheduledMaintenance, title: "shutdown is scheduled",
		summary:  "The machine is shutting down, or the cloud plans to stop it.",
		advice:   "Drain the node before then. No repair on the node helps.",
		symptoms: []Cause{KubeletUnreachable},
		ofHost:   true, stopsNode: true,
	},
	{
		cause: KubeletUnreachable, title: "kubelet is silent",
		summary:   "Kubelet has stopped reporting. It is down, or the machine is hung or cut off.",
		advice:    "Check in the cloud's console that the instance runs and can reach the API server.",
		healers:   list{restartKubelet, reboot},
		symptoms:  []Cause{KubeletUnhealthy},
		asSymptom: "Kubelet's silence",
		stopsNode: true,
	},
	{
		cause: KubeletUnhealthy, title: "kubelet is unhealthy",
		summary:   "Kubelet fails its health check or keeps restarting.",
		advice:    "Read kubelet's log on the node (journalctl -u kubelet).",
		healers:   list{restartKubelet, reboot},
		asSymptom: "The unhealthy kubelet",
		stopsNode: true,
	},
	{
		cause: NetworkPluginNotReady, title: "network plugin is not ready",
		summary:   "The node's network plugin (CNI) is not ready, so new pods get no network.",
		advice:    "Look at the network plugin's pod on this node, and at its file in /etc/cni/net.d. If there is no such pod, install the plugin.",
		asSymptom: "The unready network plugin",
		stopsNode: true,
	},
	{
		cause: NetworkUnavailable, title: "pod network is unavailable",
		summary: "The cloud or the network plugin has not set up this node's routes.",
		advice:  "Check the VPC route table and its quota, and the network plugin's pod. A reboot does not help.",
	},
	{
		cause: CSINotReady, title: "CSI is not ready",
		summary:   "Kubelet has not been able to register the node's CSINode object.",
		advice:    "Check that kubelet may write CSINode objects, and that its version suits the API server's.",
		healers:   list{restartKubelet},
		asSymptom: "The unready CSI",
		stopsNode: true,
	},
	{
		cause: InodesExhausted, title: "out of inodes",
		summary:  "A filesystem is running out of inodes, so files cannot be created.",
		advice:   "Find what holds so many small files (df -i, du --inodes).",
		healers:  list{pruneContainers, pruneImages, vacuumLogs},
		symptoms: []Cause{DiskFull},
	},
	{
		cause: DiskFull, title: "disk is full",
		summary:   "The node is short of disk space, which gets pods evicted.",
		advice:    "Find what fills the disk (images, logs, emptyDirs), or enlarge it.",
		healers:   list{pruneImages, vacuumLogs, pruneContainers},
		asSymptom: "The disk pressure",
	},
	{
		cause: MemoryPressure, title: "short of memory",
		summary: "The node is short of memory, which gets pods evicted or killed.",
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
		healers: list{reboot},
	},
	{
		cause: ClockUnsynced, title: "clock is not being synced",
		summary: "The node's time daemon is down or out of sync, so its clock drifts.",
		advice:  "Check that the node can reach its time servers (chronyc sources).",
		healers: list{restartNTPD},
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
	k := knowledgeOf(cause)
	return Finding{Cause: k.cause, Title: k.title, Summary: k.summary, Advice: k.advice, Healers: slices.Clone(k.healers), Futile: slices.Clone(k.futile)}
}

func knowledgeOf(cause Cause) knowledge {
	if i := slices.IndexFunc(causes, func(k knowledge) bool { return k.cause == cause }); i >= 0 {
		return causes[i]
	}
	return knowledgeOf(Unknown)
}
