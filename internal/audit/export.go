package audit

import (
	"bufio"
	"cmp"
	"encoding/csv"
	"encoding/json"
	"io"
	"regexp"
	"strings"
	"time"
	"unicode"
)

// WriteJSONLines writes each record that the filter picks as one line of JSON.
func WriteJSONLines(out io.Writer, source Source, filter Filter) error {
	buffer := bufio.NewWriter(out)
	encoder := newEncoder(buffer)
	err := source.Records(filter, func(r Record) error { return encoder.Encode(r) })
	return cmp.Or(err, buffer.Flush())
}

func newEncoder(out io.Writer) *json.Encoder {
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	return encoder
}

var columns = []string{"at", "kind", "node", "nodeUID", "incident", "userID", "userName", "action", "text", "digest", "job", "execution"}

// WriteCSV writes a header and a row for each record that the filter picks. If it can read nothing, it writes nothing.
func WriteCSV(out io.Writer, source Source, filter Filter) error {
	table, rows := csv.NewWriter(out), 0
	if err := table.Write(columns); err != nil {
		return err
	}
	err := source.Records(filter, func(r Record) error {
		rows++
		return table.Write(rowOf(&r))
	})
	if err == nil || rows > 0 {
		table.Flush()
	}
	return cmp.Or(err, table.Error())
}

func rowOf(r *Record) []string {
	row := []string{
		r.At.UTC().Format(time.RFC3339Nano), string(r.Kind), r.Node, r.NodeUID, r.Incident,
		r.UserID, r.UserName, r.Action, r.Text, r.Digest, r.Job, r.Execution,
	}
	for i := range row {
		row[i] = asText(row[i])
	}
	return row
}

var (
	// formula includes the full-width signs, which East Asian spreadsheets take for the plain ones.
	formula = regexp.MustCompile(`^[\s\p{Z}\p{Cf}]*[-=+@\t\r\n＝＋－＠]`)
	// number matches the digests and ids that a spreadsheet would round, such as 0042 and 12e345.
	number = regexp.MustCompile(`^\s*(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?\s*$`)
)

// asText puts an apostrophe before what a spreadsheet would compute.
func asText(cell string) string {
	cell = readable(cell)
	if formula.MatchString(cell) || number.MatchString(cell) {
		return "'" + cell
	}
	return cell
}

// readable replaces invalid UTF-8, and the control characters that could drive a terminal.
func readable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && !strings.ContainsRune("\t\r\n", r) {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}
