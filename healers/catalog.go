// Package healers holds the operations that repair a node, and the Runner that
// carries a NodeJob out through Alibaba Cloud OOS without running a step twice.
package healers

import (
	"embed"

	"github.com/noderepair/noderepair/api/v1beta1"
)

const collectDiagnostics = "collect-diagnostics"

//go:embed scripts/*.sh
var scripts embed.FS

// Operation is something that a rule can name as a healer.
type Operation struct {
	Name string
	// Description tells an approver, in one sentence, what the operation does.
	Description string
	Risk        v1beta1.Risk
	Steps       []v1beta1.Step
}

// Builtins returns the operations that come with the bot.
func Builtins() []Operation {
	// By the clock that it is to repair, any deadline may have passed.
	restartNTPD := scriptStep("restart-ntpd", 120)
	restartNTPD.IgnoreDeadline = true
	cordon := v1beta1.Step{Operation: "cordon", Action: v1beta1.ActionCordon}
	drain := v1beta1.Step{Operation: "drain", Action: v1beta1.ActionDrain}
	reboot := func(name string, force bool) []v1beta1.Step {
		return []v1beta1.Step{
			cordon, drain,
			{Operation: name, Action: v1beta1.ActionReboot, TimeoutSeconds: 600, Force: force},
			{Operation: "await-boot", Action: v1beta1.ActionAwaitBoot},
			{Operation: "uncordon", Action: v1beta1.ActionUncordon},
		}
	}

	return []Operation{
		oneStep(v1beta1.RiskLow, "Reads unit states, recent logs, disk use, container counts and the clock, and changes nothing.",
			diagnosticsStep()),
		oneStep(v1beta1.RiskLow, "Restarts the node's time daemon, which leaves pods running.",
			restartNTPD),
		afterEvidence(oneStep(v1beta1.RiskLow, "Saves evidence, then restarts the kubelet, which leaves containers running.",
			scriptStep("restart-kubelet", 180))),
		afterEvidence(oneStep(v1beta1.RiskLow, "Saves evidence, then removes dead containers and dead sandboxes, and leaves running ones alone.",
			scriptStep("prune-containers", 600))),
		afterEvidence(oneStep(v1beta1.RiskLow, "Saves evidence, then removes images that no container uses, and keeps the sandbox image and pinned ones.",
			scriptStep("prune-images", 600))),
		afterEvidence(oneStep(v1beta1.RiskLow, "Saves evidence, then shrinks the journal and removes rotated logs, and keeps the logs that are being written.",
			scriptStep("vacuum-logs", 300))),
		oneStep(v1beta1.RiskLow, "Cordons the node, so that it gets no new pods, and leaves it cordoned with its pods running.",
			cordon),
		afterEvidence(oneStep(v1beta1.RiskDisruptive, "Saves evidence, then restarts the container runtime, which can restart pods on the node.",
			scriptStep("restart-runtime", 300))),
		{
			Name:        "drain",
			Description: "Cordons the node, evicts its pods as far as their disruption budgets allow, and leaves it cordoned.",
			Risk:        v1beta1.RiskDisruptive,
			Steps:       []v1beta1.Step{cordon, drain},
		},
		afterEvidence(Operation{
			Name:        "reboot",
			Description: "Saves evidence, cordons the node, evicts its pods where they can stop, reboots it through ECS, and uncordons it once it is Ready.",
			Risk:        v1beta1.RiskDisruptive,
			Steps:       reboot("reboot", false),
		}),
		{
			// It is for a hung machine, which would give no evidence.
			Name: "force-reboot",
			Description: "Cordons the node, evicts its pods where they can stop, restarts it through ECS with a power cut " +
				"that loses data not yet written to disk, and uncordons it once it is Ready.",
			Risk:  v1beta1.RiskDisruptive,
			Steps: reboot("force-reboot", true),
		},
	}
}

func scriptStep(name string, timeoutSeconds int32) v1beta1.Step {
	script, _ := scripts.ReadFile("scripts/" + name + ".sh") // an empty script fails the tests, and is never sent
	return v1beta1.Step{Operation: name, Script: string(script), TimeoutSeconds: timeoutSeconds}
}

func diagnosticsStep() v1beta1.Step { return scriptStep(collectDiagnostics, 120) }

func oneStep(risk v1beta1.Risk, description string, step v1beta1.Step) Operation {
	return Operation{Name: step.Operation, Description: description, Risk: risk, Steps: []v1beta1.Step{step}}
}

// afterEvidence is for an operation that destroys what would show the cause of the fault.
func afterEvidence(operation Operation) Operation {
	evidence := diagnosticsStep()
	evidence.BestEffort = true
	operation.Steps = append([]v1beta1.Step{evidence}, operation.Steps...)
	return operation
}
