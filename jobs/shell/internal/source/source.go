// Package source reads what there is to run: lines of commands, values on the command line or in
// files, array indices, and tables.
//
// A source is a sequence of rows, and a row holds one task's values. Several sources multiply. Only
// the first of them is streamed; the others are kept in memory.
package source

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/taskfarm-hpc/farm/jobs/table"
)

// MaxTasks is the size limit of a list.
const MaxTasks = 100_000_000

// ErrTooMany refuses a list past [MaxTasks].
var ErrTooMany = errors.New("the list has more than 100 million tasks; let each task do several")

// A Row is valid until the next one is read.
type Row struct {
	Values []string
	File   string // with Line, where it came from, if from one file
	Line   int
}

// Explain adds the row's origin to an error.
func (r Row) Explain(err error) error {
	if r.File == "" {
		return err
	}
	return fmt.Errorf("%s line %d: %w", r.File, r.Line, err)
}

// A Source can be read once.
type Source struct {
	Names []string // of the values; "" for one that has no name
	Rows  iter.Seq2[Row, error]
	known int // how many rows there are, or 0 if only reading tells
}

// Values is the source that follows ":::".
func Values(values []string) Source {
	return Source{Names: []string{""}, known: len(values), Rows: func(yield func(Row, error) bool) {
		for i := 0; i < len(values) && yield(Row{Values: values[i : i+1]}, nil); i++ {
		}
	}}
}

// Table gives a row for each of a table's, with its cells as they were typed. It points out on
// warnings a decimal comma, since most programs would read 1,5 as 1, and a row that seems to hold
// units or totals. That row still runs: "auto" and "sum" are good parameters too.
func Table(path string, warnings io.Writer) (Source, error) {
	file, err := table.Open(path)
	if err != nil {
		return Source{}, err
	}
	return Source{Names: file.Columns(), Rows: func(yield func(Row, error) bool) {
		defer file.Close()
		warned := false
		for row, err := range file.Rows() {
			if at := slices.IndexFunc(row.Cells, hasDecimalComma); at >= 0 && !warned {
				fmt.Fprintf(warnings, "taskfarm: %s line %d: %s is passed on as typed, with its comma\n", display(path), row.Line, row.Cells[at])
				warned = true
			}
			if !yield(Row{Values: row.Cells, File: display(path), Line: row.Line}, err) {
				return
			}
		}
		doubt := func(line int, kind string) {
			if line > 0 {
				fmt.Fprintf(warnings, "taskfarm: %s line %d looks like a row of %s, and is taken as a task; delete it if it is none\n", display(path), line, kind)
			}
		}
		units, totals := file.UnitsAndTotals()
		doubt(units, "units")
		doubt(totals, "totals")
	}}, nil
}

func hasDecimalComma(cell string) bool {
	whole, fraction, found := strings.Cut(cell, ",")
	return found && whole != "" && fraction != "" && strings.Trim(whole+fraction, "+-0123456789") == ""
}

// IsSeparator reports whether word starts a source on the command line.
func IsSeparator(word string) bool {
	return word == ":::" || word == ":::+" || word == "::::" || word == "::::+"
}

// Parse reads GNU parallel's sources from words, which begin with a separator.
func Parse(words []string) ([]Source, error) {
	var sources []Source
	for len(words) > 0 {
		end := 1 + slices.IndexFunc(words[1:], IsSeparator)
		if end == 0 {
			end = len(words)
		}
		separator, given := words[0], []Source{Values(words[1:end])}
		if separator == "::::" || separator == "::::+" {
			if given = nil; end == 1 {
				return nil, fmt.Errorf("%s needs the name of a file", separator)
			}
			for _, path := range words[1:end] {
				given = append(given, Lines(path))
			}
		}
		for _, s := range given {
			if separator[len(separator)-1] != '+' {
				sources = append(sources, s)
			} else if last := len(sources) - 1; last >= 0 {
				sources[last] = pair(sources[last], s)
			} else {
				return nil, fmt.Errorf("%s needs a source before it to pair with", separator)
			}
		}
		words = words[end:]
	}
	return sources, nil
}

func (s Source) all() (rows [][]string, err error) {
	for row, err := range s.Rows {
		if err != nil {
			return nil, err
		}
		rows = append(rows, slices.Clone(row.Values))
	}
	return rows, nil
}

// pair puts two sources side by side. Unequal lengths are refused: dropping the rest would lose tasks.
func pair(a, b Source) Source {
	return Source{Names: slices.Concat(a.Names, b.Names), known: a.known, Rows: func(yield func(Row, error) bool) {
		right, err := b.all()
		if err != nil {
			yield(Row{}, err)
			return
		}
		n := 0
		for row, err := range a.Rows {
			if err != nil {
				yield(Row{}, err)
				return
			}
			if n++; n <= len(right) && !yield(Row{Values: slices.Concat(row.Values, right[n-1])}, nil) {
				return
			}
		}
		if n != len(right) {
			yield(Row{}, fmt.Errorf("sources paired with + must be equally long, and these have %d and %d values", n, len(right)))
		}
	}}
}

// Product gives every combination of the sources' rows, with the last changing fastest.
// Values without a name are named after their position: arg1, arg2 and so on. If a table's
// column has that name or an array's, the column keeps it.
func Product(sources []Source) Source {
	var p Source
	for i, s := range sources {
		for _, name := range s.Names {
			if name == "" {
				name = "arg" + strconv.Itoa(len(p.Names)+1)
			}
			for i > 0 && slices.Contains(p.Names, name) {
				name = "taskfarm_" + name
			}
			p.Names = append(p.Names, name)
		}
	}
	if p.Rows = sources[0].Rows; len(sources) > 1 {
		p.Rows = func(yield func(Row, error) bool) {
			if err := multiply(sources[0], sources[1:], yield); err != nil {
				yield(Row{}, err)
			}
		}
	}
	return p
}

func multiply(first Source, others []Source, yield func(Row, error) bool) error {
	var kept [][][]string
	size := float64(max(first.known, 1))
	for _, s := range others {
		rows, err := s.all()
		if err != nil {
			return err
		}
		kept, size = append(kept, rows), size*float64(len(rows))
	}
	if size > MaxTasks {
		return ErrTooMany
	}
	var values []string
	for row, err := range first.Rows {
		if err != nil {
			return err
		}
		if values = append(slices.Grow(values[:0], 16), row.Values...); !combine(values, kept, yield) {
			break
		}
	}
	return nil
}

func combine(values []string, rest [][][]string, yield func(Row, error) bool) bool {
	if len(rest) == 0 {
		return yield(Row{Values: values}, nil)
	}
	for _, row := range rest[0] {
		if !combine(append(values, row...), rest[1:], yield) {
			return false
		}
	}
	return true
}
