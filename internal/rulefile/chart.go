package rulefile

import (
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/kube-openapi/pkg/validation/spec"
	"sigs.k8s.io/yaml"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/deploy"
)

const (
	kindRepairer  = "NodeRepairer"
	kindOperation = "NodeOperation"
	kindJob       = "NodeJob"
	// kindExecutor exists only in ACK's add-on.
	kindExecutor = "NodeOperationExecutor"
)

// chart is what an install puts into the cluster.
type chart struct {
	repairerSchema, operationSchema *spec.Schema
	defaults                        v1beta1.NodeRepairer
}

func readChart() (c chart, err error) {
	var errs [3]error
	c.repairerSchema, errs[0] = readSchema("noderepairers", kindRepairer)
	c.operationSchema, errs[1] = readSchema("nodeoperations", kindOperation)
	c.defaults.Name = v1beta1.DefaultRepairerName
	c.defaults.Spec, errs[2] = readChartFile[v1beta1.NodeRepairerSpec]("default-rules.yaml")
	return c, errors.Join(errs[:]...)
}

func readChartFile[T any](name string) (content T, err error) {
	data, err := deploy.Chart.ReadFile("chart/" + name)
	if err != nil {
		return content, err
	}
	err = yaml.Unmarshal(data, &content)
	return content, err
}

// definition is the part of a CustomResourceDefinition that holds the schemas.
type definition struct {
	Spec struct {
		Versions []struct {
			Name   string `json:"name"`
			Schema struct {
				OpenAPI spec.Schema `json:"openAPIV3Schema"`
			} `json:"schema"`
		} `json:"versions"`
	} `json:"spec"`
}

// readSchema returns a resource's schema, completed with what the API server asks of every resource.
func readSchema(plural, kind string) (*spec.Schema, error) {
	crd, err := readChartFile[definition](fmt.Sprintf("crds/%s_%s.yaml", v1beta1.GroupVersion.Group, plural))
	if err != nil {
		return nil, err
	}
	for _, version := range crd.Spec.Versions {
		if version.Name == v1beta1.GroupVersion.Version {
			return version.Schema.OpenAPI.
				SetProperty("apiVersion", *spec.StringProperty().WithEnum(v1beta1.GroupVersion.String())).
				SetProperty("kind", *spec.StringProperty().WithEnum(kind)).
				SetProperty("metadata", *metadataSchema()).
				AddRequired("apiVersion", "kind", "metadata"), nil
		}
	}
	return nil, fmt.Errorf("%s has no version %s", plural, v1beta1.GroupVersion.Version)
}

// metadataSchema has types for the fields that people write, and only names for those that servers do.
func metadataSchema() *spec.Schema {
	schema := new(spec.Schema).Typed("object", "").WithRequired("name")
	for name := range (metav1.ObjectMeta{}).SwaggerDoc() {
		if name != "" {
			schema.SetProperty(name, spec.Schema{})
		}
	}
	text := spec.StringProperty()
	return schema.SetProperty("name", *text).SetProperty("namespace", *text).
		SetProperty("labels", *spec.MapProperty(text)).SetProperty("annotations", *spec.MapProperty(text))
}
