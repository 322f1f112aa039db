package rulefile

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/kube-openapi/pkg/validation/spec"

	"github.com/noderepair/noderepair/internal/spelling"
)

// walk checks a node against its schema and returns its JSON value, or nil if it
// is of no use. It takes a misspelling for what was meant, so that one mistake
// neither hides another nor causes more.
func (d *document) walk(node *yaml.Node, schema *spec.Schema, path string) any {
	var value any
	switch node.Kind {
	case yaml.MappingNode:
		value = d.walkMapping(node, schema, path)
	case yaml.SequenceNode:
		value = d.walkSequence(node, schema, path)
	default:
		value = scalar(node)
	}
	// The API server looks for unknown fields in a status, and then drops it.
	if path == "status" || strings.HasPrefix(path, "status.") {
		return nil
	}
	return d.validate(value, *schema, path)
}

func (d *document) walkSequence(node *yaml.Node, schema *spec.Schema, path string) []any {
	items, itemSchema := []any{}, &spec.Schema{}
	if schema.Items != nil {
		itemSchema = schema.Items.Schema
	}
	for i, item := range node.Content {
		at := fmt.Sprintf("%s[%d]", path, i)
		d.lines[at] = item.Line
		items = append(items, d.walk(item, itemSchema, at))
	}
	return items
}

func (d *document) walkMapping(node *yaml.Node, schema *spec.Schema, path string) map[string]any {
	object := map[string]any{}
	for _, e := range d.fields(node, schema, path) {
		name, at := e.key.Value, join(path, e.key.Value)
		d.lines[at] = e.key.Line
		if e.value.Tag != "!!null" { // The API server drops a null.
			object[name] = d.walk(e.value, fieldSchema(schema, name), at)
		}
	}
	return object
}

// fieldSchema returns nil if the object has no such field.
func fieldSchema(object *spec.Schema, name string) *spec.Schema {
	if property, ok := object.Properties[name]; ok {
		return &property
	}
	if object.AdditionalProperties != nil {
		return object.AdditionalProperties.Schema
	}
	if open, _ := object.Extensions.GetBool("x-kubernetes-preserve-unknown-fields"); open || object.Properties == nil {
		return &spec.Schema{}
	}
	return nil
}

// fields reports the repeated and unknown keys of a mapping, and returns the others.
func (d *document) fields(node *yaml.Node, schema *spec.Schema, path string) []entry {
	var known, unknown []entry
	firstLine := map[string]int{}
	for _, e := range entries(node) {
		name := e.key.Value
		d.lines[join(path, name)] = e.key.Line
		switch first, repeated := firstLine[name]; {
		case repeated:
			d.report(Mistake, join(path, name), "%q is given twice, here and on line %d; remove one, or put a - or --- before this if it starts a new item or resource", name, first)
			continue
		case fieldSchema(schema, name) == nil:
			unknown = append(unknown, e)
		default:
			known = append(known, e)
		}
		firstLine[name] = e.key.Line
	}
	for _, e := range unknown {
		meant := d.unknownField(e.key.Value, schema, path)
		if _, given := firstLine[meant]; meant != "" && !given {
			firstLine[meant] = e.key.Line
			known = append(known, entry{&yaml.Node{Value: meant, Line: e.key.Line}, e.value})
		}
	}
	return known
}

// unknownField reports a field that the object does not have, and returns the one that was meant, if any.
func (d *document) unknownField(name string, object *spec.Schema, path string) (meant string) {
	at, where := join(path, name), cmp.Or(lastField(path), "the top level")
	if home, ok := nearestHome(homes(d.schema, "", name), path); ok {
		d.report(Mistake, at, "%q does not belong in %s; did you mean %s? Move it there", name, where, home)
		return ""
	}
	names := slices.Sorted(maps.Keys(object.Properties))
	if meant, ok := spelling.Meant(name, names); ok {
		d.report(Mistake, at, "there is no field %q in %s; did you mean %q?", name, where, meant)
		return meant
	}
	d.report(Mistake, at, "there is no field %q in %s; its fields are %s", name, where, strings.Join(names, ", "))
	return ""
}

// homes lists the paths at which a user can write a field of that name. Indexes are left empty.
func homes(schema *spec.Schema, path, name string) (paths []string) {
	if schema.Items != nil {
		return homes(schema.Items.Schema, path+"[]", name)
	}
	for _, field := range slices.Sorted(maps.Keys(schema.Properties)) {
		if field == name {
			paths = append(paths, join(path, field))
		}
		if field != "status" {
			paths = append(paths, homes(fieldSchema(schema, field), join(path, field), name)...)
		}
	}
	return paths
}

// nearestHome picks the path that shares the longest start with from, and fills in the indexes of that start.
func nearestHome(paths []string, from string) (nearest string, ok bool) {
	fromSteps, longest := strings.Split(from, "."), -1
	for _, path := range paths {
		steps, shared := strings.Split(path, "."), 0
		for ; shared < min(len(steps)-1, len(fromSteps)); shared++ {
			if name, _, _ := strings.Cut(fromSteps[shared], "["); name != strings.TrimSuffix(steps[shared], "[]") {
				break
			}
			steps[shared] = fromSteps[shared]
		}
		if shared > longest {
			nearest, longest = strings.Join(steps, "."), shared
		}
	}
	return nearest, longest >= 0
}
