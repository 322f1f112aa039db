package diagnosis

import (
	"regexp"
	"slices"
)

// routine matches, as a finding quotes them, the signals that working nodes give day after day.
var routine = []*regexp.Regexp{
	// The end of a spot instance, which the writer of the signal is already handling.
	regexp.MustCompile(`^Taint (aws-node-termination-handler/|cloud\.google\.com/impending-node-termination)`),
	regexp.MustCompile(`SpotInterrupt|RebalanceRecommendation|TerminatingOnInterruption|InstanceTerminating|Preempt ?Scheduled`),
	// Azure pauses a machine for a few seconds to update its host.
	regexp.MustCompile(`FreezeScheduled|^VMEventScheduled=.*\b(Freeze|Preempt)\b`),
	// A busy workload meets the instance's allowances, leaves zombies or crashes on its GPU.
	regexp.MustCompile(`(Bandwidth\w+|PPS|LinkLocal|EBS\w+)Exceeded|IODelays|ExcessiveZombieProcesses|NvidiaXID\d+Warning`),
	// Older kernels word a kill at a container's own limit like any other.
	regexp.MustCompile(`OOMKilling: Killed process`),
	// The hardware or the filesystem has coped.
	regexp.MustCompile(`CperHardwareErrorCorrected|Ext4Warning`),
	// A network plugin that hands out its own addresses needs no range from the controller.
	regexp.MustCompile(`CIDRNotAvailable`),
}

func (s sighting) isRoutine() bool {
	text := quote(s.signal, s.message)
	return slices.ContainsFunc(routine, func(r *regexp.Regexp) bool { return r.MatchString(text) })
}
