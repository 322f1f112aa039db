package shell

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// namedHome matches ~user, which the interpreter looks up in the host's users.
var namedHome = regexp.MustCompile(`^~[^/]`)

// parse accepts only POSIX shell, but returns the script as Bash reads it: only
// then can the interpreter run export and readonly, and that is how it reads
// the text given to eval and trap. What Bash would read differently is refused.
func parse(name, script string) (*syntax.File, error) {
	if _, err := syntax.NewParser(syntax.Variant(syntax.LangPOSIX)).Parse(strings.NewReader(script), name); err != nil {
		return nil, err
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(script), name)
	if err != nil {
		return nil, err
	}
	for node := range syntax.Preorder(file) {
		if what := unsupported(node); what != "" {
			return nil, fmt.Errorf("%s:%s: %s is not supported", name, node.Pos(), what)
		}
	}
	return file, nil
}

// unsupported names what is wrong with a node, if anything.
func unsupported(node syntax.Node) string {
	switch node := node.(type) {
	case *syntax.TestClause, *syntax.ArithmCmd, *syntax.LetClause, *syntax.TimeClause, *syntax.CoprocClause:
		return "Bash syntax"
	case *syntax.DeclClause:
		computed := slices.ContainsFunc(node.Args, func(a *syntax.Assign) bool { return a.Name == nil })
		if computed || !slices.Contains([]string{"export", "readonly", "local"}, node.Variant.Value) {
			return "this form of " + node.Variant.Value
		}
	case *syntax.CallExpr:
		return braceExpansion(node.Args)
	case *syntax.WordIter:
		return braceExpansion(node.Items)
	case *syntax.Word:
		if startsWithNamedHome(node) {
			return "~user"
		}
	}
	return ""
}

func braceExpansion(words []*syntax.Word) string {
	for _, word := range words {
		if syntax.SplitBraces(&syntax.Word{Parts: word.Parts}) {
			return "brace expansion"
		}
	}
	return ""
}

func startsWithNamedHome(word *syntax.Word) bool {
	if len(word.Parts) == 0 {
		return false
	}
	lit, ok := word.Parts[0].(*syntax.Lit)
	return ok && namedHome.MatchString(lit.Value)
}
