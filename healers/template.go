package healers

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/healers/internal/oos"
)

const (
	instancePlaceholder = "$(INSTANCE_ID)"
	regionPlaceholder   = "$(REGION_ID)"

	// maxParameterBytes fits in the URL of a call even if every byte must be escaped.
	maxParameterBytes = 8 << 10
)

var (
	templateName    = regexp.MustCompile(`^[\w-]{1,200}$`)
	templateVersion = regexp.MustCompile(`^(v\d{1,9})?$`)

	// These two are matched against compact JSON.
	wholePlaceholder = regexp.MustCompile(`[:,\[]"\$\((INSTANCE|REGION)_ID\)"`)
	namedInstance    = regexp.MustCompile(`"i-[a-z0-9]+"|\bi-[a-z0-9]{16,}\b`)
)

// resolveTemplate returns a template's whole parameters, with placeholders for the node.
// The same parameters give the same text, since an approval is bound to it.
func resolveTemplate(template *v1beta1.Template) (string, error) {
	switch {
	case !templateName.MatchString(template.Name):
		return "", fmt.Errorf("spec.template.name is %.80q: set it to the name of an OOS template, which has only letters, digits, - and _", template.Name)
	case !templateVersion.MatchString(template.Version):
		return "", fmt.Errorf("spec.template.version is %.80q: write it like v2, or remove it to use the latest", template.Version)
	}
	parameters, err := decodeParameters(template)
	if err != nil {
		return "", err
	}
	text := compactJSON(parameters)
	if err := checkParameters(parameters, text); err != nil {
		return "", err
	}
	if !strings.Contains(text, instancePlaceholder) {
		parameters["regionId"] = regionPlaceholder
		parameters["targets"] = oos.Instance{Region: regionPlaceholder, ID: instancePlaceholder}.Targets()
	}
	return compactJSON(parameters), nil
}

// decodeParameters has no type to decode into: the template alone knows it.
func decodeParameters(template *v1beta1.Template) (map[string]any, error) {
	parameters := map[string]any{}
	if template.Parameters == nil || template.Parameters.Raw == nil {
		return parameters, nil
	}
	decoder := json.NewDecoder(bytes.NewReader(template.Parameters.Raw))
	decoder.UseNumber()
	if decoder.Decode(&parameters) != nil || parameters == nil {
		return nil, errors.New("spec.template.parameters is not an object: write it as names with values, such as {timeout: 60}")
	}
	return parameters, nil
}

// checkParameters keeps a template on the node that its job is for.
func checkParameters(parameters map[string]any, text string) error {
	_, hasTargets := parameters["targets"]
	region, hasRegion := parameters["regionId"]
	rest := wholePlaceholder.ReplaceAllString(text, "")
	switch {
	case hasTargets:
		return errors.New("spec.template.parameters has targets: remove it, as the bot supplies the node's instance")
	case hasRegion && region != regionPlaceholder:
		return errors.New("spec.template.parameters has a regionId: remove it, as the bot supplies the node's region, or set it to " + regionPlaceholder)
	case namedInstance.MatchString(text):
		return fmt.Errorf("spec.template.parameters names the instance %.64s: replace it with %s, which stands for the node's",
			strings.Trim(namedInstance.FindString(text), `"`), instancePlaceholder)
	case strings.Contains(rest, instancePlaceholder), strings.Contains(rest, regionPlaceholder):
		return errors.New("spec.template.parameters has " + instancePlaceholder + " or " + regionPlaceholder + " inside other text: make it a whole value")
	case len(text) > maxParameterBytes:
		return fmt.Errorf("spec.template.parameters has %d bytes as JSON, and OOS has room for %d: move the long values into the template", len(text), maxParameterBytes)
	}
	return nil
}

// compactJSON sorts names, and leaves <, > and & readable for an approver.
func compactJSON(parameters map[string]any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(parameters) // what was decoded from JSON always encodes
	return strings.TrimSpace(text.String())
}

// aim puts the instance in place of the placeholders. Neither of its parts needs escaping.
func aim(parameters string, instance oos.Instance) string {
	return strings.NewReplacer(instancePlaceholder, instance.ID, regionPlaceholder, instance.Region).Replace(parameters)
}
