package oos

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// MaxCommandBytes is the longest script that OOS takes.
const MaxCommandBytes = 16384

// The public templates behind Command and Reboot.
const (
	CommandTemplate = "ACS-ECS-BulkyRunCommand"
	RebootTemplate  = "ACS-ECS-BulkyRebootInstances"
)

// Template is an OOS template with its parameters.
type Template struct {
	// An empty Version means the latest.
	Name, Version string
	// Parameters is JSON text.
	Parameters string
}

// Targets is how Alibaba's public templates name the instances to act on.
type Targets struct {
	Type        string   `json:"Type"`
	ResourceIDs []string `json:"ResourceIds"`
	RegionID    string   `json:"RegionId"`
}

// Targets names the instance and no other.
func (i Instance) Targets() Targets {
	return Targets{Type: "ResourceIds", ResourceIDs: []string{i.ID}, RegionID: i.Region}
}

type commandParameters struct {
	RegionID       string  `json:"regionId"`
	Targets        Targets `json:"targets"`
	CommandType    string  `json:"commandType"`
	CommandContent string  `json:"commandContent"`
	Timeout        int     `json:"timeout"`
}

// Command runs a shell script as root on the instance.
func Command(instance Instance, script string, timeout time.Duration) Template {
	return Template{Name: CommandTemplate, Parameters: jsonText(commandParameters{
		RegionID:       instance.Region,
		Targets:        instance.Targets(),
		CommandType:    "RunShellScript",
		CommandContent: script,
		Timeout:        int(timeout.Seconds()),
	})}
}

type rebootParameters struct {
	RegionID  string  `json:"regionId"`
	Targets   Targets `json:"targets"`
	ForceStop bool    `json:"forceStop"`
}

// Reboot reboots the instance. With force that is a power cut.
func Reboot(instance Instance, force bool) Template {
	return Template{Name: RebootTemplate, Parameters: jsonText(rebootParameters{
		RegionID:  instance.Region,
		Targets:   instance.Targets(),
		ForceStop: force,
	})}
}

// CommandOutputs returns what a Command printed on each instance that it reached.
// It returns false if the execution does not say, which is not the same as none.
func (e *Execution) CommandOutputs() ([]string, bool) { return e.listOutput("commandOutputs") }

// InstanceIDs returns the instances that a Reboot reached, or false if the execution does not say.
func (e *Execution) InstanceIDs() ([]string, bool) { return e.listOutput("instanceIds") }

func (e *Execution) listOutput(name string) ([]string, bool) {
	var outputs map[string]json.RawMessage
	var values []string
	if json.Unmarshal([]byte(e.Outputs), &outputs) != nil || json.Unmarshal(outputs[name], &values) != nil {
		return nil, false
	}
	return values, values != nil
}

// OutputLines returns the outputs of any template as "name: value" lines. JSON's
// escapes are undone and each value keeps its name, so that secrets can be recognised.
func (e *Execution) OutputLines() string {
	decoder := json.NewDecoder(strings.NewReader(e.Outputs))
	decoder.UseNumber()
	var outputs map[string]any
	if decoder.Decode(&outputs) != nil {
		return e.Outputs
	}
	var lines strings.Builder
	flatten(&lines, "", outputs)
	return lines.String()
}

func flatten(lines *strings.Builder, name string, value any) {
	switch value := value.(type) {
	case nil:
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			flatten(lines, strings.TrimPrefix(name+"."+key, "."), value[key])
		}
	case []any:
		for _, item := range value {
			flatten(lines, name, item)
		}
	default:
		fmt.Fprintf(lines, "%s: %v\n", name, value)
	}
}
