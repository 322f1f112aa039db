package fakeoos

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
)

const (
	runCommandTemplate = "ACS-ECS-BulkyRunCommand"
	rebootTemplate     = "ACS-ECS-BulkyRebootInstances"
	maxCommandBytes    = 16384
)

// declared lists each template's parameters.
var declared = map[string][]string{
	runCommandTemplate: {
		"regionId", "targets", "rateControl", "OOSAssumeRole",
		"commandContent", "commandType", "timeout", "workingDir", "username", "enableParameter", "resourceType",
	},
	rebootTemplate: {"regionId", "targets", "rateControl", "OOSAssumeRole", "forceStop"},
}

// parameters holds the parameters of both templates. Some are here only to have their types checked.
type parameters struct {
	RegionID string `json:"regionId"`
	Targets  struct {
		Type        string
		ResourceIDs []string `json:"ResourceIds"`
		RegionID    string   `json:"RegionId"`
	} `json:"targets"`
	RateControl struct {
		Mode                   string
		MaxErrors, Concurrency int
	} `json:"rateControl"`
	OOSAssumeRole   string
	CommandContent  string `json:"commandContent"`
	CommandType     string `json:"commandType"`
	Timeout         int    `json:"timeout"`
	WorkingDir      string `json:"workingDir"`
	Username        string `json:"username"`
	EnableParameter bool   `json:"enableParameter"`
	ResourceType    string `json:"resourceType"`
	ForceStop       bool   `json:"forceStop"`
}

func (s *Server) parseParameters(template, text string) (parameters, *refusal) {
	p := parameters{RegionID: s.config.Region, CommandType: "RunShellScript", Timeout: 600, ResourceType: "ALIYUN::ECS::Instance"}
	if refused := checkNames(template, text); refused != nil {
		return p, refused
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&p); err != nil {
		return p, invalid("Parameters do not fit the template: %v.", err)
	}
	switch {
	case p.Targets.Type != "ResourceIds" || len(p.Targets.ResourceIDs) != 1:
		return p, invalid("targets must be of type ResourceIds and name one instance.")
	case p.RegionID != s.config.Region || cmp.Or(p.Targets.RegionID, p.RegionID) != s.config.Region:
		return p, invalid("The region must be %s.", s.config.Region)
	case template == runCommandTemplate:
		return p, p.checkCommand()
	}
	return p, nil
}

func checkNames(template, text string) *refusal {
	names, known := declared[template]
	if !known {
		return refuse("EntityNotExists.Template", "The template %s does not exist.", template)
	}
	var given map[string]json.RawMessage
	if json.Unmarshal([]byte(text), &given) != nil {
		return invalid("Parameters must be a JSON object.")
	}
	for name := range given {
		if !slices.Contains(names, name) {
			return invalid("%s does not declare the parameter %s.", template, name)
		}
	}
	return nil
}

func (p parameters) checkCommand() *refusal {
	switch {
	case p.CommandContent == "" || len(p.CommandContent) > maxCommandBytes:
		return invalid("commandContent must have 1 to %d bytes, not %d.", maxCommandBytes, len(p.CommandContent))
	case strings.Contains(p.CommandContent, "{{"):
		return invalid("commandContent holds {{, which OOS may expand.")
	case p.CommandType != "RunShellScript" || p.ResourceType != "ALIYUN::ECS::Instance":
		return invalid("Only RunShellScript on an ALIYUN::ECS::Instance is modelled.")
	case p.Timeout <= 0:
		return invalid("timeout must be positive.")
	}
	return nil
}
