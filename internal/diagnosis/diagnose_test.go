package diagnosis

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

var now = time.Date(2026, 1, 5, 3, 0, 0, 0, time.UTC)

const (
	stalled  = "PLEG is not healthy: pleg was last seen active 4h2m9.5s ago; threshold is 3m0s"
	tooLarge = "rpc error: code = ResourceExhausted desc = grpc: trying to send message larger than max (17000111 vs. 16777216)"
)

func condition(kind corev1.NodeConditionType, status corev1.ConditionStatus, message string, age time.Duration) corev1.NodeCondition {
	return corev1.NodeCondition{Type: kind, Status: status, Message: message, LastTransitionTime: metav1.NewTime(now.Add(-age))}
}

func notReadyWith(message string) corev1.NodeCondition {
	return condition(corev1.NodeReady, corev1.ConditionFalse, message, time.Minute)
}

func readyFor(age time.Duration) corev1.NodeCondition {
	return condition(corev1.NodeReady, corev1.ConditionTrue, "", age)
}

func event(reason, message string, age time.Duration) corev1.Event {
	return corev1.Event{Type: corev1.EventTypeWarning, Reason: reason, Message: message, LastTimestamp: metav1.NewTime(now.Add(-age))}
}

func oversized(age time.Duration) corev1.Event { return event("ContainerGCFailed", tooLarge, age) }

func nodeWith(conditions ...corev1.NodeCondition) *corev1.Node {
	return &corev1.Node{Status: corev1.NodeStatus{Conditions: conditions}}
}

type events = []corev1.Event

func causesOf(findings []Finding) (found []Cause) {
	for _, f := range findings {
		found = append(found, f.Cause)
	}
	return found
}

func times(n int32, over time.Duration, e corev1.Event) corev1.Event {
	e.Count, e.FirstTimestamp = n, metav1.NewTime(e.LastTimestamp.Add(-over))
	return e
}

func from(component string, e corev1.Event) corev1.Event {
	e.Source.Component = component
	return e
}

func starts(ages ...time.Duration) (all events) {
	for _, age := range ages {
		all = append(all, event("Starting", "Starting kubelet.", age))
	}
	return all
}

func beating(c corev1.NodeCondition, age time.Duration) corev1.NodeCondition {
	c.LastHeartbeatTime = metav1.NewTime(now.Add(-age))
	return c
}

func isTrue(kind corev1.NodeConditionType, age time.Duration) corev1.NodeCondition {
	return condition(kind, corev1.ConditionTrue, "", age)
}

func isFalse(kind corev1.NodeConditionType, age time.Duration) corev1.NodeCondition {
	return condition(kind, corev1.ConditionFalse, "", age)
}

func tainted(node *corev1.Node, key string) *corev1.Node {
	node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: key})
	return node
}

func versionless(node *corev1.Node) *corev1.Node {
	node.Status.NodeInfo.ContainerRuntimeVersion = "containerd://Unknown"
	return node
}

const (
	minute, hour = time.Minute, time.Hour

	cannotFree = "Failed to garbage collect required amount of images."
	timedOut   = "rpc error: code = DeadlineExceeded"
	unchecked  = "container runtime status check may not have completed yet"
	noNetwork  = "container runtime network not ready: reason:NetworkPluginNotReady"
)

var (
	well   = readyFor(hour)
	silent = condition(corev1.NodeReady, corev1.ConditionUnknown, "", 5*minute)
)

