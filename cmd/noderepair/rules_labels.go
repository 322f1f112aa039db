package main

import (
	"bytes"
	"regexp"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/noderepair/noderepair/internal/paste"
)

// maxLabelledBytes keeps a dump of a whole cluster from being decoded a second time.
const maxLabelledBytes = 16 << 20

// addLabels gives the nodes what rules go by and paste.Read passes over: labels,
// and the capacity that shows devices. It reads only intact output, because half
// of a node's labels would give a wrong answer where none gives a warning.
func addLabels(nodes []paste.Node, sources []paste.Source) {
	byName := map[string]corev1.Node{}
	for _, source := range sources {
		if len(source.Data) > maxLabelledBytes {
			continue
		}
		text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), source.Data)
		if err != nil {
			continue
		}
		for _, node := range append(describedNodes(string(text)), savedNodes(text)...) {
			if len(node.Labels) > 0 {
				byName[node.Name] = node
			}
		}
	}
	for _, n := range nodes {
		if whole, ok := byName[n.Node.Name]; ok {
			n.Node.Labels, n.Node.Status.Capacity = whole.Labels, whole.Status.Capacity
		}
	}
}

// savedNodes reads the output of kubectl get -o yaml or json, as far as it parses.
func savedNodes(text []byte) (nodes []corev1.Node) {
	for decoder := yaml.NewYAMLToJSONDecoder(bytes.NewReader(text)); ; {
		var document struct {
			corev1.Node
			Items []corev1.Node `json:"items"`
		}
		if decoder.Decode(&document) != nil {
			return nodes
		}
		nodes = append(append(nodes, document.Node), document.Items...)
	}
}

var (
	// describedPart is a heading of kubectl describe with the indented lines under it.
	describedPart = regexp.MustCompile(`(?m)^(Name|Labels|Capacity):[ \t]*(.*(?:\n[ \t].*)*)`)
	describedPair = regexp.MustCompile(`([\w./-]+)(?:=|:[ \t]+)(\S*)`)
)

func describedNodes(text string) (nodes []corev1.Node) {
	for _, part := range describedPart.FindAllStringSubmatch(text, -1) {
		heading, body := part[1], part[2]
		if heading == "Name" {
			node := corev1.Node{Status: corev1.NodeStatus{Capacity: corev1.ResourceList{}}}
			node.Name, node.Labels = strings.TrimSpace(body), map[string]string{}
			nodes = append(nodes, node)
		}
		if len(nodes) == 0 {
			continue
		}
		node := &nodes[len(nodes)-1]
		for _, pair := range describedPair.FindAllStringSubmatch(body, -1) {
			if heading == "Labels" {
				node.Labels[pair[1]] = pair[2]
			} else if quantity, err := resource.ParseQuantity(pair[2]); err == nil {
				node.Status.Capacity[corev1.ResourceName(pair[1])] = quantity
			}
		}
	}
	return nodes
}
