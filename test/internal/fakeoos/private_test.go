package fakeoos

import (
	"net/url"
	"slices"
	"testing"
	"time"
)

func TestPrivateTemplates(t *testing.T) {
	const valid = `{"host":"i-1","level":2}`
	for name, test := range map[string]struct {
		version, parameters string
		accepted            bool
	}{
		"the latest":           {"", valid, true},
		"a version":            {"v1", valid, true},
		"an unknown version":   {"v2", valid, false},
		"a missing parameter":  {"", `{"host":"i-1"}`, false},
		"an undeclared one":    {"", `{"host":"i-1","level":2,` + targetsJSON + `}`, false},
		"an id that is a list": {"", `{"host":["i-1"],"level":2}`, false},
	} {
		onBench(t, name, func(t *testing.T, b bench) {
			b.AddTemplate(Template{
				Name: "mine", Versions: []string{"v1"}, Parameters: []string{"host", "level"}, InstanceParameter: "host",
				Run: func(parameters string) (string, error) { return parameters, nil },
			})
			answer := b.call(StartExecution, url.Values{"TemplateName": {"mine"}, "TemplateVersion": {test.version}, "Parameters": {test.parameters}})
			if accepted := answer.Execution != nil; accepted != test.accepted {
				t.Fatalf("accepted: %t. %s", accepted, answer.Message)
			}
			if !test.accepted {
				return
			}
			elapse(time.Minute)
			if got := b.show(answer.Execution.ExecutionID); got.Outputs != valid || !slices.Equal(b.Effects("i-1"), []Effect{RanTemplate}) {
				t.Errorf("%+v with effects %q", got, b.Effects("i-1"))
			}
		})
	}
}