func TestDiagnose(t *testing.T) {
	type want = []Cause
	for _, tc := range []struct {
		name   string
		node   *corev1.Node
		events events
		want   want
	}{
		{"healthy", nodeWith(well), nil, nil},
		{"an alarming message with a good status", nodeWith(condition("ReadonlyFilesystem", corev1.ConditionFalse, "Filesystem is read-only", 0)), nil, nil},
		{"a check that could not run", nodeWith(condition("NTPProblem", corev1.ConditionUnknown, "", 0)), nil, nil},
		{"a check that could not run and says True", nodeWith(condition("VMEventScheduled", corev1.ConditionTrue, "IMDS query failed", 0)), nil, nil},
		{"the event of such a check", nodeWith(), events{event("NTPIsDown", "Systemd is not supported", 0)}, nil},
		{"a retired condition left Unknown", nodeWith(condition("OutOfDisk", corev1.ConditionUnknown, "", hour)), nil, nil},
		{"a condition that is not known", nodeWith(well, isTrue("Homemade", 0)), nil, nil},
		{"NotReady for a reason that is not known", nodeWith(notReadyWith("something new")), nil, want{Unknown}},
		{"a taint that its condition has overtaken", tainted(nodeWith(well), corev1.TaintNodeNotReady), nil, nil},
		{"a pressure stands in for a missing Ready", nodeWith(condition(corev1.NodePIDPressure, corev1.ConditionUnknown, "", 0)), nil, want{KubeletUnreachable}},
		{"a lost type", nodeWith(corev1.NodeCondition{Status: corev1.ConditionFalse, Message: stalled}), nil, want{PLEGUnhealthy}},
		{"a lost status", nodeWith(corev1.NodeCondition{Type: "NTPProblem", Reason: "NTPIsDown"}), nil, want{ClockUnsynced}},
		{"a lost message, found on a line of its own", nodeWith(notReadyWith("")), events{{Message: stalled}}, want{PLEGUnhealthy}},
		{"such a line beside a Ready node", nodeWith(well), events{{Message: stalled}}, nil},

		{"what makes the node NotReady comes first", nodeWith(isTrue("NTPProblem", 0), isTrue("DiskBadBlock", 9*hour), notReadyWith(stalled)), nil, want{PLEGUnhealthy, HardwareFault, ClockUnsynced}},
		{"a dead runtime explains the stall and the network", nodeWith(notReadyWith("[container runtime is down, " + stalled + ", " + noNetwork + "]")), nil, want{RuntimeDown}},
		{"a hung kernel explains a dead runtime", nodeWith(isTrue("KernelDeadlock", 5*minute), notReadyWith("container runtime is down,"+stalled)), nil, want{KernelDeadlock}},
		{"hung tasks are not blamed for a stall", nodeWith(notReadyWith(stalled)), events{times(5, minute, event("TaskHung", "", 0))}, want{PLEGUnhealthy}},
		{"timeouts are part of a stall", nodeWith(notReadyWith(stalled)), events{times(9, 9*minute, event("ContainerGCFailed", timedOut, 0))}, want{PLEGUnhealthy}},
		{"an oversized reply fails the runtime's check", nodeWith(well, isTrue("RuntimeOffline", minute)), events{oversized(0)}, want{MessageTooLarge}},
		{"but does not excuse a runtime that is down", nodeWith(notReadyWith("container runtime is down")), events{oversized(0)}, want{RuntimeDown, MessageTooLarge}},
		{"inodes explain the disk pressure", nodeWith(well, isTrue(corev1.NodeDiskPressure, hour)), events{event("EvictionThresholdMet", "Attempting to reclaim inodes", 30*minute)}, want{InodesExhausted}},
		{"but not that of a later spell", nodeWith(well, isTrue(corev1.NodeDiskPressure, minute)), events{event("EvictionThresholdMet", "Attempting to reclaim inodes", 5*minute)}, want{DiskFull}},
		{"a silent kubelet freezes the rest", nodeWith(silent, beating(isTrue("RuntimeOffline", hour), 6*minute)), events{oversized(7 * minute)}, want{KubeletUnreachable, RuntimeDown}},
		{"a live detector explains the silence", nodeWith(silent, beating(isTrue("RuntimeOffline", hour), 0)), nil, want{RuntimeDown}},
		{"so does a shutdown", tainted(nodeWith(silent), "node.cloudprovider.kubernetes.io/shutdown"), nil, want{ScheduledMaintenance}},

		{"a kubelet in its first seconds", nodeWith(condition(corev1.NodeReady, corev1.ConditionFalse, unchecked+", pleg has yet to be successful", time.Second)), nil, want{Unknown}},
		{"the words of a start give way to others", nodeWith(notReadyWith(unchecked + ", " + noNetwork)), nil, want{NetworkPluginNotReady}},
		{"an installer's restarts", nodeWith(readyFor(minute)), starts(2*minute, 3*minute, 4*minute), nil},
		{"a restart loop, Ready in between", nodeWith(readyFor(0)), starts(minute, 2*minute, 3*minute, 4*minute, 5*minute), want{KubeletUnhealthy}},
		{"a restart loop is not the runtime's fault", nodeWith(notReadyWith(unchecked)), starts(0, minute, 2*minute), want{KubeletUnhealthy}},
		{"two starts explain a NotReady", nodeWith(), append(starts(minute, 0), event("NodeNotReady", "", 0)), want{KubeletUnhealthy}},
		{"starts spread over days", nodeWith(well), events{times(40, 90*hour, event("ContainerdStart", "", 0))}, nil},
		{"one kubelet repeating its warning", nodeWith(well), events{times(9, minute, event("InvalidDiskCapacity", "invalid capacity 0 on image filesystem", 0))}, nil},
		{"OOM kills replayed at start", nodeWith(well), append(starts(minute), times(9, 0, event("SystemOOM", "", minute))), nil},
		{"in a fragment they are all there is to go on", nodeWith(), append(starts(minute), event("SystemOOM", "", minute)), want{MemoryPressure}},
		{"a slow loop in a fragment", nodeWith(), events{times(100, 20*hour, event("DockerStart", "", 0))}, want{RuntimeRestarting}},
		{"a loop whose Starting rows were cut", nodeWith(), slices.Repeat(events{event("NodeAllocatableEnforced", "", 0)}, 3), want{KubeletUnhealthy}},
		{"a runtime with no version", versionless(nodeWith()), nil, want{RuntimeDown}},
		{"which explains a bare NotReady", versionless(nodeWith(notReadyWith(""))), nil, want{RuntimeDown}},
		{"but gives way to Ready's own words", versionless(nodeWith(notReadyWith(stalled))), nil, want{PLEGUnhealthy}},
		{"and to a Ready node", versionless(nodeWith(well)), nil, nil},
		{"a spot handler's taint explains silence", tainted(nodeWith(silent), "aws-node-termination-handler/spot-itn"), nil, want{ScheduledMaintenance}},
		{"a planned reboot is not routine", nodeWith(well, condition("VMEventScheduled", corev1.ConditionTrue, "Reboot Scheduled", 0)), nil, want{ScheduledMaintenance}},
		{"a lone weak event", nodeWith(well), events{event("TaskHung", "", 0)}, nil},
		{"a weak event that keeps coming", nodeWith(well), events{times(3, 5*minute, event("TaskHung", "", 0))}, want{KernelDeadlock}},

		{"the event alone", nodeWith(well), events{oversized(minute)}, want{MessageTooLarge}},
		{"the event alone, grown old", nodeWith(well), events{oversized(20 * minute)}, nil},
		{"an old event still explains a stall", nodeWith(notReadyWith(stalled)), events{oversized(20 * minute)}, want{MessageTooLarge}},
		{"an event from before the node was Ready", nodeWith(readyFor(time.Second)), events{oversized(minute)}, nil},
		{"a new stall after a recovery", nodeWith(notReadyWith(stalled)), events{oversized(9 * minute), event("NodeReady", "", 8*minute)}, want{PLEGUnhealthy}},
		{"an event from before a reboot", nodeWith(notReadyWith(stalled)), events{oversized(9 * minute), event("Rebooted", "", 5*minute)}, want{PLEGUnhealthy}},
		{"an event a second before the reboot is reported", nodeWith(notReadyWith(stalled)), events{oversized(47 * time.Second), event("Rebooted", "", 46*time.Second)}, want{MessageTooLarge}},
		{"a good condition outranks the event that implies it", nodeWith(well, isFalse(corev1.NodeMemoryPressure, hour)), events{event("EvictionThresholdMet", "Attempting to reclaim memory", 0)}, nil},
		{"a disk that has recovered", nodeWith(well, isFalse(corev1.NodeDiskPressure, minute)), events{event("ImageGCFailed", cannotFree, 2*minute)}, nil},
		{"a disk that fills before the pressure", nodeWith(well, isFalse(corev1.NodeDiskPressure, hour)), events{event("ImageGCFailed", cannotFree, 2*minute)}, want{DiskFull}},

		{"with no conditions, the newest event speaks however old", nodeWith(), events{oversized(5 * hour), event("ImageGCFailed", cannotFree, 2*hour)}, want{DiskFull}},
		{"the order of rows breaks a tie", nodeWith(), events{event("NodeHasNoDiskPressure", "", hour), event("NodeHasDiskPressure", "", hour)}, want{DiskFull}},
		{"and does so with no times", nodeWith(), events{{Reason: "NodeNotReady"}, {Reason: "NodeReady"}}, nil},
		{"the controller's NodeNotReady is silence", nodeWith(), events{from("node-controller", event("NodeNotReady", "", hour))}, want{KubeletUnreachable}},
		{"until kubelet starts", nodeWith(), append(events{from("node-controller", event("NodeNotReady", "", hour))}, starts(0)...), want{Unknown}},
		{"a change to True", nodeWith(), events{event("Any", "Node condition NTPProblem is now: True, reason: NTPIsDown", 0)}, want{ClockUnsynced}},
		{"a change to False under the bad reason", nodeWith(), events{event("NTPIsDown", "down", minute), event("NTPIsDown", "Node condition NTPProblem is now: False, reason: NTPIsDown", 0)}, nil},
		{"a change of a condition that is not known", nodeWith(), events{event("TaskHung", "Node condition Homemade is now: False, reason: TaskHung", 0)}, nil},
		{"such a change that reads like a fault", nodeWith(), events{event("Any", "Node condition GPUProblem is now: True, reason: Any", 0)}, want{GPUFault}},
		{"and its end", nodeWith(), events{event("Any", "Node condition FanProblem is now: True", minute), event("Any", "Node condition FanProblem is now: False", 0)}, nil},
		{"a whole node is not judged by such a guess", nodeWith(well), events{event("Any", "Node condition GPUProblem is now: True", 0)}, nil},
		{"a change in Karpenter's words", nodeWith(), events{event("DiskPressure", "Status condition transitioned, Type: DiskPressure, Status: False -> True, Reason: KubeletHasDiskPressure", 0)}, want{DiskFull}},
		{"the EKS agent's real reason", nodeWith(), events{event("KernelReady", "ApproachingMaxOpenFiles: 91%", 0)}, want{FDExhausted}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			if got := causesOf(Diagnose(tc.node, tc.events, now)); !slices.Equal(got, tc.want) {
				t.Errorf("causes = %v, want %v", got, tc.want)
			}
		})
	}
}

