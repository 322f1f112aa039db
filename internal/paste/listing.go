package paste

import (
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/noderepair/noderepair/internal/diagnosis"
)

var (
	nodeStart   = regexp.MustCompile(`^(?:node/)?([\w<][\w.<>*-]*) (Ready|NotReady|Unknown)(,SchedulingDisabled)?(?:$| (?:\S+ )?` + ageCell + `(?: |$)| (?:\S+ )?v1\.| <none>)`)
	runtimeCell = regexp.MustCompile(`\b(?:containerd|docker|cri-o)://\S+`)
)

// isNodeRow is true of a row of kubectl get nodes.
func isNodeRow(text string) bool {
	groups, _ := cutMatch(nodeStart, text)
	// Two words alone may be prose, but a name with a digit or a dash is not.
	return groups != nil && (len(strings.Fields(groups[0])) > 2 || strings.ContainsAny(groups[1], "0123456789-") && groups[2] != "Unknown")
}

func (r *reader) readNodeRow(text string) {
	groups, _ := cutMatch(nodeStart, bareRow(text))
	node := draft{name: groups[1], kind: kindNode, listed: corev1.ConditionFalse, cordoned: groups[3] != ""}
	if groups[2] == "Ready" {
		node.listed = corev1.ConditionTrue
	}
	node.info.ContainerRuntimeVersion = runtimeCell.FindString(text)
	r.all.add(node, r.source)
}

// readColumns reads custom columns that are named after conditions, and reports whether the line was one of theirs.
func (r *reader) readColumns(text string) bool {
	first, _ := cutWord(text)
	if first != "NAME" && first != "NODE" && r.columns == nil {
		return false
	}
	cells := strings.Fields(text)
	if first == "NAME" || first == "NODE" {
		r.columns = nil
		// Many other kinds have a READY column.
		if first == "NODE" || r.askedForNodes || slices.ContainsFunc(cells, func(cell string) bool { return cell != "READY" && diagnosis.KnowsCondition(cell) }) {
			r.columns = cells
		}
		return false
	}
	node := draft{name: first, kind: kindNode}
	for i, column := range r.columns[:min(len(r.columns), len(cells))] {
		if column == "READY" {
			column = string(corev1.NodeReady)
		}
		if status := parseStatus(cells[i]); status != "" && diagnosis.KnowsCondition(column) {
			node.setCondition(corev1.NodeCondition{Type: corev1.NodeConditionType(column), Status: status})
		}
	}
	if len(node.conditions) == 0 {
		r.columns = nil
		return false
	}
	r.all.add(node, r.source)
	return true
}
