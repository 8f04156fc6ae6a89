package table

import (
	"bytes"
	"errors"
)

// Separators that are not a character of their own.
const (
	blanks       = ' '  // any run of spaces and tabs
	singleColumn = '\n' // none
)

var errOpenQuote = errors.New("a quotation mark opens a cell and never closes it")

// A scanner cuts delimited text into records and cells. encoding/csv knows neither lone carriage
// returns nor runs of blanks, and cannot start a cell where a number parser stopped.
type scanner struct {
	text      []byte
	pos       int
	line      int // of pos
	separator byte
}

func (s *scanner) done() bool { return s.pos >= len(s.text) }

// record reads the next record, reusing cells. They point into the text.
func (s *scanner) record(cells [][]byte) ([][]byte, error) {
	cells = cells[:0]
	for more := true; more; more = s.advance() {
		cell, err := s.cell()
		if err != nil {
			return nil, err
		}
		cells = append(cells, cell)
	}
	return cells, nil
}

// comment reads a comment's line as cells, without its "#". A quote there cannot take in the lines below.
func (s *scanner) comment() [][]byte {
	line := scanner{text: s.text[s.pos+1:], separator: s.separator}
	if end := bytes.IndexAny(line.text, "\r\n"); end >= 0 {
		line.text = line.text[:end]
	}
	s.pos += 1 + len(line.text)
	s.advance()
	cells, _ := line.record(nil) // none, if a quote stays open
	return cells
}

// cell reads one cell without its quotes or the spaces around it, and stops before what ends it.
func (s *scanner) cell() ([]byte, error) {
	s.skipBlanks()
	start := s.pos
	if !s.done() && s.text[start] == '"' {
		end := closingQuote(s.text, start)
		if end < 0 {
			return nil, errOpenQuote
		}
		cell := s.text[start+1 : end]
		s.line += countLines(cell)
		s.pos = end + 1
		if len(s.bareCell()) > 0 { // as in: "big" sample
			return bytes.TrimRight(s.text[start:s.pos], " "), nil
		}
		if bytes.IndexByte(cell, '"') >= 0 {
			cell = bytes.ReplaceAll(cell, []byte(`""`), []byte(`"`))
		}
		return cell, nil
	}
	return s.bareCell(), nil
}

func (s *scanner) bareCell() []byte {
	start, end := s.pos, s.pos
	for end < len(s.text) && !s.ends(s.text[end]) {
		end++
	}
	for s.pos = end; end > start && s.text[end-1] == ' '; {
		end--
	}
	return s.text[start:end]
}

func (s *scanner) ends(c byte) bool {
	return c == s.separator || c <= '\r' && (c == '\n' || c == '\r' || c == '\t' && s.separator == blanks)
}

func (s *scanner) skipBlanks() {
	for !s.done() && (s.text[s.pos] == ' ' || s.text[s.pos] == '\t' && s.separator == blanks) {
		s.pos++
	}
}

// advance steps over what ended a cell, and says whether the record has another.
func (s *scanner) advance() bool {
	if s.separator == blanks {
		s.skipBlanks()
	}
	if s.done() {
		return false
	}
	c := s.text[s.pos]
	if c != '\n' && c != '\r' {
		s.pos += count(s.separator != blanks)
		return true
	}
	s.pos++
	s.line++
	if c == '\r' && !s.done() && s.text[s.pos] == '\n' {
		s.pos++
	}
	return false
}

// closingQuote finds the mate of the quote at text[open], or returns -1.
func closingQuote(text []byte, open int) int {
	for i := open + 1; ; i += 2 {
		n := bytes.IndexByte(text[i:], '"')
		if n < 0 {
			return -1
		}
		if i += n; i+1 == len(text) || text[i+1] != '"' {
			return i
		}
	}
}

func countLines(text []byte) int {
	lines := bytes.Count(text, []byte{'\n'})
	if bytes.IndexByte(text, '\r') >= 0 {
		lines += bytes.Count(text, []byte{'\r'}) - bytes.Count(text, []byte("\r\n"))
	}
	return lines
}

// wholeRecords returns the length of the part of text that certainly ends with a record.
// It visits only the quotes, so that it keeps ahead of the workers who parse what it cuts.
func wholeRecords(text []byte, separator byte) int {
	text = bytes.TrimSuffix(text, []byte{'\r'}) // its line feed may be yet to come
	whole := 0
	for from := 0; ; {
		open := nextOpeningQuote(text, from, separator)
		if end := lastLineEnd(text[from:open]); end >= 0 {
			whole = from + end + 1
		}
		if open == len(text) {
			return whole
		}
		if isComment(text[whole:]) {
			from = open + 1
		} else if from = closingQuote(text, open) + 1; from == 0 {
			return whole
		}
	}
}

func lastLineEnd(text []byte) int {
	i := len(text) - 1
	for i >= 0 && text[i] != '\n' && text[i] != '\r' {
		i--
	}
	return i
}

// nextOpeningQuote finds the first quote in text[from:] that starts a cell, or returns len(text).
func nextOpeningQuote(text []byte, from int, separator byte) int {
	s := scanner{separator: separator}
	for {
		n := bytes.IndexByte(text[from:], '"')
		if n < 0 {
			return len(text)
		}
		before := from + n - 1
		for separator != blanks && before >= 0 && text[before] == ' ' {
			before--
		}
		if before < 0 || s.ends(text[before]) {
			return from + n
		}
		from += n + 1
	}
}
