package table

import (
	"bytes"
	"errors"
	"io"
	"iter"
	"slices"
	"sync/atomic"
)

const (
	headSize = 1 << 20
	// maxRecord is far above any real row, and stops an open quote from swallowing the memory.
	maxRecord = 64 << 20
)

// blockSize keeps a block and what is parsed from it in a core's own cache.
var blockSize = 256 << 10

// A meter knows how much of a file has been read, compressed or not.
type meter struct {
	reader io.Reader
	size   int64 // 0 for a pipe
	read   atomic.Int64
}

func (m *meter) Read(p []byte) (int, error) {
	n, err := m.reader.Read(p)
	m.read.Add(int64(n))
	return n, err
}

// A textFile is delimited text, handed out in blocks of whole records.
type textFile struct {
	*layout
	reader   io.Reader
	raw      *meter
	pending  []byte // read and not handed out
	nextLine int
	ended    bool  // the reader has no more
	decoded  int64 // bytes it has given
	last     Row   // the last one read
}

func openText(r io.Reader, raw *meter) (*textFile, error) {
	t := &textFile{reader: r, raw: raw}
	var head []byte
	for size := 64 << 10; !t.ended && countLines(head) <= sampleLines && size <= maxRecord; size *= 2 {
		if size > headSize && countLines(head) > 20 {
			break
		}
		var err error
		if head, err = t.fill(head, size); err != nil {
			return nil, err
		}
	}
	whole := head
	if !t.ended {
		whole = head[:lastLineEnd(bytes.TrimSuffix(head, []byte{'\r'}))+1]
	}
	if len(whole) == 0 && !t.ended {
		return nil, lineFault(1, "the line is longer than %d MiB", maxRecord>>20)
	}
	var err error
	if t.layout, err = findLayout(whole); err != nil {
		return nil, err
	}
	t.pending, t.nextLine = head[t.start:], t.line
	return t, nil
}

// fill reads until buffer holds size bytes or the text ends.
func (t *textFile) fill(buffer []byte, size int) ([]byte, error) {
	if cap(buffer) < size && !t.ended { // unlike slices.Grow, make leaves new pages untouched
		buffer = append(make([]byte, 0, size), buffer...)
	}
	for len(buffer) < size && !t.ended {
		n, err := t.reader.Read(buffer[len(buffer):size])
		buffer, t.decoded = buffer[:len(buffer)+n], t.decoded+int64(n)
		if t.ended = err != nil; t.ended && !errors.Is(err, io.EOF) {
			return nil, err
		}
	}
	return buffer, nil
}

// nextBlock returns a scanner over the next records, reusing buffer. At the end it has no text.
func (t *textFile) nextBlock(buffer []byte) (scanner, error) {
	buffer, t.pending = append(buffer[:0], t.pending...), t.pending[:0]
	for size := blockSize; size <= maxRecord; size *= 2 {
		var err error
		if buffer, err = t.fill(buffer, size); err != nil {
			return scanner{}, err
		}
		cut := len(buffer)
		if !t.ended {
			cut = wholeRecords(buffer, t.separator)
		}
		if cut > 0 || t.ended {
			block := scanner{text: buffer[:cut], line: t.nextLine, separator: t.separator}
			t.pending, t.nextLine = append(t.pending, buffer[cut:]...), t.nextLine+countLines(block.text)
			return block, nil
		}
	}
	return scanner{}, lineFault(t.nextLine, "the row is longer than %d MiB, or %v", maxRecord>>20, errOpenQuote)
}

// nextRow reads one record and holds it to the header. It returns no cells for a blank line or a comment.
func (l *layout) nextRow(s *scanner, cells [][]byte) ([][]byte, error) {
	line, text := s.line, s.text[s.pos:]
	if isComment(text) {
		s.comment()
		return cells[:0], nil
	}
	cells, err := s.record(cells)
	if err != nil {
		return nil, lineFault(line, "%w", err)
	}
	fits := len(cells) >= len(l.names) && allBlank(cells[min(l.width, len(cells)):])
	spansLines := func() bool { return slices.ContainsFunc(cells, func(cell []byte) bool { return countLines(cell) > 0 }) }
	switch {
	case allBlank(cells), text[0] == '#' && !fits && !spansLines():
		return cells[:0], nil
	case fits:
		return cells[:len(l.names)], nil
	case len(cells) > len(l.names) && l.separator == ',':
		return nil, lineFault(line, "there are %d cells, but the header (line %d) has %d; a cell with a comma in it needs quotes", len(cells), l.line-1, len(l.names))
	}
	return nil, lineFault(line, "the header (line %d) has %d cells, but this row has %d: %q", l.line-1, len(l.names), len(cells),
		clip(string(bytes.TrimSpace(text[:len(text)-len(s.text[s.pos:])])), 60))
}

func (t *textFile) columns() []string { return t.names }

func (t *textFile) holdsText(column int) bool {
	balance := 0
	for _, r := range t.sample {
		if cell := r.cells[column]; !isMissing(cell) {
			_, err := notation{point: '.'}.parse([]byte(cell))
			balance += 1 - 2*count(err == nil || isNumber(cell))
		}
	}
	return balance > 0
}

func (t *textFile) rows() iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		var cells [][]byte
		block, err := t.nextBlock(nil)
		for err == nil && !block.done() {
			line := block.line
			if cells, err = t.nextRow(&block, cells); len(cells) > 0 {
				if t.last = (Row{stringsOf(cells), line}); !yield(t.last, nil) {
					return
				}
			}
			if err == nil && block.done() {
				block, err = t.nextBlock(block.text)
			}
		}
		if err != nil {
			yield(Row{}, err)
		}
	}
}
