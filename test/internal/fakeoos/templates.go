package fakeoos

import (
	"cmp"
	"encoding/json"
	"net/url"
	"slices"
	"strings"
)

const (
	runCommandTemplate = "ACS-ECS-BulkyRunCommand"
	rebootTemplate     = "ACS-ECS-BulkyRebootInstances"
	noSuchTemplate     = "EntityNotExists.Template"
	maxCommandBytes    = 16384
)

// declared lists each public template's parameters.
var declared = map[string][]string{
	runCommandTemplate: {
		"regionId", "targets", "rateControl", "OOSAssumeRole",
		"commandContent", "commandType", "timeout", "workingDir", "username", "enableParameter", "resourceType",
	},
	rebootTemplate: {"regionId", "targets", "rateControl", "OOSAssumeRole", "forceStop"},
}

type targets struct {
	Type        string
	ResourceIDs []string `json:"ResourceIds"`
	RegionID    string   `json:"RegionId"`
}

// parameters holds the parameters of both public templates. Some are here only to have their types checked.
type parameters struct {
	RegionID    string  `json:"regionId"`
	Targets     targets `json:"targets"`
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

type templateView struct{ TemplateName, ShareType string }

func (s *Server) getTemplate(query url.Values) (reply, *refusal) {
	name := query.Get("TemplateName")
	if _, private := s.templates[name]; private {
		return reply{Template: &templateView{name, "Private"}}, nil
	}
	if _, public := declared[name]; public {
		return reply{Template: &templateView{name, "Public"}}, nil
	}
	return reply{}, missingTemplate(name)
}

func missingTemplate(name string) *refusal {
	return refuse(noSuchTemplate, "The template %s does not exist.", name)
}

func (s *Server) parseParameters(template, version, text string) (parameters, *refusal) {
	if private, found := s.templates[template]; found {
		return s.parsePrivate(private, version, text)
	}
	p := parameters{RegionID: s.config.Region, CommandType: "RunShellScript", Timeout: 600, ResourceType: "ALIYUN::ECS::Instance"}
	names, known := declared[template]
	switch {
	case !known:
		return p, missingTemplate(template)
	case version != "":
		return p, invalid("The versions of public templates are not modelled.")
	}
	if _, refused := splitParameters(text, names); refused != nil {
		return p, refused
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&p); err != nil {
		return p, invalid("Parameters do not fit the template: %v.", err)
	}
	if refused := s.checkTarget(p); refused != nil || template != runCommandTemplate {
		return p, refused
	}
	return p, p.checkCommand()
}

func (s *Server) checkTarget(p parameters) *refusal {
	switch {
	case p.Targets.Type != "ResourceIds" || len(p.Targets.ResourceIDs) != 1:
		return invalid("targets must be of type ResourceIds and name one instance.")
	case p.RegionID != s.config.Region || cmp.Or(p.Targets.RegionID, p.RegionID) != s.config.Region:
		return invalid("The region must be %s.", s.config.Region)
	}
	return nil
}

// splitParameters refuses a parameter that is not among the names.
func splitParameters(text string, names []string) (map[string]json.RawMessage, *refusal) {
	var given map[string]json.RawMessage
	if json.Unmarshal([]byte(text), &given) != nil {
		return nil, invalid("Parameters must be a JSON object.")
	}
	for name := range given {
		if !slices.Contains(names, name) {
			return nil, invalid("The template does not declare the parameter %s.", name)
		}
	}
	return given, nil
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
