package main

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/term"
)

const (
	// maxHealthyShown is how many healthy nodes get lines of their own.
	maxHealthyShown = 3
	labelWidth      = 12
	maxTextWidth    = 110
)

// style is how text is laid out. The zero style suits a pipe: no colour, and no wrapping to hinder grep.
type style struct {
	colour bool
	width  int
}

// Select Graphic Rendition codes.
const (
	boldRed   = "1;31"
	boldGreen = "1;32"
	faint     = "2"
)

func styleFor(out io.Writer) style {
	file, isFile := out.(*os.File)
	if !isFile || !term.IsTerminal(int(file.Fd())) {
		return style{}
	}
	s := style{colour: os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"}
	if width, _, err := term.GetSize(int(file.Fd())); err == nil {
		s.width = min(width, maxTextWidth)
	}
	return s
}

func (s style) paint(code, text string) string {
	if !s.colour {
		return text
	}
	return "\x1b[" + code + "m" + text + "\x1b[0m"
}

func (r report) writeText(out io.Writer, s style) error {
	sick := slices.IndexFunc(r.Nodes, func(n nodeReport) bool { return n.Cause == causeHealthy })
	if sick < 0 {
		sick = len(r.Nodes)
	}
	var paragraphs []string
	for _, node := range r.Nodes[:sick] {
		paragraphs = append(paragraphs, s.finding(node.label()+": ", node.findingReport))
		for _, further := range node.Further {
			paragraphs = append(paragraphs, s.finding(node.label()+", also: ", further))
		}
	}
	if healthy := r.Nodes[sick:]; len(healthy) > 0 {
		paragraphs = append(paragraphs, s.healthy(healthy, len(r.Nodes)))
	}
	_, err := io.WriteString(out, strings.Join(paragraphs, "\n"))
	return err
}

func (n nodeReport) label() string {
	return printable(cmp.Or(n.Name, "unnamed node"))
}

func (s style) finding(prefix string, f findingReport) string {
	text := s.paint(boldRed, prefix+f.Title) + " (" + string(f.Cause) + ")\n" + s.entry("Why", f.Summary) + s.entry("Evidence", f.Evidence...)
	if len(f.Healers) == 0 {
		return text + s.entry("To do", f.Advice)
	}
	steps := make([]string, len(f.Healers))
	for i, healer := range f.Healers {
		steps[i] = fmt.Sprintf("%d. %s (risk: %s)", i+1, healer.Operation, healer.Risk)
	}
	return text + s.entry("Repair", steps...) + s.entry("By hand", f.Advice)
}

func (s style) healthy(nodes []nodeReport, total int) string {
	if len(nodes) > maxHealthyShown {
		return s.paint(boldGreen, fmt.Sprintf("%d of %d nodes are healthy.", len(nodes), total)) + "\n"
	}
	var text strings.Builder
	for _, node := range nodes {
		fmt.Fprintf(&text, "%s. %s\n", s.paint(boldGreen, node.label()+": healthy"), node.Summary)
	}
	return text.String()
}

// entry lays out items under one another, with the label beside the first.
func (s style) entry(label string, items ...string) string {
	var text strings.Builder
	for _, item := range items {
		for _, line := range wrap(printable(item), s.width-labelWidth) {
			fmt.Fprintf(&text, "%s%s\n", s.paint(faint, fmt.Sprintf("%-*s", labelWidth, "  "+label)), line)
			label = ""
		}
	}
	return text.String()
}

// wrap breaks text at spaces. With no width it leaves one line.
func wrap(text string, width int) []string {
	var lines []string
	for _, word := range strings.Fields(text) {
		if last := len(lines) - 1; last >= 0 && (width <= 0 || utf8.RuneCountInString(lines[last]+word) < width) {
			lines[last] += " " + word
		} else {
			lines = append(lines, word)
		}
	}
	return lines
}

// printable keeps text from a node or a file from driving the terminal.
func printable(text string) string {
	return strings.Map(func(c rune) rune {
		if unicode.IsGraphic(c) {
			return c
		}
		return ' '
	}, text)
}
