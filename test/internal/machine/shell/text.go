package shell

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"
)

// filterInput parses the arguments of a filter that takes at most one file,
// and returns its input.
func (p *Process) filterInput(flags *pflag.FlagSet) (string, error) {
	names, err := p.Parse(flags, 0, 1)
	if err != nil {
		return "", err
	}
	return p.input(names)
}

func splitLines(text string) []string {
	if text == "" {
		return nil
	}
	return strings.Split(strings.TrimSuffix(text, "\n"), "\n")
}

func base64Codec(_ context.Context, p *Process) error {
	const lineLength = 76
	flags := p.Flags()
	decode := flags.BoolP("decode", "d", false, "")
	text, err := p.filterInput(flags)
	if err != nil {
		return err
	}
	if !*decode {
		for line := range slices.Chunk(base64.StdEncoding.AppendEncode(nil, []byte(text)), lineLength) {
			p.Printf("%s\n", line)
		}
		return nil
	}
	data, err := base64.StdEncoding.DecodeString(text)
	if err != nil {
		return errors.New("invalid input")
	}
	_, err = p.Stdout.Write(data)
	return err
}

func head(_ context.Context, p *Process) error {
	return p.printPart(func(count string, total int) (int, int, error) {
		n, err := parseCount(count)
		return 0, min(n, total), err
	})
}

func tail(_ context.Context, p *Process) error {
	return p.printPart(func(count string, total int) (int, int, error) {
		n, err := parseCount(strings.TrimPrefix(count, "+"))
		if strings.HasPrefix(count, "+") {
			return min(max(n-1, 0), total), total, err
		}
		return max(total-n, 0), total, err
	})
}

// bareCount matches the old form of -n, as in "head -5".
var bareCount = regexp.MustCompile(`^-\d+$`)

// printPart prints the lines or bytes that span picks, given the count asked
// for and how many there are.
func (p *Process) printPart(span func(count string, total int) (from, to int, err error)) error {
	if len(p.Args) > 1 && bareCount.MatchString(p.Args[1]) {
		p = p.child(slices.Concat(p.Args[:1], []string{"-n", p.Args[1][1:]}, p.Args[2:]))
	}
	flags := p.Flags()
	lineCount := flags.StringP("lines", "n", "10", "")
	byteCount := flags.StringP("bytes", "c", "", "")
	text, err := p.filterInput(flags)
	if err != nil {
		return err
	}
	if flags.Changed("bytes") {
		from, to, err := span(*byteCount, len(text))
		if err == nil {
			p.Printf("%s", text[from:to])
		}
		return err
	}
	lines := slices.Collect(strings.Lines(text))
	from, to, err := span(*lineCount, len(lines))
	if err == nil {
		p.Printf("%s", strings.Join(lines[from:to], ""))
	}
	return err
}

func parseCount(text string) (int, error) {
	n, err := strconv.Atoi(text)
	if err != nil || n < 0 {
		return 0, fmt.Errorf("invalid number %q", text)
	}
	return n, nil
}

func wc(_ context.Context, p *Process) error {
	flags := p.Flags()
	lines := flags.BoolP("lines", "l", false, "")
	words := flags.BoolP("words", "w", false, "")
	bytes := flags.BoolP("bytes", "c", false, "")
	text, err := p.filterInput(flags)
	if err != nil {
		return err
	}
	var fields []string
	all := flags.NFlag() == 0
	if all || *lines {
		fields = append(fields, strconv.Itoa(strings.Count(text, "\n")))
	}
	if all || *words {
		fields = append(fields, strconv.Itoa(len(strings.Fields(text))))
	}
	if all || *bytes {
		fields = append(fields, strconv.Itoa(len(text)))
	}
	p.Printf("%s\n", strings.Join(append(fields, flags.Args()...), " "))
	return nil
}

// cut takes one position or range, not a list of them.
func cut(_ context.Context, p *Process) error {
	flags := p.Flags()
	characters := flags.StringP("characters", "c", "", "")
	fields := flags.StringP("fields", "f", "", "")
	delimiter := flags.StringP("delimiter", "d", "\t", "")
	text, err := p.filterInput(flags)
	if err != nil {
		return err
	}
	if (*characters == "") == (*fields == "") || len(*delimiter) != 1 {
		return errors.New("give -c, or -f with a delimiter of one character")
	}
	from, to, err := parseRange(*characters + *fields)
	if err != nil {
		return err
	}
	lines := splitLines(text)
	for i, line := range lines {
		if *characters != "" {
			lines[i] = line[min(from, len(line)):min(to, len(line))]
		} else if parts := strings.Split(line, *delimiter); len(parts) > 1 {
			lines[i] = strings.Join(parts[min(from, len(parts)):min(to, len(parts))], *delimiter)
		}
	}
	p.PrintLines(lines)
	return nil
}

// parseRange turns N, N-, -M or N-M into the bounds of a slice.
func parseRange(text string) (from, to int, err error) {
	first, last, isRange := strings.Cut(text, "-")
	if !isRange {
		last = first
	}
	from, fromErr := strconv.Atoi(cmp.Or(first, "1"))
	to, toErr := strconv.Atoi(cmp.Or(last, strconv.Itoa(Many)))
	if fromErr != nil || toErr != nil || from < 1 || to < from {
		return 0, 0, fmt.Errorf("invalid range %q", text)
	}
	return from - 1, to, nil
}