func TestOnlyWhoAsksIsToldOfRoutineAndGuesses(t *testing.T) {
	often := func(reason, message string) events { return events{times(5, 5*minute, event(reason, message, 0))} }
	for _, tc := range []struct {
		node   *corev1.Node
		events events
		want   Cause
	}{
		{tainted(nodeWith(well), "aws-node-termination-handler/spot-itn"), nil, ScheduledMaintenance},
		{tainted(nodeWith(well), "cloud.google.com/impending-node-termination"), nil, ScheduledMaintenance},
		{nodeWith(well), often("SpotInterrupted", ""), ScheduledMaintenance},
		{nodeWith(well), often("FreezeScheduled", ""), ScheduledMaintenance},
		{nodeWith(well, condition("VMEventScheduled", corev1.ConditionTrue, "Freeze Scheduled: soon", 0)), nil, ScheduledMaintenance},
		{nodeWith(well), often("NetworkingReady", "BandwidthInExceeded: 4 packets"), Unknown},
		{nodeWith(well), often("KernelReady", "ExcessiveZombieProcesses: 21"), PIDExhausted},
		{nodeWith(well), often("AcceleratedHardwareReady", "NvidiaXID13Warning: seen"), GPUFault},
		{nodeWith(well), often("OOMKilling", "Killed process 7 (web)"), MemoryPressure},
		{nodeWith(well), often("CperHardwareErrorCorrected", ""), HardwareFault},
		{nodeWith(well), often("CIDRNotAvailable", ""), NetworkUnavailable},
		{nodeWith(well, isTrue("FanProblem", 0)), nil, Unknown},
		{nodeWith(well, condition("Homemade", corev1.ConditionTrue, "NVRM: Xid (PCI:0): 48", 0)), nil, GPUFault},
		{nodeWith(well, isTrue("Homemade", 0), isFalse("FanProblem", 0)), nil, noCause},
		{nodeWith(well, condition("FanProblem", corev1.ConditionTrue, "Timeout when running plugin", 0)), nil, noCause},
		{tainted(tainted(nodeWith(well), corev1.TaintNodeUnschedulable), "ToBeDeletedByClusterAutoscaler"), nil, noCause},
	} {
		name := fmt.Sprint(tc.node.Spec.Taints, tc.node.Status.Conditions[1:], tc.events)
		wantOnly(t, "Diagnose "+name, Diagnose(tc.node, tc.events, now), noCause)
		wantOnly(t, "Explain "+name, Explain(tc.node, tc.events, now), tc.want)
	}
}

