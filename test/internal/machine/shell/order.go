package shell

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// tac needs room in $TMPDIR to turn its standard input round, as GNU's does for a pipe.
func tac(_ context.Context, p *Process) error {
	flags := p.Flags()
	text, err := p.filterInput(flags)
	if err != nil {
		return err
	}
	if flags.NArg() == 0 {
		spool := cmp.Or(p.env.Get("TMPDIR").String(), "/tmp") + "/tac"
		if _, err := p.session.Files.openWriter(spool, true); err != nil {
			return err
		}
		_ = p.session.Files.Remove(spool) // another tac may have got there first
	}
	lines := splitLines(text)
	slices.Reverse(lines)
	p.PrintLines(lines)
	return nil
}

// rev knows only ASCII.
func rev(_ context.Context, p *Process) error {
	text, err := p.filterInput(p.Flags())
	if err != nil {
		return err
	}
	data := []byte(text)
	for line := range bytes.SplitSeq(data, []byte("\n")) {
		slices.Reverse(line)
	}
	_, err = p.Stdout.Write(data)
	return err
}

var leadingNumber = regexp.MustCompile(`^\s*-?\d+`)

// sortLines takes one key, which runs from a field to the end of the line.
func sortLines(_ context.Context, p *Process) error {
	flags := p.Flags()
	numeric := flags.BoolP("numeric-sort", "n", false, "")
	reverse := flags.BoolP("reverse", "r", false, "")
	unique := flags.BoolP("unique", "u", false, "")
	stable := flags.BoolP("stable", "s", false, "")
	separator := flags.StringP("field-separator", "t", "", "")
	field := flags.IntP("key", "k", 1, "")
	text, err := p.filterInput(flags)
	if err != nil {
		return err
	}
	if *field != 1 && len(*separator) != 1 {
		return errors.New("-k needs -t with one character")
	}
	compare := func(a, b string) int {
		a, b = fromField(a, *separator, *field), fromField(b, *separator, *field)
		if *numeric {
			return cmp.Compare(numberIn(a), numberIn(b))
		}
		return strings.Compare(a, b)
	}
	lines := splitLines(text)
	if !*stable && !*unique {
		slices.Sort(lines)
	}
	slices.SortStableFunc(lines, compare)
	if *unique {
		lines = slices.CompactFunc(lines, func(a, b string) bool { return compare(a, b) == 0 })
	}
	if *reverse {
		slices.Reverse(lines)
	}
	p.PrintLines(lines)
	return nil
}

func fromField(line, separator string, field int) string {
	for range field - 1 {
		_, line, _ = strings.Cut(line, separator)
	}
	return line
}

func numberIn(line string) int {
	n, _ := strconv.Atoi(strings.TrimSpace(leadingNumber.FindString(line))) // no number counts as 0
	return n
}
