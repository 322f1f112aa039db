package rulefile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxValues bounds a file once its aliases are expanded.
const maxValues = 1_000_000

// parse returns the file's documents.
func parse(file File) ([]*yaml.Node, error) {
	if len(file.Data) > MaxBytes {
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB. Give only the NodeRepairers and NodeOperations", file.Name, MaxBytes>>20)
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), file.Data)
	if err != nil || !utf8.Valid(text) || bytes.IndexByte(text, 0) >= 0 {
		return nil, fmt.Errorf("%s is not UTF-8 text, so kubectl cannot read it either. If it holds rules, save it as UTF-8", file.Name)
	}
	if bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")) {
		text = jsonAsYAML(text)
	}

	var roots []*yaml.Node
	budget := maxValues
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var doc yaml.Node
		if err := decoder.Decode(&doc); errors.Is(err, io.EOF) {
			return roots, nil
		} else if err != nil {
			return nil, syntaxError(file.Name, string(text), err)
		}
		if !expandAliases(&doc, &budget) {
			return nil, fmt.Errorf("%s has more than the limit of %d values once its aliases are expanded. Write the values out", file.Name, maxValues)
		}
		roots = append(roots, doc.Content...)
	}
}

var (
	// nextObject is the seam between JSON objects that follow one another, as jq prints them.
	nextObject = regexp.MustCompile(`(}\s*\n)\{`)
	// surrogates is how JSON escapes an emoji.
	surrogates = regexp.MustCompile(`(?i)\\ud[89ab]\w\w\\ud[c-f]\w\w`)
)

// jsonAsYAML rewrites the two things that JSON has and YAML lacks. Every line keeps its number.
func jsonAsYAML(text []byte) []byte {
	return surrogates.ReplaceAllFunc(nextObject.ReplaceAll(text, []byte("$1--- {")), func(escaped []byte) []byte {
		var character string
		if json.Unmarshal(fmt.Appendf(nil, `"%s"`, escaped), &character) != nil {
			return escaped
		}
		return []byte(character)
	})
}

// expandAliases puts each alias's target in its place, and reports whether the budget of values sufficed.
func expandAliases(node *yaml.Node, budget *int) bool {
	for i, child := range node.Content {
		if child.Kind == yaml.AliasNode {
			node.Content[i] = child.Alias
		}
		if *budget--; *budget < 0 || !expandAliases(node.Content[i], budget) {
			return false
		}
	}
	return true
}

// stumbles are the usual reasons for a syntax error, of which the parser's own message says little.
var stumbles = []struct {
	line   *regexp.Regexp
	advice string
}{
	{regexp.MustCompile(`^\s*\{\{`), "this is a Helm template. Render it first: helm template -n kube-system CHART | noderepair rules check -"},
	{regexp.MustCompile(`^Name:\s`), "this is the output of kubectl describe. Give rules as from kubectl get -o yaml, and a node after --paste"},
	{regexp.MustCompile("^```"), "this is a Markdown code fence, which kubectl cannot read either. Remove it"},
	{regexp.MustCompile(`^\s*//`), "neither JSON nor YAML has // comments. Remove the line"},
	{regexp.MustCompile(`^ *\t\s*[\w-]`), "this line is indented with a tab, which YAML forbids. Use spaces"},
	{regexp.MustCompile(`(^ *|[:-])\x{a0}`), "this line has a no-break space, as in text copied from a web page. Use ordinary spaces"},
}

func syntaxError(name, text string, err error) error {
	lines := strings.Split(text, "\n")
	for _, stumble := range stumbles {
		if i := slices.IndexFunc(lines, stumble.line.MatchString); i >= 0 {
			return fmt.Errorf("%s:%d: %s", name, i+1, stumble.advice)
		}
	}
	return fmt.Errorf("%s is not valid YAML or JSON: %s. Check the indentation, colons and quotes there and just before",
		name, strings.TrimPrefix(err.Error(), "yaml: "))
}

// entry is a key of a mapping, with its value.
type entry struct{ key, value *yaml.Node }

// entries returns what a mapping holds, including what it takes over with <<.
func entries(mapping *yaml.Node) []entry {
	if mapping.Kind != yaml.MappingNode {
		return nil
	}
	var own, merged []entry
	has := map[string]bool{}
	for pair := range slices.Chunk(mapping.Content, 2) {
		switch key, value := pair[0], pair[1]; {
		case key.Tag != "!!merge":
			own, has[key.Value] = append(own, entry{key, value}), true
		case value.Kind == yaml.SequenceNode:
			for _, source := range value.Content {
				merged = append(merged, entries(source)...)
			}
		default:
			merged = append(merged, entries(value)...)
		}
	}
	for _, e := range merged {
		if !has[e.key.Value] {
			own, has[e.key.Value] = append(own, e), true
		}
	}
	return own
}

// child returns the value of a key, or an empty node.
func child(mapping *yaml.Node, key string) *yaml.Node {
	for _, e := range entries(mapping) {
		if e.key.Value == key {
			return e.value
		}
	}
	return &yaml.Node{}
}

// scalar reads a value as kubectl does. That follows YAML 1.1, where a bare yes or off is a boolean.
func scalar(node *yaml.Node) any {
	var value any
	var truth bool
	switch {
	case node.Tag == "!!str" && node.Style == 0 && node.Decode(&truth) == nil:
		return truth
	case node.Tag == "!!timestamp" || node.Decode(&value) != nil:
		return node.Value
	}
	return value
}