func TestGuessesByName(t *testing.T) {
	for name, want := range map[string]Cause{
		"NvidiaErrorReset": GPUFault, "DataDiskReadonly": FilesystemReadOnly, "InodeProblem": InodesExhausted, "StoragePressureData": DiskFull,
		"MemoryProblem": MemoryPressure, "ThreadPressure": PIDExhausted, "ConntrackProblem": ConntrackFull, "ChronyUnhealthy": ClockUnsynced,
		"CRIProblem": RuntimeDown, "RoleError": Unknown, "GPUDriverInstalled": noCause, "HungaryZone": noCause,
	} {
		wantOnly(t, name, Explain(nodeWith(well, isTrue(corev1.NodeConditionType(name), 0)), nil, now), want)
	}
}

func TestWordsAndHealersFitTheEvidence(t *testing.T) {
	for _, tc := range []struct {
		node            *corev1.Node
		events          events
		says            string
		healers, futile list
	}{
		{nodeWith(well), events{event("ContainerGCFailed", "message larger than max (4200000 vs. 4194304)", 0)}, "over 4 MiB", list{pruneContainers}, list{restartKubelet, restartRuntime, reboot}},
		{nodeWith(isTrue("NvidiaXID48Error", 0)), nil, "reports an error", list{reboot}, nil},
		{nodeWith(isTrue("NvidiaXID79Error", 0)), nil, "does not mend", nil, list{reboot}},
		{nodeWith(condition("XIDErrors", corev1.ConditionTrue, "NVRM: Xid (PCI:0000:00:07): 74, link", 0)), nil, "does not mend", nil, list{reboot}},
		{nodeWith(isTrue("GPUClockThrottling", 0)), nil, "heat", nil, list{reboot}},
		{nodeWith(isTrue("SystemdOffline", 0)), nil, "systemd", list{reboot}, nil},
		{nodeWith(notReadyWith("")), nil, "does not show why", nil, nil},
		{nodeWith(), events{event("KernelOops", "", 0)}, "thin", nil, nil},
		{nodeWith(silent, beating(isFalse("KernelDeadlock", hour), minute)), nil, "the machine is up", list{restartKubelet, reboot}, nil},
		{nodeWith(silent, beating(isFalse("KernelDeadlock", hour), 6*minute)), nil, "hung or cut off", list{restartKubelet, reboot}, nil},
	} {
		f := Diagnose(tc.node, tc.events, now)[0]
		if !strings.Contains(f.Summary, tc.says) || !slices.Equal(f.Healers, tc.healers) || !slices.Equal(f.Futile, tc.futile) {
			t.Errorf("want %q, healers %v and futile %v, got %+v", tc.says, tc.healers, tc.futile, f)
		}
	}
}

