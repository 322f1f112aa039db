package paste

import (
	"fmt"
	"regexp"
	"strings"
)

const rightCommand = "kubectl describe node NAME | noderepair diagnose"

// impression is what a source seems to be, for when no source shows a node.
type impression struct{ name, looksLike string }

// firstLines tell other output by how it begins.
var firstLines = []struct {
	pattern   *regexp.Regexp
	looksLike string
}{
	{regexp.MustCompile(`^(?:NAMESPACE )?NAME READY STATUS`), "a list of pods (kubectl get pods -o wide shows their nodes)"},
	{regexp.MustCompile(`^(?:[Ee]rror|Unable to connect|The connection to the server|No resources found)`), "an error message in place of a command's output"},
	{logLine, "a log with no known sign of a node fault"},
}

var plainKind = regexp.MustCompile(`^[A-Za-z ]{1,60}$`)

func (r *reader) looksLike(text string, isText bool) string {
	switch {
	case !isText:
		return "binary data (unpack an archive, and save text as UTF-8)"
	case strings.TrimSpace(text) == "":
		return "empty"
	case r.otherKind == kindPod:
		return "a pod, not a node (kubectl get pod POD -o wide shows its node)"
	case r.otherKind == kindEvent:
		return "events of other objects than nodes"
	case plainKind.MatchString(r.otherKind):
		return "an object of another kind (" + r.otherKind + ")"
	}
	for _, first := range firstLines {
		if startsWith(first.pattern, r.firstLine) {
			return first.looksLike
		}
	}
	return "text with no node condition, event or known sign of a fault"
}

func refusal(seen []impression) error {
	const maxListed = 3
	var listed []string
	for _, source := range seen[:min(len(seen), maxListed)] {
		listed = append(listed, source.name+" seems to be "+source.looksLike)
	}
	if len(seen) > maxListed {
		listed = append(listed, fmt.Sprintf("%d more show no node either", len(seen)-maxListed))
	}
	return fmt.Errorf("found nothing about a node: %s. Run: %s", strings.Join(listed, "; "), rightCommand)
}
