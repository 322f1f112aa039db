package doctor

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/yaml"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/deploy"
)

const fixCRDs = "Run: noderepair crds | kubectl apply --server-side --force-conflicts -f -"

// definition is one of our CRDs.
type definition struct {
	plural string
	// hallmark is a field of the spec that each of our versions has, and ACK's schema does not.
	hallmark string
}

var ourDefinitions = []definition{{"noderepairers", "limits"}, {"nodeoperations", "risk"}, {"nodejobs", "nodeUID"}}

func (d definition) name() string { return d.plural + "." + v1beta1.GroupVersion.Group }

// object is JSON of any shape, as a schema is.
type object = map[string]any

// crd is the part of a CustomResourceDefinition that decides what the bot can store.
type crd struct {
	Spec struct {
		Scope    string `json:"scope"`
		Versions []struct {
			Name         string `json:"name"`
			Served       bool   `json:"served"`
			Subresources object `json:"subresources"`
			Schema       struct {
				Root object `json:"openAPIV3Schema"`
			} `json:"schema"`
		} `json:"versions"`
	} `json:"spec"`
}

// served returns the schema of our version, and how it is served. Both are nil if it is not.
func (c crd) served() (schema, manner object) {
	for _, v := range c.Spec.Versions {
		if v.Name == v1beta1.GroupVersion.Version && v.Served {
			return v.Schema.Root, object{"scope": c.Spec.Scope, "subresources": v.Subresources}
		}
	}
	return nil, nil
}

func (c *cluster) installed(ctx context.Context, d definition) (crd, error) {
	return getJSON[crd](ctx, c.core.RESTClient().Get().AbsPath("/apis/apiextensions.k8s.io/v1/customresourcedefinitions", d.name()))
}

func (d definition) shipped() (shipped crd, err error) {
	text, err := deploy.Chart.ReadFile(fmt.Sprintf("chart/crds/%s_%s.yaml", v1beta1.GroupVersion.Group, d.plural))
	if err != nil {
		return shipped, err
	}
	return shipped, yaml.Unmarshal(text, &shipped)
}

func (d definition) isForeign(installed crd) bool {
	schema, _ := installed.served()
	for _, key := range []string{"properties", "spec", "properties", d.hallmark} {
		schema, _ = schema[key].(object)
	}
	return schema == nil
}

func (e *exam) definitions(ctx context.Context) Result {
	var results []Result
	for _, d := range ourDefinitions {
		results = append(results, e.definition(ctx, d))
	}
	return worst(results, ok("all %d are installed, with this version's schema", len(ourDefinitions)))
}

func (e *exam) definition(ctx context.Context, d definition) Result {
	installed, err := e.installed(ctx, d)
	switch {
	case apierrors.IsNotFound(err):
		return failed("%s is not installed", d.name()).fix(fixCRDs)
	case err != nil:
		return e.unread("the CRDs", err)
	case d.isForeign(installed):
		return failed("%s has another product's schema", d.name()).fix(fixRival)
	}
	shipped, err := d.shipped()
	if err != nil {
		return failed("this build lacks the CRD %s: %v", d.name(), err).fix("Build noderepair from a complete checkout")
	}
	wantSchema, wantManner := shipped.served()
	gotSchema, gotManner := installed.served()
	if paths := append(differences(wantManner, gotManner, ""), differences(wantSchema, gotSchema, "")...); paths != nil {
		return failed("%s is from another version, and differs at %s", d.name(), list(paths, ", ")).fix(fixCRDs)
	}
	return ok("")
}

// differences returns the paths at which got lacks what want has. What got has besides, as after
// a rollback, does no harm. Nor do descriptions.
func differences(want, got object, path string) []string {
	var paths []string
	for _, key := range slices.Sorted(maps.Keys(want)) {
		at := path
		if key != "properties" {
			at = strings.TrimPrefix(path+"."+key, ".")
		}
		wantObject, nested := want[key].(object)
		gotObject, _ := got[key].(object)
		switch {
		case nested && gotObject != nil:
			paths = append(paths, differences(wantObject, gotObject, at)...)
		case nested || key != "description" && !reflect.DeepEqual(want[key], got[key]):
			paths = append(paths, at)
		}
	}
	return paths
}
