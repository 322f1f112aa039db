package healers

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/healers/internal/oos"
)

// exitTimedOut is how timeout(1) says that it stopped the script.
const exitTimedOut = 124

// judge says what an execution means for its step.
func (s step) judge(execution *oos.Execution) progress {
	result := v1beta1.StepResult{ExecutionID: execution.ID}
	if s.Action == v1beta1.ActionTemplate {
		result.Output = outputTail(execution.OutputLines())
	}
	switch {
	case execution.Status == oos.Failed, execution.Status == oos.Cancelled:
		message := fmt.Sprintf("The OOS execution of %s ended as %s", s.Operation, execution.Status)
		if said := oneLine(execution.StatusMessage); said != "" {
			message += ", saying “" + said + "”"
		}
		return progress{phase: v1beta1.PhaseFailed, message: message + ". It may or may not have run on the node.", result: result}
	case execution.Status != oos.Success:
		return progress{phase: v1beta1.PhaseRunning, message: fmt.Sprintf("OOS is running %s, which may take up to %s.", s.Operation, span(s.timeout())), result: result}
	case s.Action == v1beta1.ActionTemplate:
		return progress{phase: v1beta1.PhaseSucceeded, message: fmt.Sprintf("%s finished: the OOS template %s succeeded.", s.Operation, s.Template), result: result}
	case s.Action == v1beta1.ActionReboot:
		return s.judgeReboot(result, execution)
	}
	return s.judgeCommand(result, execution)
}

func (s step) judgeReboot(result v1beta1.StepResult, execution *oos.Execution) progress {
	ids, ok := execution.InstanceIDs()
	switch {
	case ok && len(ids) == 0:
		return s.instanceNotFound(result)
	case len(ids) != 1 || !strings.HasSuffix(s.job.Spec.ProviderID, "."+ids[0]):
		return s.unknown(result, "OOS reports success, but does not name the node's instance")
	}
	return progress{phase: v1beta1.PhaseSucceeded, message: "ECS has rebooted the instance.", result: result}
}

func (s step) judgeCommand(result v1beta1.StepResult, execution *oos.Execution) progress {
	outputs, ok := execution.CommandOutputs()
	switch {
	case !ok || len(outputs) > 1:
		return s.unknown(result, "OOS reports success, but not the output of one instance")
	case len(outputs) == 0:
		return s.instanceNotFound(result)
	}
	output, word := unwrap(outputs[0], s.key)
	result.Output = outputTail(output)
	return s.judgeMarker(result, word)
}

func (s step) instanceNotFound(result v1beta1.StepResult) progress {
	return s.skipped(result, "OOS did not find the instance "+s.job.Spec.ProviderID+". Check that it exists and belongs to the bot's account")
}

func (s step) judgeMarker(result v1beta1.StepResult, word string) progress {
	switch word {
	case refusedLate:
		return s.skipped(result, "By the node's clock it arrived after its deadline. Check that clock, and whether OOS is slow")
	case refusedSetup:
		return s.skipped(result, "The script could not be unpacked on the node. Check that /run has room and that base64 is installed")
	case refusedRepeat:
		return s.unknown(result, "The node had been given this step before and refused the repeat, and the first result is lost")
	}
	code, err := strconv.ParseUint(word, 10, 8)
	if err != nil {
		return s.unknown(result, "Its output does not end with an exit code")
	}
	result.ExitCode = new(int32(code))
	switch code {
	case 0:
		return progress{phase: v1beta1.PhaseSucceeded, message: s.Operation + " finished with exit code 0.", result: result}
	case exitTimedOut:
		return progress{phase: v1beta1.PhaseFailed, message: fmt.Sprintf("%s timed out after %s and was stopped.", s.Operation, span(s.timeout())), result: result}
	default:
		return progress{phase: v1beta1.PhaseFailed, message: fmt.Sprintf("%s failed with exit code %d.", s.Operation, code), result: result}
	}
}

// skipped ends a step that OOS took and that is known not to have run.
func (s step) skipped(result v1beta1.StepResult, why string) progress {
	return progress{phase: v1beta1.PhaseCancelled, message: fmt.Sprintf("%s did not run. %s.", s.Operation, why), result: result}
}

// unknown ends a step that may have run, and tells a person where to look.
func (s step) unknown(result v1beta1.StepResult, why string) progress {
	execution := "an execution tagged " + stepTag + "=" + s.key
	if result.ExecutionID != "" {
		execution = "the execution " + result.ExecutionID
	}
	where := execution + " in the OOS console"
	if s.Action == v1beta1.ActionScript {
		where += ", and for " + markerDir + "/" + s.key + " on the node, which shows that it arrived"
	}
	return progress{phase: v1beta1.PhaseUnknown, message: fmt.Sprintf("It is not known whether %s ran, and the bot will not send it again. %s. Look for %s.", s.Operation, why, where), result: result}
}
