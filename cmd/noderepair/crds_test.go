package main

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
)

func TestCRDsAreSeparateDocuments(t *testing.T) {
	out, err := invoke(t, "noderepair", "crds")
	if err != nil {
		t.Fatal(err)
	}
	var names []string
	for document := range strings.SplitSeq(out, "\n---\n") {
		var crd metav1.PartialObjectMetadata
		if err := yaml.Unmarshal([]byte(document), &crd); err != nil {
			t.Fatal(err)
		}
		names = append(names, strings.TrimSuffix(crd.Name, ".nodes.alibabacloud.com"))
	}
	if diff := cmp.Diff([]string{"nodejobs", "nodeoperations", "noderepairers"}, names); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
