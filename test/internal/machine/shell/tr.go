package shell

import (
	"bytes"
	"context"
	"errors"
	"regexp"
	"strconv"
	"strings"
)

func tr(_ context.Context, p *Process) error {
	flags := p.Flags()
	flags.SetInterspersed(false)
	remove := flags.BoolP("delete", "d", false, "")
	complement := flags.BoolP("complement", "c", false, "")
	sets, err := p.Parse(flags, 1, 2)
	if err != nil {
		return err
	}
	if *remove != (len(sets) == 1) || !*remove && sets[1] == "" {
		return errors.New("give two sets, or one with -d")
	}
	from, to := expandSet(sets[0]), expandSet(sets[len(sets)-1])
	if *complement {
		from = complementOf(from)
	}
	text, err := p.input(nil)
	if err != nil {
		return err
	}
	var pairs []string
	for i, b := range from {
		replacement := ""
		if !*remove {
			replacement = string([]byte{to[min(i, len(to)-1)]})
		}
		pairs = append(pairs, string([]byte{b}), replacement)
	}
	p.Printf("%s", strings.NewReplacer(pairs...).Replace(text))
	return nil
}

var (
	setEscape  = regexp.MustCompile(`\\([0-3]?[0-7]{1,2}|.)`)
	setClasses = strings.NewReplacer(
		"[:lower:]", "a-z", "[:upper:]", "A-Z", "[:digit:]", "0-9", "[:alpha:]", "A-Za-z",
		"[:alnum:]", "0-9A-Za-z", "[:space:]", "\t-\r ", "[:print:]", " -~",
	)
)

// expandSet spells out the classes, escapes and ranges of a set.
func expandSet(set string) []byte {
	set = setEscape.ReplaceAllStringFunc(setClasses.Replace(set), unescape)
	var members []byte
	for i := 0; i < len(set); i++ {
		members = append(members, set[i])
		if i+2 < len(set) && set[i+1] == '-' {
			for b := set[i]; b < set[i+2]; b++ {
				members = append(members, b+1)
			}
			i += 2
		}
	}
	return members
}

func unescape(escape string) string {
	if code, err := strconv.ParseUint(escape[1:], 8, 8); err == nil {
		return string([]byte{byte(code)})
	}
	if char, err := strconv.Unquote(`"` + escape + `"`); err == nil {
		return char
	}
	return escape[1:]
}

func complementOf(set []byte) []byte {
	var others []byte
	for b := range 256 {
		if bytes.IndexByte(set, byte(b)) < 0 {
			others = append(others, byte(b))
		}
	}
	return others
}
