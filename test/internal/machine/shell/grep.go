package shell

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/pflag"
)

type grepOptions struct {
	patterns, patternFiles                 []string
	extended, fixed, ignoreCase, wholeLine bool
	invert, count, quiet, onlyMatching     bool
}

func (o *grepOptions) register(flags *pflag.FlagSet) *pflag.FlagSet {
	flags.StringArrayVarP(&o.patterns, "regexp", "e", nil, "")
	flags.StringArrayVarP(&o.patternFiles, "file", "f", nil, "")
	flags.BoolVarP(&o.extended, "extended-regexp", "E", false, "")
	flags.BoolVarP(&o.fixed, "fixed-strings", "F", false, "")
	flags.BoolVarP(&o.ignoreCase, "ignore-case", "i", false, "")
	flags.BoolVarP(&o.wholeLine, "line-regexp", "x", false, "")
	flags.BoolVarP(&o.invert, "invert-match", "v", false, "")
	flags.BoolVarP(&o.count, "count", "c", false, "")
	flags.BoolVarP(&o.quiet, "quiet", "q", false, "")
	flags.BoolVarP(&o.onlyMatching, "only-matching", "o", false, "")
	return flags
}

// grep reads at most one file.
func grep(_ context.Context, p *Process) error {
	var o grepOptions
	lines, err := o.parse(p)
	if err != nil {
		return Fail(statusMisuse, "%v", err)
	}
	find, err := o.compile()
	if err != nil {
		return Fail(statusMisuse, "%v", err)
	}
	var out []string
	selected := 0
	for _, line := range lines {
		matches := find(line)
		if (matches == nil) != o.invert {
			continue
		}
		selected++
		if o.onlyMatching {
			out = append(out, slices.DeleteFunc(slices.Clone(matches), func(match string) bool { return match == "" })...)
		} else {
			out = append(out, line)
		}
	}
	switch {
	case o.quiet:
	case o.count:
		p.Printf("%d\n", selected)
	default:
		p.PrintLines(out)
	}
	if selected == 0 {
		return Exit(1)
	}
	return nil
}

// parse fills in the options, with one pattern to a line, and returns the input.
func (o *grepOptions) parse(p *Process) ([]string, error) {
	operands, err := p.Parse(o.register(p.Flags()), 0, Many)
	if err != nil {
		return nil, err
	}
	if o.patterns == nil && o.patternFiles == nil && len(operands) > 0 {
		o.patterns, operands = operands[:1], operands[1:]
	}
	if o.patterns == nil && o.patternFiles == nil || len(operands) > 1 {
		return nil, errors.New("give a pattern and at most one file")
	}
	if o.patterns != nil {
		o.patterns = strings.Split(strings.Join(o.patterns, "\n"), "\n")
	}
	for _, name := range o.patternFiles {
		text, err := p.read(name)
		if err != nil {
			return nil, err
		}
		o.patterns = append(o.patterns, splitLines(text)...)
	}
	text, err := p.input(operands)
	return splitLines(text), err
}

// compile returns a function that gives the matches in a line, or nil.
func (o *grepOptions) compile() (func(line string) []string, error) {
	if len(o.patterns) == 0 || o.fixed && o.wholeLine && !o.ignoreCase {
		return wholeLines(o.patterns), nil
	}
	if o.fixed && !o.ignoreCase && !o.onlyMatching {
		return substrings(o.patterns), nil
	}
	alternatives := make([]string, len(o.patterns))
	for i, pattern := range o.patterns {
		alternatives[i] = o.translate(pattern)
	}
	expr := "(?:" + strings.Join(alternatives, "|") + ")"
	if o.wholeLine {
		expr = "^" + expr + "$"
	}
	if o.ignoreCase {
		expr = "(?i)" + expr
	}
	re, err := regexp.Compile(expr)
	if err != nil {
		return nil, err
	}
	re.Longest()
	return func(line string) []string { return re.FindAllString(line, -1) }, nil
}

// wholeLines matches by look-up, which stays fast with thousands of patterns.
func wholeLines(patterns []string) func(string) []string {
	matches := make(map[string][]string, len(patterns))
	for i, pattern := range patterns {
		matches[pattern] = patterns[i : i+1]
	}
	return func(line string) []string { return matches[line] }
}

// substrings gives the first pattern that a line holds, far faster than a regexp would.
func substrings(patterns []string) func(string) []string {
	return func(line string) []string {
		if i := slices.IndexFunc(patterns, func(pattern string) bool { return strings.Contains(line, pattern) }); i >= 0 {
			return []string{patterns[i]}
		}
		return nil
	}
}

// basicToExtended swaps the operators that need a backslash in a basic pattern.
var basicToExtended = strings.NewReplacer(
	`\\`, `\\`, `\(`, `(`, `\)`, `)`, `\{`, `{`, `\}`, `}`, `\|`, `|`, `\+`, `+`, `\?`, `?`,
	`(`, `\(`, `)`, `\)`, `{`, `\{`, `}`, `\}`, `|`, `\|`, `+`, `\+`, `?`, `\?`,
)

func (o *grepOptions) translate(pattern string) string {
	switch {
	case o.fixed:
		return regexp.QuoteMeta(pattern)
	case o.extended:
		return pattern
	}
	return basicToExtended.Replace(pattern)
}
