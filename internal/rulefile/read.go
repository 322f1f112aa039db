package rulefile

import (
	"encoding/json"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/kube-openapi/pkg/validation/spec"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/internal/spelling"
)

// resource is a document and the object that it was meant to be.
type resource[T any] struct {
	*document
	name   string
	object T
}

// read takes in one document, or each item of a List.
func (c *checker) read(file string, root *yaml.Node) {
	if root.Tag == "!!null" {
		return
	}
	if items := child(root, "items"); items.Kind == yaml.SequenceNode {
		for _, item := range items.Content {
			c.read(file, item)
		}
		return
	}
	d := &document{file: file, lines: map[string]int{"": root.Line}, broken: map[string]bool{}}
	c.documents = append(c.documents, d)

	switch kindOf(root) {
	case kindRepairer:
		c.repairers = put(c.repairers, decode[v1beta1.NodeRepairer](d, root, c.chart.repairerSchema, c.namespace))
	case kindOperation:
		c.operations = put(c.operations, decode[v1beta1.NodeOperation](d, root, c.chart.operationSchema, c.namespace))
	case kindExecutor:
		d.ours = true
		d.report(Note, "", "ACK's %s is not needed, because a rule names a NodeOperation itself; leave it out, as the cluster will not know the kind", kindExecutor)
	case "":
		d.report(Mistake, "", "this is not a Kubernetes resource, so kubectl would refuse it; give it apiVersion and kind, or remove it")
	}
}

// kindOf returns the kind that the document was meant to have.
func kindOf(root *yaml.Node) string {
	kinds := []string{kindRepairer, kindOperation, kindJob, kindExecutor}
	kind, apiVersion := child(root, "kind").Value, child(root, "apiVersion").Value
	_, ourGroup := spelling.Typo(apiVersion, []string{v1beta1.GroupVersion.String()})
	if _, nearOurs := spelling.Typo(kind, kinds[:1]); slices.Contains(kinds, kind) || !ourGroup && !nearOurs {
		return kind
	}
	if meant, ok := spelling.Meant(kind, kinds[:2]); ok {
		return meant
	}
	if body := child(root, "spec"); body.Kind == yaml.MappingNode && child(body, "rules").IsZero() {
		return kindOperation
	}
	return kindRepairer
}

// decode checks the document as the API server would, and returns all of it that makes sense.
func decode[T any](d *document, root *yaml.Node, schema *spec.Schema, namespace string) resource[T] {
	d.ours, d.schema = true, schema
	r := resource[T]{document: d}
	var head metav1.PartialObjectMetadata
	data, err := json.Marshal(d.walk(root, schema, ""))
	if err == nil {
		err = json.Unmarshal(data, &head)
	}
	if err == nil {
		err = json.Unmarshal(data, &r.object)
	}
	if err != nil {
		d.reject("", "the resource cannot be read: %v", err)
	}
	r.name = head.Name
	d.checkMetadata(&head.ObjectMeta, namespace)
	return r
}

func (d *document) checkMetadata(meta *metav1.ObjectMeta, namespace string) {
	const path = "metadata.namespace"
	if meta.Namespace == "" {
		d.report(Warning, path, "there is no namespace, and the bot reads only %s; add namespace: %[1]s, or apply with -n %[1]s", namespace)
	} else if meta.Namespace != namespace {
		d.reject(path, "the bot would not see this in the namespace %q; set namespace to %s, or check with -n if the bot runs elsewhere", meta.Namespace, namespace)
	}
	meta.ManagedFields = nil // The API server makes its own.
	for _, err := range validation.ValidateObjectMeta(meta, meta.Namespace != "", validation.NameIsDNSSubdomain, field.NewPath("metadata")) {
		// The rest of the text is a regular expression.
		text, _, _ := strings.Cut(err.Error(), " (e.g. ")
		d.report(Mistake, err.Field, "%s", text)
	}
}

// put adds a resource as kubectl apply would: in place of an earlier one of the same name.
func put[T any](list []resource[T], r resource[T]) []resource[T] {
	i := slices.IndexFunc(list, func(earlier resource[T]) bool { return earlier.name == r.name })
	if i < 0 {
		return append(list, r)
	}
	r.report(Warning, "metadata.name", "%s is also at %s:%d; applying this one replaces that one, so only this one is checked in full",
		r.name, list[i].file, list[i].lines["metadata.name"])
	list[i] = r
	return list
}
