package list

import (
	"bufio"
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sync/errgroup"
)

// A Draft is a part being written. No one sees it before Replace or Append.
type Draft struct {
	dir    string
	file   *os.File
	out    *bufio.Writer
	behind writeBehind
	count  int
}

// writeBehind writes one buffer while the next is filled: the first task is waiting for both.
type writeBehind struct {
	file    *os.File
	copied  []byte
	writing errgroup.Group
}

func (w *writeBehind) Write(b []byte) (int, error) {
	if err := w.writing.Wait(); err != nil {
		return 0, err
	}
	w.copied = append(w.copied[:0], b...)
	w.writing.Go(func() error {
		_, err := w.file.Write(w.copied)
		return err
	})
	return len(b), nil
}

// NewDraft starts a part in dir. Call Discard when done with it.
func NewDraft(dir string, h Header) (*Draft, error) {
	file, err := os.OpenFile(filepath.Join(dir, ".draft-"+rand.Text()), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return nil, err
	}
	d := &Draft{dir: dir, file: file, behind: writeBehind{file: file}}
	d.out = bufio.NewWriterSize(&d.behind, 1<<20)
	fmt.Fprintf(d.out, firstLine, 0)
	inputs := "inputs"
	if h.Table {
		inputs = "columns"
	}
	for _, row := range [][]string{{"command", h.Command}, append([]string{inputs}, h.Inputs...), {"array", h.Array}, {}} {
		if err := d.write(row); err != nil {
			return nil, err
		}
	}
	return d, nil
}

// Count returns the number of tasks so far.
func (d *Draft) Count() int { return d.count }

// Add adds one task.
func (d *Draft) Add(values []string) error {
	d.count++
	return d.write(values)
}

func (d *Draft) write(values []string) error {
	for i, v := range values {
		if i > 0 {
			_ = d.out.WriteByte('\t') // a bufio.Writer keeps its error for the last write
		}
		if needsEscape(v) {
			v = escape.Replace(v)
		}
		_, _ = d.out.WriteString(v)
	}
	return d.out.WriteByte('\n')
}

// needsEscape is several times quicker than ContainsAny, which tells in a list of millions.
func needsEscape(v string) bool {
	return strings.IndexByte(v, '\\')&strings.IndexByte(v, '\t')&strings.IndexByte(v, '\n')&strings.IndexByte(v, '\r') >= 0
}

func (d *Draft) finish() error {
	if err := cmp.Or(d.out.Flush(), d.behind.writing.Wait(), os.MkdirAll(filepath.Join(d.dir, Folder), 0o777)); err != nil {
		return err
	}
	_, err := d.file.WriteAt(fmt.Appendf(nil, firstLine, d.count), 0)
	return err
}

// Replace makes the draft the list's first part. It is not yet safe from a power cut: see Sync.
func (d *Draft) Replace() error {
	if err := d.finish(); err != nil {
		return err
	}
	return os.Rename(d.file.Name(), partName(d.dir, 0))
}

// Sync waits until the part is on disk.
func (d *Draft) Sync() error { return d.file.Sync() }

// Append makes the draft the list's last part.
func (d *Draft) Append() error {
	if err := errors.Join(d.finish(), d.Sync()); err != nil {
		return err
	}
	for n := 1; ; n++ { // of those who add at once, link lets only one have each number
		if err := os.Link(d.file.Name(), partName(d.dir, n)); !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
}

// Discard removes what is left of the draft.
func (d *Draft) Discard() {
	d.file.Close()
	os.Remove(d.file.Name())
}
