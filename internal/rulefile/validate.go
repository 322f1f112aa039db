package rulefile

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	schemaerrors "k8s.io/kube-openapi/pkg/validation/errors"
	"k8s.io/kube-openapi/pkg/validation/spec"
	"k8s.io/kube-openapi/pkg/validation/strfmt"
	"k8s.io/kube-openapi/pkg/validation/validate"

	"github.com/noderepair/noderepair/internal/spelling"
)

// validate runs the API server's validator on one value, whose children have had
// their turn. It returns the value, the one that was meant, or nil.
func (d *document) validate(value any, schema spec.Schema, path string) any {
	schema.Properties, schema.AdditionalProperties, schema.Items = nil, nil, nil
	if either, _ := schema.Extensions.GetBool("x-kubernetes-int-or-string"); either {
		schema.Type, schema.AnyOf = []string{"integer", "string"}, nil
	}
	name := lastField(path)
	for _, err := range validate.NewSchemaValidator(&schema, nil, path, strfmt.Default).Validate(value).Errors {
		failure, ok := errors.AsType[*schemaerrors.Validation](err)
		if !ok {
			d.reject(path, "%s is %s, which is out of range", name, show(value))
			return nil
		}
		switch failure.Code() {
		case schemaerrors.RequiredFailCode:
			absent := strings.TrimPrefix(failure.Name, ".")
			d.reject(absent, "%s is missing, and is required; add it", absent)
		case schemaerrors.MaxItemsFailCode:
			d.report(Mistake, path, "%s has more than the %d items allowed; split it or shorten it", name, *schema.MaxItems)
		case schemaerrors.EnumFailCode, schemaerrors.InvalidTypeCode, schemaerrors.PatternFailCode:
			if len(schema.Enum) > 0 {
				return d.notInEnum(value, schema.Enum, path)
			}
			d.reject(path, "%s is %s; %s", name, show(value), howToWrite(&schema, value))
			return nil
		default:
			_, limit, _ := strings.Cut(failure.Error(), " in body ")
			d.reject(path, "%s is %s, and %s", name, show(value), limit)
			return nil
		}
	}
	return value
}

func (d *document) notInEnum(value any, enum []any, path string) any {
	allowed := make([]string, len(enum))
	for i, v := range enum {
		allowed[i] = fmt.Sprint(v)
	}
	name, word := lastField(path), fmt.Sprint(value)
	d.report(Mistake, path, "%s cannot be %s; %s", name, show(value), spelling.Hint(word, name, allowed))
	if meant, ok := spelling.Meant(word, allowed); ok {
		return meant
	}
	d.broken[path] = true
	return nil
}

var typeNames = map[string]string{
	"array":   "a list, with a - before each item",
	"boolean": "true or false, without quotes",
	"integer": "a whole number, without quotes or a unit",
	"object":  "a set of fields, each as name: value",
	"string":  "text",
}

// howToWrite says what the schema wants in place of the value.
func howToWrite(schema *spec.Schema, value any) string {
	switch _, isText := value.(string); {
	case strings.Contains(schema.Pattern, "ms|s|m|h"):
		return "write a duration such as 90s, 3m or 1h30m"
	case len(schema.Type) > 1:
		return countOrPercentage
	case isText && schema.Pattern != "":
		return "it must match " + schema.Pattern
	case slices.Contains(schema.Type, "string") && isScalar(value):
		return "put it in quotes to make it text"
	}
	return "it must be " + typeNames[schema.Type[0]]
}

func isScalar(value any) bool {
	switch value.(type) {
	case nil, []any, map[string]any:
		return false
	}
	return true
}

// show quotes a value briefly.
func show(value any) string {
	switch value := value.(type) {
	case nil:
		return "empty"
	case string:
		return fmt.Sprintf("%.60q", value)
	case []any:
		return "a list"
	case map[string]any:
		return "a set of fields"
	case bool:
		return fmt.Sprint("the boolean ", value)
	}
	return fmt.Sprint("the number ", value)
}
