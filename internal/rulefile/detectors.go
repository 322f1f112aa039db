package rulefile

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/internal/diagnosis"
	"github.com/noderepair/noderepair/internal/spelling"
)

// commonConditions are those that people write rules on, from kubelet, node-problem-detector, ACK and EKS.
var commonConditions = []string{
	"Ready", "MemoryPressure", "DiskPressure", "PIDPressure", "NetworkUnavailable",
	"NTPProblem", "KernelDeadlock", "ReadonlyFilesystem", "KubeletUnhealthy", "ContainerRuntimeUnhealthy",
	"FrequentKubeletRestart", "FrequentDockerRestart", "FrequentContainerdRestart", "FrequentUnregisterNetDevice",
	"RuntimeOffline", "DockerOffline", "SystemdOffline", "InodesPressure", "FDPressure", "NodePIDPressure", "InstanceExpired",
	"KernelReady", "ContainerRuntimeReady", "NetworkingReady", "StorageReady", "AcceleratedHardwareReady",
}

// detectorFields says which type of detector reads each field that not all do.
var detectorFields = map[string]v1beta1.DetectorType{
	"conditionType": v1beta1.DetectCondition, "cause": v1beta1.DetectCause,
	"reason": v1beta1.DetectEvent, "messagePattern": v1beta1.DetectEvent, "minCount": v1beta1.DetectEvent, "within": v1beta1.DetectEvent,
}

// checkDetectors warns of what the bot accepts, though it will hardly do what was meant.
func (d *document) checkDetectors(rules []v1beta1.Rule) {
	for i, rule := range rules {
		path, detector := fmt.Sprintf("spec.rules[%d].detector", i), rule.Detector
		for _, field := range slices.Sorted(maps.Keys(detectorFields)) {
			if reader := detectorFields[field]; d.lines[join(path, field)] > 0 && detector.Type != "" && detector.Type != reader {
				d.report(Warning, join(path, field), "a detector of type %s ignores %s; remove it, or set type to %s", detector.Type, field, reader)
			}
		}
		if meant, ok := misspeltCondition(detector.ConditionType); ok {
			d.report(Warning, join(path, "conditionType"), "the bot knows no condition %q; did you mean %q?", detector.ConditionType, meant)
		}
	}
}

// misspeltCondition finds a near miss. Any other name can be that of the user's own detector.
func misspeltCondition(name string) (meant string, ok bool) {
	meant, ok = spelling.Typo(name, commonConditions)
	return meant, ok && name != meant && (strings.EqualFold(name, meant) || !diagnosis.KnowsCondition(name))
}
