// Package healers holds the operations that repair a node, and the Runner that
// carries a NodeJob out through Alibaba Cloud OOS without running a step twice.
package healers

import (
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/noderepair/noderepair/api/v1beta1"
)

const defaultTimeoutSeconds = 300

var (
	//go:embed scripts/collect-diagnostics.sh
	collectDiagnostics string
	//go:embed scripts/restart-ntpd.sh
	restartNTPD string
	//go:embed scripts/restart-kubelet.sh
	restartKubelet string
	//go:embed scripts/prune-containers.sh
	pruneContainers string
	//go:embed scripts/restart-runtime.sh
	restartRuntime string
)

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
	return []Operation{
		oneStep(v1beta1.RiskLow, "Reads unit states, recent logs, disk use, container counts and the clock, and changes nothing.",
			v1beta1.Step{Operation: "collect-diagnostics", Script: collectDiagnostics, TimeoutSeconds: 120}),
		oneStep(v1beta1.RiskLow, "Restarts the node's time daemon, which leaves pods running.",
			v1beta1.Step{Operation: "restart-ntpd", Script: restartNTPD, TimeoutSeconds: 120, IgnoreDeadline: true}),
		oneStep(v1beta1.RiskLow, "Restarts the kubelet, which leaves containers running.",
			v1beta1.Step{Operation: "restart-kubelet", Script: restartKubelet, TimeoutSeconds: 180}),
		oneStep(v1beta1.RiskLow, "Removes dead containers and dead sandboxes, and leaves running ones alone.",
			v1beta1.Step{Operation: "prune-containers", Script: pruneContainers, TimeoutSeconds: 600}),
		oneStep(v1beta1.RiskDisruptive, "Restarts the container runtime, which can restart pods on the node.",
			v1beta1.Step{Operation: "restart-runtime", Script: restartRuntime, TimeoutSeconds: 300}),
	}
}

// Custom turns a user's NodeOperation into an Operation, or says what to change in it.
func Custom(custom *v1beta1.NodeOperation) (Operation, error) {
	if slices.ContainsFunc(Builtins(), func(builtin Operation) bool { return builtin.Name == custom.Name }) {
		return Operation{}, fmt.Errorf("%s is the name of a built-in operation: give this NodeOperation another name", custom.Name)
	}
	if err := checkScript(custom.Spec.Script); err != nil {
		return Operation{}, err
	}
	risk := v1beta1.RiskDisruptive
	if custom.Spec.Risk == v1beta1.RiskLow {
		risk = v1beta1.RiskLow
	}
	return oneStep(risk, cmp.Or(custom.Spec.Description, "Runs the script of the NodeOperation "+custom.Name+" as root."), v1beta1.Step{
		Operation:      custom.Name,
		Script:         custom.Spec.Script,
		TimeoutSeconds: cmp.Or(custom.Spec.Timeout, defaultTimeoutSeconds),
	}), nil
}

func oneStep(risk v1beta1.Risk, description string, step v1beta1.Step) Operation {
	return Operation{Name: step.Operation, Description: description, Risk: risk, Steps: []v1beta1.Step{step}}
}

func checkScript(script string) error {
	switch {
	case strings.TrimSpace(script) == "":
		return errors.New("the script is empty: put the commands to run in the NodeOperation's spec.script")
	case len(script) > maxScriptBytes:
		return fmt.Errorf("the script has %d bytes, and OOS has room for %d: shorten it, or have it call a program on the node", len(script), maxScriptBytes)
	}
	return nil
}
