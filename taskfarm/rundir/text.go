package rundir

import (
	"bytes"
	"fmt"
	"io"
	"os"

	"github.com/taskfarm-hpc/farm/taskfarm/internal/wire"
)

// A Text is what a task wrote to one stream. It stays on disk, whatever its
// size, and can be read while the Folder or Writer that gave it is open.
type Text struct {
	file   *os.File
	length int64
	frames []int64
}

// Len returns the number of bytes.
func (t Text) Len() int64 { return t.length }

// WriteTo copies the text to w.
func (t Text) WriteTo(w io.Writer) (written int64, err error) {
	if t.file == nil && t.length > 0 {
		return 0, fmt.Errorf("the run folder has lost its %s file", outputFile)
	}
	var buffers [2][]byte
	for _, offset := range t.frames {
		piece, err := readFrame(t.file, offset, &buffers)
		if err != nil {
			return written, err
		}
		n, err := w.Write(piece)
		if written += int64(n); err != nil {
			return written, err
		}
	}
	return written, nil
}

// Tail returns the last n bytes, and reads little more than those.
func (t Text) Tail(n int) ([]byte, error) {
	var tail []byte
	for i := len(t.frames) - 1; i >= 0 && len(tail) < n; i-- {
		var piece bytes.Buffer
		if _, err := (Text{t.file, t.length, t.frames[i : i+1]}).WriteTo(&piece); err != nil {
			return nil, err
		}
		tail = append(piece.Bytes(), tail...)
	}
	return tail[max(len(tail)-n, 0):], nil
}

// within reports whether every piece starts inside a file of that size.
func (t Text) within(size int64) bool {
	return len(t.frames) == 0 || t.frames[len(t.frames)-1] < size
}

func (t Text) encode(w *wire.Writer) {
	w.Int(int64(len(t.frames)))
	if len(t.frames) == 0 {
		return
	}
	w.Int(t.length)
	for _, offset := range t.frames {
		w.Int(offset)
	}
}

func decodeText(r *wire.Reader, file *os.File) Text {
	n := r.Int()
	if n == 0 {
		return Text{}
	}
	t := Text{file: file, length: r.Int()}
	for ; n > 0 && r.Err == nil; n-- {
		t.frames = append(t.frames, r.Int())
	}
	return t
}
