// Package list keeps a run's tasks in its folder, so that other processes can name, add and cancel
// them with no channel but the file system.
//
// The list is a sequence of parts: the first, which each launch may replace, and the added ones,
// which are written once. A part is plain text: a header, a blank line, and a line of
// tab-separated values for each task. A part appears whole or not at all, so no one needs a lock.
package list

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

const (
	// Folder holds all of the list's files, apart from any that the user keeps in the run folder.
	Folder = "task-list"

	// The count has a fixed width because it is filled in last.
	firstLine = "taskfarm list 1: %12d tasks\n"
)

// A Header says how a part's rows become commands.
type Header struct {
	Command string   // a template; if empty, a row's values are the command
	Inputs  []string // the names of a row's values
	Table   bool     // some of them are a table's columns
	Array   string   // the argument of --array, if any
}

// A Part is an open part of the list.
type Part struct {
	Header
	Count int
	file  *os.File
	start int64
}

// Open opens part n of the list in dir, counting from 0. Past the last, the error is [fs.ErrNotExist].
func Open(dir string, n int) (*Part, error) {
	file, err := os.Open(partName(dir, n))
	if err != nil {
		return nil, err
	}
	p := &Part{file: file}
	if err := p.readHeader(); err != nil {
		file.Close()
		return nil, fmt.Errorf("%s is not a task list that this taskfarm can read: %w", file.Name(), err)
	}
	return p, nil
}

// Parts yields the parts from number n on. Each is closed when the next is asked for.
func Parts(dir string, n int) iter.Seq2[*Part, error] {
	return func(yield func(*Part, error) bool) {
		for more := true; more; n++ {
			p, err := Open(dir, n)
			if err != nil {
				if !errors.Is(err, fs.ErrNotExist) {
					yield(nil, err)
				}
				return
			}
			more = yield(p, nil)
			p.Close()
		}
	}
}

// Has reports whether part n exists.
func Has(dir string, n int) bool {
	_, err := os.Stat(partName(dir, n))
	return err == nil
}

// Count returns the number of tasks in the whole list.
func Count(dir string) (total int, err error) {
	for p, err := range Parts(dir, 0) {
		if err != nil {
			return 0, err
		}
		total += p.Count
	}
	return total, nil
}

func partName(dir string, n int) string {
	return filepath.Join(dir, Folder, "part-"+strconv.Itoa(n))
}

func (p *Part) readHeader() error {
	in := bufio.NewReader(p.file)
	for {
		line, err := in.ReadString('\n')
		if err != nil {
			return err
		}
		if p.start == 0 {
			if _, err := fmt.Sscanf(line, firstLine, &p.Count); err != nil {
				return err
			}
		}
		p.start += int64(len(line))
		key, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "\t")
		switch key {
		case "":
			return nil
		case "command":
			p.Command = unescape.Replace(value)
		case "inputs", "columns":
			p.Inputs, p.Table = splitRow(nil, value), key == "columns"
		case "array":
			p.Array = unescape.Replace(value)
		}
	}
}

// Close releases the part's file.
func (p *Part) Close() { p.file.Close() }

// Rows yields the values of each task for which wanted is true, with its place in the part, counted
// from 0. The slice is reused. The error, if any, is stored in failure.
func (p *Part) Rows(wanted func(int) bool, failure *error) iter.Seq2[int, []string] {
	return func(yield func(int, []string) bool) {
		lines := bufio.NewScanner(io.NewSectionReader(p.file, p.start, math.MaxInt64-p.start))
		lines.Buffer(make([]byte, 64<<10), math.MaxInt32)
		lines.Split(func(data []byte, _ bool) (int, []byte, error) {
			return bufio.ScanLines(data, false) // half a command must never run
		})
		var values []string
		for i := range p.Count {
			if !lines.Scan() {
				*failure = errors.Join(fmt.Errorf("%s ends after %d of its %d tasks; give the list again with --resume", p.file.Name(), i, p.Count), lines.Err())
				return
			}
			if !wanted(i) {
				continue
			}
			if values = splitRow(values[:0], lines.Text()); len(values) != len(p.Inputs) {
				*failure = fmt.Errorf("%s is damaged at task %d; give the list again with --resume", p.file.Name(), i+1)
				return
			}
			if !yield(i, values) {
				return
			}
		}
	}
}

var (
	escape   = strings.NewReplacer(`\`, `\\`, "\t", `\t`, "\n", `\n`, "\r", `\r`)
	unescape = strings.NewReplacer(`\\`, `\`, `\t`, "\t", `\n`, "\n", `\r`, "\r")
)

func splitRow(values []string, line string) []string {
	for more := true; more; {
		var v string
		if v, line, more = strings.Cut(line, "\t"); strings.IndexByte(v, '\\') >= 0 {
			v = unescape.Replace(v)
		}
		values = append(values, v)
	}
	return values
}
