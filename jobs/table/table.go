// Package table reads the tables that users bring and writes the ones they take away.
//
// A File is a header and rows, whatever its format. Load turns chosen columns into numbers or
// factors for a model; Rows hands out cells as they were typed, for a command line.
//
// Delimited text has no standard, so its layout (separator, header line, decimal mark) is worked
// out once from the head of the file, and the rest is held to it. That lets blocks be parsed in
// parallel and in one pass; the price is that a file which changes its habits further down is
// refused at that line instead of being read again another way.
package table

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// File is an open table. Call either Load or Rows on it, once.
type File struct {
	name    string
	format  format
	closers []io.Closer

	byName, byLowerCase map[string][]int // columns
}

// A format is one way of storing a table.
type format interface {
	columns() []string
	holdsText(column int) bool
	load(wanted []*column) (*Data, error)
	rows() iter.Seq2[Row, error]
}

// Row is one row's cells, as typed, one for each column.
type Row struct {
	Cells []string
	Line  int // from 1; the row's number in a format that has no lines
}

// Open reads the header of the table at path, or of standard input if path is "-".
// The format is told by the content, not by the name.
func Open(path string) (*File, error) {
	f, source := &File{name: "standard input"}, os.Stdin
	if path != "-" {
		var err error
		if source, err = os.Open(path); err != nil {
			return nil, err
		}
		f.name, f.closers = path, []io.Closer{source}
	}
	if err := guard(func() error { return f.open(source) }); err != nil {
		return nil, errors.Join(f.blame(err), f.Close())
	}
	return f, nil
}

func (f *File) open(source *os.File) error {
	info, err := source.Stat()
	if err != nil {
		return err
	}
	if info.IsDir() {
		return errors.New("this is a folder, not a table")
	}
	raw := &meter{reader: source, size: info.Size()}
	stream := bufio.NewReaderSize(raw, 16<<10)
	switch {
	case startsWith(stream, "PAR1\x15"):
		f.format, err = openParquet(source, info.Size())
	case startsWith(stream, "PK\x03\x04"):
		f.format, err = openNPZ(source, info.Size())
	default:
		var text io.Reader
		if text, err = f.decode(stream); err == nil {
			f.format, err = openText(text, raw)
		}
	}
	return err
}

// decode undoes compression and UTF-16.
func (f *File) decode(stream *bufio.Reader) (io.Reader, error) {
	switch {
	case startsWith(stream, "\x1f\x8b"):
		r, err := gzip.NewReader(stream)
		if err != nil {
			return nil, err
		}
		stream = bufio.NewReader(r)
	case startsWith(stream, "\x28\xb5\x2f\xfd"):
		r, err := zstd.NewReader(stream)
		if err != nil {
			return nil, err
		}
		f.closers = append(f.closers, r.IOReadCloser())
		stream = bufio.NewReader(r)
	}
	for _, other := range otherFormats {
		if startsWith(stream, other.magic) {
			return nil, errors.New(other.advice)
		}
	}
	if startsWith(stream, "\xff\xfe") || startsWith(stream, "\xfe\xff") || startsWith(stream, "\xef\xbb\xbf") {
		return transform.NewReader(stream, unicode.BOMOverride(transform.Nop)), nil
	}
	return stream, nil
}

const spreadsheetAdvice = "this is a spreadsheet's own format: save the sheet as CSV"

var otherFormats = []struct{ magic, advice string }{
	{"\xd0\xcf\x11\xe0", spreadsheetAdvice},
	{"\x89HDF", "this is HDF5: save the columns as Parquet, .npz or CSV"},
	{"\x93NUMPY", "a .npy file has no column names: save it with numpy.savez(file, x=x, y=y)"},
	{"\xfd7zXZ", "xz is not read: unpack the file, or use gzip or zstd"},
	{"BZh91AY", "bzip2 is not read: unpack the file, or use gzip or zstd"},
	{"PAR1\x15", "Parquet is compressed already: unpack the file"},
}

func startsWith(r *bufio.Reader, magic string) bool {
	head, _ := r.Peek(len(magic)) // an error here is met again by the first Read
	return bytes.Equal(head, []byte(magic))
}

// Columns lists the column names in the file's order.
func (f *File) Columns() []string { return slices.Clone(f.format.columns()) }

// Find returns the position of a column. Letter case matters only between names that differ in nothing else.
func (f *File) Find(name string) (int, error) {
	if f.byName == nil {
		f.byName, f.byLowerCase = map[string][]int{}, map[string][]int{}
		for j, s := range f.format.columns() {
			f.byName[s], f.byLowerCase[strings.ToLower(s)] = append(f.byName[s], j), append(f.byLowerCase[strings.ToLower(s)], j)
		}
	}
	found := f.byName[name]
	if found == nil {
		found = f.byLowerCase[strings.ToLower(tidy(name))]
	}
	switch len(found) {
	case 0:
		return 0, fmt.Errorf("%s: no column is named %q; there are %s", f.name, name, clip(strings.Join(f.format.columns(), ", "), 400))
	case 1:
		return found[0], nil
	}
	return 0, fmt.Errorf("%s: columns %d and %d are both named %q: rename one", f.name, found[0]+1, found[1]+1, name)
}

// Rows streams the rows. An error ends the stream.
func (f *File) Rows() iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		for row, err := range f.format.rows() {
			if !yield(row, f.blame(err)) || err != nil {
				return
			}
		}
	}
}

// UnitsAndTotals returns the lines of the rows that seem to hold units and totals, or 0.
// Call it after the last of Rows, which hands them out like any other.
func (f *File) UnitsAndTotals() (units, totals int) {
	if text, ok := f.format.(*textFile); ok {
		return text.unitsLine(), text.last.Line * count(text.totalsLabel(text.last) != "")
	}
	return 0, 0
}

// Close releases the file. Loaded data stays valid.
func (f *File) Close() error {
	var err error
	for _, c := range slices.Backward(f.closers) {
		err = errors.Join(err, c.Close())
	}
	f.closers = nil
	return err
}

// A fault is an error at one place in a file.
type fault struct {
	unit   string // "line" or "row"
	at     int
	column string
	cause  error
}

func lineFault(line int, format string, args ...any) *fault {
	return &fault{unit: "line", at: line, cause: fmt.Errorf(format, args...)}
}

func (e *fault) Error() string {
	if e.column == "" {
		return fmt.Sprintf("%s %d: %v", e.unit, e.at, e.cause)
	}
	return fmt.Sprintf("%s %d, column %q: %v", e.unit, e.at, e.column, e.cause)
}

// blame puts the file's name before an error.
func (f *File) blame(err error) error {
	var placed *fault
	switch {
	case err == nil:
		return nil
	case errors.As(err, &placed):
		return fmt.Errorf("%s %w", f.name, err)
	case errors.Is(err, io.ErrUnexpectedEOF):
		return fmt.Errorf("%s: the file is cut short (%w)", f.name, err)
	}
	return fmt.Errorf("%s: %w", f.name, err)
}

// guard turns a panic into an error: the Parquet and NumPy libraries panic on some damaged files.
func guard(fn func() error) (err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("the file is damaged: %v", p)
		}
	}()
	return fn()
}

func clip(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	return strings.ToValidUTF8(s[:limit], "") + "…"
}
