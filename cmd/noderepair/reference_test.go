package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/spf13/pflag"
	"sigs.k8s.io/yaml"

	"github.com/noderepair/noderepair/deploy"
)

const (
	referencePath = "../../docs/reference.md"
	// referenceMark separates the written part of the reference from the generated.
	referenceMark = "<!-- The rest is generated: UPDATE_REFERENCE=1 go test ./cmd/noderepair -run Reference -->\n"
)

// chartValue is a node of the chart's schema.
type chartValue struct {
	Description string                `json:"description"`
	Flag        string                `json:"x-flag"`
	Properties  map[string]chartValue `json:"properties"`

	path   string
	preset json.RawMessage
}

// leaves pairs each value of the schema with what values.yaml presets it to.
func (v chartValue) leaves(t *testing.T) (leaves []chartValue) {
	t.Helper()
	if v.Properties == nil {
		return []chartValue{v}
	}
	var presets map[string]json.RawMessage
	if err := json.Unmarshal(v.preset, &presets); err != nil {
		t.Fatalf("%s in values.yaml: %v", v.path, err)
	}
	for _, name := range slices.Sorted(maps.Keys(v.Properties)) {
		child := v.Properties[name]
		child.path, child.preset = strings.TrimPrefix(v.path+"."+name, "."), presets[name]
		leaves = append(leaves, child.leaves(t)...)
	}
	return leaves
}

// presetText is the preset as a flag would be given it.
func (v chartValue) presetText() string {
	if text := strings.Trim(string(v.preset), `"`); text != "[]" && text != "{}" {
		return text
	}
	return ""
}

func chartValues(t *testing.T) []chartValue {
	t.Helper()
	var root chartValue
	decodeChartFile(t, "values.schema.json", &root)
	decodeChartFile(t, "values.yaml", &root.preset)
	return root.leaves(t)
}

func decodeChartFile[T any](t *testing.T, name string, into *T) {
	t.Helper()
	text, err := deploy.Chart.ReadFile("chart/" + name)
	if err == nil {
		err = yaml.Unmarshal(text, into)
	}
	if err != nil {
		t.Fatal(err)
	}
}

func valueOfFlag(t *testing.T, values []chartValue, flag *pflag.Flag) chartValue {
	t.Helper()
	i := slices.IndexFunc(values, func(v chartValue) bool { return v.Flag == flag.Name })
	if i < 0 {
		t.Fatalf("--%s has no chart value. Add one to values.yaml, values.schema.json (with x-flag) and templates/_environment.tpl", flag.Name)
	}
	return values[i]
}

func TestReferenceChartKeepsTheFlagsDefaults(t *testing.T) {
	values := chartValues(t)
	runCommand().Flags().VisitAll(func(flag *pflag.Flag) {
		value := valueOfFlag(t, values, flag)
		// A pod must listen, for its probes and for its standby.
		if preset := value.presetText(); preset != "" && flag.Name != "listen" && flag.Name != "peer-listen" {
			if err := flag.Value.Set(preset); err != nil || flag.Value.String() != flag.DefValue {
				t.Errorf("%s is %s, but --%s defaults to %s (%v)", value.path, preset, flag.Name, flag.DefValue, err)
			}
		}
	})
}

func TestReferenceIsCurrent(t *testing.T) {
	page, err := os.ReadFile(referencePath)
	if err != nil {
		t.Fatal(err)
	}
	written, _, _ := strings.Cut(string(page), referenceMark)
	values := chartValues(t)
	want := written + referenceMark + flagsTable(t, values) + valuesTable(t, values)
	if os.Getenv("UPDATE_REFERENCE") != "" {
		if err := os.WriteFile(referencePath, []byte(want), 0o600); err != nil {
			t.Fatal(err)
		}
	} else if diff := gocmp.Diff(string(page), want); diff != "" {
		t.Errorf("docs/reference.md is out of date.\n%s%s", referenceMark, diff)
	}
}

func flagsTable(t *testing.T, values []chartValue) string {
	t.Helper()
	var table strings.Builder
	table.WriteString("\n## Flags\n\n| Flag | Variable | Chart value | Default | Meaning |\n|---|---|---|---|---|\n")
	runCommand().Flags().VisitAll(func(flag *pflag.Flag) {
		value := valueOfFlag(t, values, flag)
		_, usage := pflag.UnquoteUsage(flag)
		preset := cmp.Or(value.presetText(), strings.Trim(flag.DefValue, "[]"))
		if flag.DefValue == "" && preset != "" {
			usage, preset = fmt.Sprintf("%s. %s, %s by default", usage, value.Description, preset), ""
		} else if value.Description != "" {
			usage += ". " + value.Description
		}
		fmt.Fprintf(&table, "| `--%s` | `%s` | `%s` | %s | %s |\n", flag.Name, envName(flag.Name), value.path, asCode(preset), usage)
	})
	return table.String()
}

func valuesTable(t *testing.T, values []chartValue) string {
	t.Helper()
	var table strings.Builder
	table.WriteString("\n## Other chart values\n\n| Value | Default | Meaning |\n|---|---|---|\n")
	flags := runCommand().Flags()
	for _, value := range values {
		switch {
		case value.Flag == "":
			fmt.Fprintf(&table, "| `%s` | %s | %s |\n", value.path, asCode(value.presetText()), value.Description)
		case flags.Lookup(value.Flag) == nil:
			t.Errorf("%s sets --%s, which does not exist", value.path, value.Flag)
		}
	}
	return table.String()
}

func asCode(text string) string {
	if text == "" {
		return ""
	}
	return "`" + text + "`"
}
