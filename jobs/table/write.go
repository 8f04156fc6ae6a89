package table

import (
	"bufio"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"math"
	"path/filepath"
	"slices"
	"strings"
)

// Formats lists what Write can write.
var Formats = []string{"csv", "jsonl", "parquet", "npy"}

// FormatOf returns the format that a file's name asks for, if any.
func FormatOf(path string) (string, bool) {
	format := strings.ToLower(strings.TrimPrefix(filepath.Ext(path), "."))
	return format, slices.Contains(Formats, format)
}

// Write streams a table to w. For parquet and npy it ranges over rows twice, first to learn the types.
//
// A cell is nil (missing), a string (text, whatever it looks like), a Typed, a bool or a number;
// anything else is written as JSON. Cells missing from the end of a row are nil. A repeated name
// gets a number.
func Write(w io.Writer, format string, names []string, rows iter.Seq2[[]any, error]) error {
	writers := map[string]func(*bufio.Writer, source) error{"csv": writeCSV, "jsonl": writeJSONL, "parquet": writeParquet, "npy": writeNPY}
	write, ok := writers[format]
	if !ok {
		return fmt.Errorf("%q is not a table format; there are %s", format, strings.Join(Formats, ", "))
	}
	out := bufio.NewWriterSize(w, 64<<10)
	if err := write(out, source{distinct(names), rows}); err != nil {
		return err
	}
	return out.Flush()
}

func distinct(names []string) []string {
	out := make([]string, len(names))
	taken := map[string]bool{"": true}
	for i, name := range names {
		out[i] = strings.ToValidUTF8(name, "\ufffd")
		for n, stem := 2, out[i]; taken[out[i]]; n++ {
			out[i] = fmt.Sprintf("%s_%d", stem, n)
		}
		taken[out[i]] = true
	}
	return out
}

// A source is a table to be written.
type source struct {
	names []string
	rows  iter.Seq2[[]any, error]
}

func (s source) each(fn func([]value) error) error {
	values := make([]value, len(s.names))
	for row, err := range s.rows {
		if err != nil {
			return err
		}
		if len(row) > len(values) {
			return fmt.Errorf("a row has %d cells for %d columns", len(row), len(values))
		}
		clear(values)
		for j, cell := range row {
			if values[j], err = valueOf(cell); err != nil {
				return fmt.Errorf("column %q: %w", s.names[j], err)
			}
		}
		if err := fn(values); err != nil {
			return err
		}
	}
	return nil
}

func writeCSV(w *bufio.Writer, s source) error {
	out := csv.NewWriter(w)
	cells := make([]string, len(s.names))
	for j, name := range s.names {
		cells[j] = inert(name)
	}
	if err := out.Write(cells); err != nil {
		return err
	}
	return s.each(func(row []value) error {
		for j, v := range row {
			if cells[j] = v.String(); v.kind == text {
				cells[j] = inert(v.text)
			}
		}
		if len(cells) == 1 && cells[0] == "" { // readers skip an empty line
			_, err := w.WriteString("\"\"\n")
			return err
		}
		return out.Write(cells) // straight into w, which is already buffered
	})
}

// inert puts an apostrophe before text that a spreadsheet would run as a formula.
func inert(s string) string {
	if first := strings.TrimLeft(s, " \t\r\n"); first != "" && strings.IndexByte("=+-@", first[0]) >= 0 && typedValue(s).kind == text {
		return "'" + s
	}
	return s
}

func writeJSONL(w *bufio.Writer, s source) error {
	keys := make([]string, len(s.names))
	for j, name := range s.names {
		keys[j] = ","[:count(j > 0)] + quoteJSON(name) + ":"
	}
	var line []byte
	return s.each(func(row []value) error {
		line = append(line[:0], '{')
		for j, v := range row {
			line = append(append(line, keys[j]...), v.json()...)
		}
		line = append(line, "}\n"...)
		_, err := w.Write(line)
		return err
	})
}

func (v value) json() string {
	switch {
	case v.kind == missing || math.IsNaN(v.number) || math.IsInf(v.number, 0):
		return "null"
	case v.kind == text:
		return quoteJSON(v.text)
	case v.kind != nested && v.text != "" && !json.Valid([]byte(v.text)): // .5 or +1
		v.text = ""
	}
	return v.String()
}

func quoteJSON(s string) string {
	quoted, _ := json.Marshal(s) // a string always can be
	return string(quoted)
}
