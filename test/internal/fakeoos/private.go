package fakeoos

import (
	"encoding/json"
	"slices"
)

// Template is a template that the account has made for itself.
type Template struct {
	Name string
	// Versions are those that may be asked for, besides the latest.
	Versions []string
	// Parameters are the names that it declares. All are required.
	Parameters []string
	// InstanceParameter is the one that holds the instance's id. Empty means regionId and targets.
	InstanceParameter string
	// Run is given the parameters and returns the outputs, both as JSON text. An error fails the execution.
	Run func(parameters string) (outputs string, err error)
}

// AddTemplate makes a private template known.
func (s *Server) AddTemplate(template Template) {
	s.locked(func() { s.templates[template.Name] = template })
}

// parsePrivate returns only the target. The types of the other parameters are for Run to check.
func (s *Server) parsePrivate(template Template, version, text string) (parameters, *refusal) {
	p := parameters{RegionID: s.config.Region}
	given, refused := splitParameters(text, template.Parameters)
	switch {
	case version != "" && !slices.Contains(template.Versions, version):
		return p, invalid("%s has no version %s.", template.Name, version)
	case refused != nil:
		return p, refused
	case len(given) < len(template.Parameters):
		return p, invalid("%s requires the parameters %q.", template.Name, template.Parameters)
	}

	var err error
	if template.InstanceParameter == "" {
		err = json.Unmarshal([]byte(text), &struct {
			RegionID *string  `json:"regionId"`
			Targets  *targets `json:"targets"`
		}{&p.RegionID, &p.Targets})
	} else {
		p.Targets = targets{Type: "ResourceIds", ResourceIDs: make([]string, 1)}
		err = json.Unmarshal(given[template.InstanceParameter], &p.Targets.ResourceIDs[0])
	}
	if err != nil {
		return p, invalid("Parameters do not fit the template: %v.", err)
	}
	return p, s.checkTarget(p)
}

func (s *Server) runPrivate(e *execution, template Template, target *instance) state {
	if target == nil {
		return failed("StandIn.NotFound: there is no instance " + e.instanceID() + ".")
	}
	s.record(target, RanTemplate)
	outputs, err := template.Run(e.request.Get("Parameters"))
	if err != nil {
		return failed(err.Error())
	}
	return state{status: statusSuccess, outputs: outputs}
}
