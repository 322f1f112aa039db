package fakeoos

import (
	"context"
	"fmt"
	"slices"
	"time"
)

const (
	// deliveryPaces stands for the minute in which a command must reach the agent.
	deliveryPaces = 10

	maxOutputBytes  = 24 << 10
	outputHeadBytes = 6000

	// The cloud agent takes these exit codes as orders.
	exitPowerOff = 193
	exitReboot   = 194
)

// Effect is something that was done to an instance.
type Effect string

// The effects.
const (
	RanCommand    Effect = "ran a command"
	RanTemplate   Effect = "ran a private template"
	Rebooted      Effect = "rebooted"
	ForceRebooted Effect = "rebooted by force"
	PoweredOff    Effect = "powered off"
)

type instance struct {
	Instance
	effects []Effect // guarded by the Server's lock
}

// Effects lists what was done to an instance, oldest first.
func (s *Server) Effects(instanceID string) []Effect {
	s.mu.Lock()
	defer s.mu.Unlock()
	if target := s.instances[instanceID]; target != nil {
		return slices.Clone(target.effects)
	}
	return nil
}

func (s *Server) record(target *instance, effect Effect) {
	s.locked(func() { target.effects = append(target.effects, effect) })
}

func (s *Server) runCommand(e *execution, target *instance) state {
	if target == nil {
		return succeeded("commandOutputs")
	}
	if !s.awaitAgent(target) {
		return failed("StandIn.Aborted: the command did not reach the instance (ClientNotRunning).")
	}
	ctx, cancel := context.WithTimeout(s.ctx, time.Duration(e.parameters.Timeout)*time.Second)
	defer cancel()
	s.record(target, RanCommand)
	output, code := target.Run(ctx, e.parameters.CommandContent)

	switch {
	case ctx.Err() != nil:
		return failed("StandIn.Timeout: the command ran out of time.")
	case code == 0:
		return succeeded("commandOutputs", cutMiddle(output))
	case code == exitPowerOff:
		target.PowerOff()
		s.record(target, PoweredOff)
	case code == exitReboot:
		target.Reboot()
		s.record(target, Rebooted)
	}
	return failed(fmt.Sprintf("StandIn.ExitCode: the command exited with %d.", code))
}

func (s *Server) awaitAgent(target *instance) bool {
	for range deliveryPaces {
		if target.Online() {
			return true
		}
		if !s.pause() {
			break
		}
	}
	return false
}

func cutMiddle(output string) string {
	if len(output) <= maxOutputBytes {
		return output
	}
	return output[:outputHeadBytes] + output[len(output)-(maxOutputBytes-outputHeadBytes):]
}

// reboot needs no agent, and succeeds without waiting for the node to come back, or to go down.
func (s *Server) reboot(e *execution, target *instance) state {
	switch {
	case target == nil:
		return succeeded("instanceIds")
	case e.request.Get("SafetyCheck") != "Skip":
		return state{status: statusWaiting}
	case slices.Contains(s.Effects(e.instanceID()), PoweredOff) && !target.Online():
		return failed("StandIn.IncorrectInstanceStatus: the instance is stopped.")
	}
	if e.parameters.ForceStop {
		target.ForceReboot()
		s.record(target, ForceRebooted)
	} else {
		target.Reboot()
		s.record(target, Rebooted)
	}
	return succeeded("instanceIds", e.instanceID())
}
