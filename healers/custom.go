package healers

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/noderepair/noderepair/api/v1beta1"
)

const (
	defaultTimeoutSeconds = 300
	maxTimeoutSeconds     = 3600
)

// Custom turns a user's NodeOperation into an Operation, or says what to change in it.
func Custom(custom *v1beta1.NodeOperation) (Operation, error) {
	spec := &custom.Spec
	if isReserved(custom.Name) {
		return Operation{}, fmt.Errorf("%s is the name of a built-in operation: give this NodeOperation another name", custom.Name)
	}
	if err := checkSpec(spec); err != nil {
		return Operation{}, err
	}

	step := v1beta1.Step{Operation: custom.Name, TimeoutSeconds: cmp.Or(spec.Timeout, defaultTimeoutSeconds)}
	var err error
	if template := spec.Template; template != nil {
		step.Action, step.Template, step.TemplateVersion = v1beta1.ActionTemplate, template.Name, template.Version
		step.Parameters, err = resolveTemplate(template)
	} else {
		step.Script, err = resolveScript(spec)
	}
	if err != nil {
		return Operation{}, err
	}

	risk := v1beta1.RiskDisruptive
	if spec.Risk == v1beta1.RiskLow {
		risk = v1beta1.RiskLow
	}
	return oneStep(risk, describe(spec.Description, step), step), nil
}

// isReserved reports whether a built-in operation has the name.
func isReserved(name string) bool {
	return slices.ContainsFunc(Builtins(), func(builtin Operation) bool { return builtin.Name == name })
}

func checkSpec(spec *v1beta1.NodeOperationSpec) error {
	switch {
	case spec.Script != "" && spec.Content != "":
		return errors.New("it has both spec.script and spec.content: remove one of them")
	case spec.Template != nil && spec.Script+spec.Content != "":
		return errors.New("it has both a script and a template: remove spec.template, or spec.script and spec.content")
	case spec.Timeout < 0 || spec.Timeout > maxTimeoutSeconds:
		return fmt.Errorf("spec.timeout is %d: set it to a number of seconds from 1 to %d", spec.Timeout, maxTimeoutSeconds)
	case strings.TrimSpace(spec.Args) == "":
		return nil
	case spec.Template != nil:
		return errors.New("a template takes no spec.args: remove it, and use spec.template.parameters")
	}
	return fmt.Errorf("spec.args is not passed to the script: remove it, and begin the script with the line: set -- %.200s", spec.Args)
}

// resolveScript returns the script as a node's shell can read it, whatever editor saved it.
func resolveScript(spec *v1beta1.NodeOperationSpec) (string, error) {
	decoded, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(strings.Join(strings.Fields(spec.Content), ""), "="))
	if err != nil {
		return "", errors.New("spec.content is not base64: if it holds the script as plain text, rename it to spec.script")
	}
	script := cmp.Or(spec.Script, string(decoded))
	if !utf8.ValidString(script) || strings.ContainsRune(script, 0) {
		return "", errors.New("the script is not UTF-8 text: put it in spec.script as plain text, and remove spec.content")
	}
	script = strings.ReplaceAll(strings.TrimPrefix(script, "\uFEFF"), "\r\n", "\n")
	script = strings.TrimSuffix(script, "\r") // command substitution strips only the last newline
	return script, checkScript(script)
}

// setFlags matches the flags that the set builtin takes too.
var setFlags = regexp.MustCompile(`^(?:[-+](?:[aCeEfuvx]+|[aCeEfuvx]*o[ \t]+\w+)[ \t]*)+$`)

func checkScript(script string) error {
	switch program, flags := interpreter(script); {
	case strings.TrimSpace(script) == "":
		return errors.New("the script is empty: put the commands to run in the NodeOperation's spec.script, or name an OOS template in spec.template")
	case len(script) > maxScriptBytes:
		return fmt.Errorf("the script has %d bytes, and OOS has room for %d: shorten it, or have it call a program on the node", len(script), maxScriptBytes)
	case !slices.Contains([]string{"sh", "ash", "dash", "bash"}, program):
		return fmt.Errorf("the script's #! line names %.40s, and only sh and bash are run: replace that line with %.40s - <<'END' and add a last line END", program, program)
	case setFlags.MatchString(flags):
		return fmt.Errorf("flags on the script's #! line are not passed on: remove %.80s there, and add as line 2: set %.80[1]s", flags)
	case strings.Trim(flags, "-") != "": // a lone - or -- changes nothing
		return fmt.Errorf("flags on the script's #! line are not passed on: remove %.80s there, and set options on line 2, as in: set -eu", flags)
	}
	return nil
}