func TestNotReadyWithOnlyAnError(t *testing.T) {
	for message, cause := range map[string]Cause{
		"open /run/x: too many open files":      FDExhausted,
		"mkdir /var/x: no space left on device": DiskFull,
		"context deadline exceeded":             Unknown,
	} {
		wantOnly(t, message, Diagnose(nodeWith(notReadyWith(message)), nil, now), cause)
	}
}

func TestFindingNamesItsSignals(t *testing.T) {
	node := nodeWith(well, isTrue(corev1.NodeDiskPressure, hour), isTrue("InodesPressure", hour))
	f := Diagnose(node, events{event("ImageGCFailed", cannotFree, minute), event("EvictionThresholdMet", "Attempting to reclaim inodes", 2*minute)}, now)[0]
	if !slices.Equal(f.Conditions, list{"DiskPressure", "InodesPressure"}) || !slices.Equal(f.EventReasons, list{"EvictionThresholdMet", "ImageGCFailed"}) ||
		!f.LastEvent.Equal(now.Add(-minute)) || !f.Lingers {
		t.Errorf("finding = %+v", f)
	}
}

func TestProbe(t *testing.T) {
	probe := ReadProbe("check gpu-fault bad: quoted from a log\n== Checks\ncheck runtime-message-too-large bad: too many\n" +
		"check kernel-deadlock bad\ncheck filesystem-readonly ok\ncheck hardware-fault unknown: no log\nDone.\n")
	for cause, want := range map[Cause][2]bool{MessageTooLarge: {true, true}, FilesystemReadOnly: {false, true}, HardwareFault: {}, GPUFault: {}} {
		if bad, checked := probe.Verdict(cause); [2]bool{bad, checked} != want {
			t.Errorf("%s: bad and checked = %v %v, want %v", cause, bad, checked, want)
		}
	}
	found := Diagnose(nodeWith(notReadyWith(stalled)), probe.Events(now), now)
	if !slices.Equal(causesOf(found), []Cause{MessageTooLarge}) || !slices.Equal(found[0].Also, []Cause{PLEGUnhealthy}) {
		t.Errorf("found %+v", found)
	}
	if f := Diagnose(nodeWith(readyFor(hour), isTrue("KernelDeadlock", 0)), probe.Events(now), now)[0]; !slices.Equal(f.EventReasons, list{ProbeReason}) {
		t.Errorf("the check is not cited: %+v", f)
	}
}

