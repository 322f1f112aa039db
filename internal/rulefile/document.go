package rulefile

import (
	"fmt"
	"regexp"
	"strings"

	"k8s.io/kube-openapi/pkg/validation/spec"
)

// document is one resource of a file, and what has been found in it.
type document struct {
	file string
	// ours is set if the resource is, or tries to be, about node repair.
	ours   bool
	schema *spec.Schema
	// lines holds the line of each field, by path. The resource's own path is empty.
	lines map[string]int
	// broken holds the fields whose value was left out. Later checks would only find them empty.
	broken   map[string]bool
	problems []Problem
}

// report records a problem at the field's line or, if the field is absent, at its parent's.
func (d *document) report(severity Severity, path, format string, args ...any) {
	line := 0
	for at := path; ; at = parent(at) {
		if d.broken[at] {
			return
		}
		if line == 0 {
			line = d.lines[at]
		}
		if at == "" {
			break
		}
	}
	d.problems = append(d.problems, Problem{d.file, line, severity, path, fmt.Sprintf(format, args...)})
}

// reject reports a mistake that leaves the field with no value.
func (d *document) reject(path, format string, args ...any) {
	d.report(Mistake, path, format, args...)
	d.broken[path] = true
}

func parent(path string) string { return path[:max(strings.LastIndexAny(path, ".["), 0)] }

func join(path, field string) string {
	if path == "" {
		return field
	}
	return path + "." + field
}

// labelKey is the end of a path into labels or annotations, whose keys can hold dots.
var labelKey = regexp.MustCompile(`(?:[lL]abels|annotations)\.(.+)`)

// lastField is the end of a path, such as healers[0].
func lastField(path string) string {
	if match := labelKey.FindStringSubmatch(path); match != nil {
		return match[1]
	}
	return path[strings.LastIndexByte(path, '.')+1:]
}