func TestLatched(t *testing.T) {
	eks := corev1.NodeCondition{Type: "KernelReady", Status: corev1.ConditionFalse, Reason: "ForkFailedOutOfPIDs"}
	got := Latched(nodeWith(isTrue("NTPProblem", 0), isFalse("XfsShutdown", 0), isTrue("KernelDeadlock", 0), eks))
	if want := []Latch{{isTrue("KernelDeadlock", 0), KernelDeadlock}, {eks, PIDExhausted}}; !slices.Equal(got, want) {
		t.Errorf("latched = %v, want %v", got, want)
	}
}

func TestProseCarriesNoSignal(t *testing.T) {
	for _, line := range (list{"Starting over. Rebooted twice, no DiskPressure", "Ready False", "PodScheduled True", "context deadline exceeded"}) {
		if CarriesSignal(line) {
			t.Errorf("%q carries a signal", line)
		}
	}
}

func TestStalledPLEGFoldsUnderTheOversizedReply(t *testing.T) {
	f := Diagnose(nodeWith(notReadyWith(stalled)), []corev1.Event{oversized(time.Minute)}, now)[0]
	if !slices.Equal(f.Also, []Cause{PLEGUnhealthy}) || !slices.Equal(f.Healers, []string{"prune-containers"}) {
		t.Errorf("also = %v, healers = %v", f.Also, f.Healers)
	}
	if evidence := strings.Join(f.Evidence, "\n"); !strings.Contains(evidence, tooLarge) || !strings.Contains(evidence, stalled) {
		t.Errorf("evidence = %s", evidence)
	}
}

func TestEventsOfAnEarlierNodeOfTheSameNameAreHistory(t *testing.T) {
	node := nodeWith(notReadyWith(stalled))
	node.CreationTimestamp = metav1.NewTime(now.Add(-time.Minute))
	if got := Diagnose(node, []corev1.Event{oversized(2 * time.Minute)}, now)[0].Cause; got != PLEGUnhealthy {
		t.Errorf("cause = %s", got)
	}
}
