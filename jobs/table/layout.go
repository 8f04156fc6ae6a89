package table

import (
	"bytes"
	"errors"
	"slices"
	"strings"
)

// sampleLines is how much of the head decides the layout, and so bounds the title above a table.
const sampleLines = 1000

// A layout is what the head of a text file says about the rest.
type layout struct {
	separator byte
	names     []string
	width     int      // of the header, counting unnamed columns at its end
	start     int      // offset of what follows the header
	line      int      // of start
	sample    []record // the first rows
	score     float64  // how much like a table the text looks when read this way
}

// A record is a line of the head that is not blank.
type record struct {
	cells          []string
	line           int
	end, lineAfter int
}

// findLayout tries each separator and keeps the most convincing. head is whole lines.
func findLayout(head []byte) (*layout, error) {
	if bytes.Count(head[:min(len(head), 64)], []byte{0}) > 2 {
		return nil, errors.New("this is not text, or is UTF-16 without a byte-order mark: save it as \"CSV UTF-8\"")
	}
	var best *layout
	first := head[:sampleEnd(head)]
	for _, separator := range []byte{'\t', ';', ',', '|', blanks} {
		if bytes.IndexByte(first, separator) < 0 {
			continue
		}
		if l := tryLayout(head, separator); l != nil && (best == nil || l.score > best.score) {
			best = l
		}
	}
	if best == nil {
		best = tryLayout(head, singleColumn)
	}
	switch {
	case len(bytes.TrimSpace(head)) == 0:
		return nil, errors.New("the file is empty")
	case best == nil || best.separator == singleColumn && strings.Trim(best.names[0], "0123456789+-.,;eE \t") == "" && strings.ContainsAny(best.names[0], "0123456789"):
		return nil, errors.New("no header was found: put a line of column names above the rows")
	}
	return best, nil
}

func sampleEnd(head []byte) int {
	end, lines := 0, 0
	for line := range bytes.Lines(head) {
		if end, lines = end+len(line), lines+1; lines == sampleLines {
			break
		}
	}
	return end
}

// tryLayout reads the head with one separator. It returns nil if that gives no table.
func tryLayout(head []byte, separator byte) *layout {
	records, comments := sampleRecords(head, separator)
	tail := records[len(records)/2:]
	width := usualWidth(tail)
	if width < 1+count(separator != singleColumn) {
		return nil
	}
	body := profileOf(tail, width)
	header, fits := body.findHeader(records, comments)
	if header == nil || separator == blanks && (!fits || body.numberShare == 0) {
		return nil
	}
	l := &layout{separator: separator, width: len(header.cells), start: header.end, line: header.lineAfter}
	for _, cell := range header.cells {
		l.names = append(l.names, tidy(cell))
	}
	for len(l.names) > 1 && l.names[len(l.names)-1] == "" {
		l.names = l.names[:len(l.names)-1]
	}
	below := slices.DeleteFunc(records, func(r record) bool { return r.line <= header.line })
	rows := len(below)
	l.sample = slices.DeleteFunc(below, func(r record) bool { return len(r.cells) != width || width < len(l.names) })
	l.score = float64(2*count(fits)) + float64(len(l.sample)+1)/float64(rows+1) + body.numberShare
	if separator == blanks {
		l.score -= 0.5 // spaces also stand inside cells, so they must win clearly
	}
	return l
}

// sampleRecords also returns the comments, without their "#": numpy.savetxt puts the header in one.
func sampleRecords(head []byte, separator byte) (records, comments []record) {
	s := scanner{text: head, line: 1, separator: separator}
	var cells [][]byte
	for !s.done() && len(records) < sampleLines {
		r := record{line: s.line}
		comment := isComment(head[s.pos:])
		var err error
		if comment {
			cells = s.comment()
		} else if cells, err = s.record(cells); err != nil {
			break
		}
		r.cells, r.end, r.lineAfter = stringsOf(cells), s.pos, s.line
		switch {
		case allBlank(cells):
		case comment:
			comments = append(comments, r)
		default:
			records = append(records, r)
		}
	}
	return records, comments
}

// isComment says whether a line is one whatever its shape: "#7" and "#ff0000" may be data.
func isComment(line []byte) bool {
	return len(line) > 0 && line[0] == '#' && (len(line) == 1 || line[1] <= ' ' || line[1] == '#' && !bytes.HasPrefix(line, []byte("####")))
}

func usualWidth(records []record) (width int) {
	seen := map[int]int{}
	for _, r := range records {
		n := len(r.cells)
		if seen[n]++; seen[n] > seen[width] || seen[n] == seen[width] && n > width {
			width = n
		}
	}
	return width
}

// A profile describes the body of a table.
type profile struct {
	filled, numeric []bool // by column
	numberShare     float64
}

func profileOf(records []record, width int) profile {
	records = records[max(0, len(records)-50):]
	p := profile{filled: make([]bool, width), numeric: make([]bool, width)}
	for j := range width {
		numbers, texts := 0, 0
		for _, r := range records {
			if len(r.cells) == width && r.cells[j] != "" {
				p.filled[j] = true
				numbers += count(isNumber(r.cells[j]))
				texts += count(isText(r.cells[j]))
			}
		}
		p.numeric[j] = numbers > 0 && numbers >= texts
		p.numberShare += float64(count(p.numeric[j])) / float64(width)
	}
	return p
}

// findHeader looks above the first row of numbers for the names of its columns, and says whether
// they fit the rows. If they do not, the first row to differ will be refused by its line.
func (p profile) findHeader(records, comments []record) (header *record, fits bool) {
	data := slices.IndexFunc(records, p.isData)
	if data >= 0 {
		for _, plausible := range []func(record) bool{p.namesAll, p.namesMost} {
			if r := topOfLastRun(records[:data], plausible); r != nil {
				return r, true
			}
		}
		for _, r := range slices.Backward(comments) {
			if r.line < records[data].line && p.namesAll(r) && (data > 0 || !p.namesNumbers(records[0])) {
				return &r, true
			}
		}
	}
	wordy := func(r record) bool { return slices.ContainsFunc(r.cells, isText) }
	if i := slices.IndexFunc(records, p.namesMost); i >= 0 && wordy(records[i]) && (i != data || i == 0 || p.namesNumbers(records[i])) {
		return &records[i], true
	}
	if i := slices.IndexFunc(records, func(r record) bool { return len(r.cells) > 1 }); i >= 0 && wordy(records[i]) {
		return &records[i], false
	}
	return nil, false
}

// topOfLastRun skips titles above an empty line, and goes up past units or a first row with a mistake in it.
func topOfLastRun(records []record, plausible func(record) bool) (top *record) {
	for i, r := range slices.Backward(records) {
		if top != nil && r.lineAfter != records[i+1].line && !slices.ContainsFunc(top.cells, isNumber) {
			break
		}
		if plausible(r) && (top == nil || !slices.ContainsFunc(r.cells, isNumber) || slices.ContainsFunc(top.cells, isNumber)) {
			top = &records[i]
		}
	}
	return top
}

func (p profile) isData(r record) bool {
	if len(r.cells) != len(p.numeric) {
		return false
	}
	numbers := 0
	for j, cell := range r.cells {
		if p.numeric[j] && isText(cell) {
			return false
		}
		numbers += count(p.numeric[j] && isNumber(cell))
	}
	return numbers > 0
}

// namesNumbers recognises a header such as "sample,400,450" by the word above a column of numbers.
func (p profile) namesNumbers(r record) bool { return p.namesMost(r) && !p.isData(r) }

// namesAll lets the first column go unnamed, as pandas and R leave their index.
func (p profile) namesAll(r record) bool {
	seen := map[string]bool{}
	for j, cell := range r.cells {
		if cell != "" && seen[cell] || cell == "" && j > 0 && j < len(p.filled) && p.filled[j] {
			return false
		}
		seen[cell] = true
	}
	return p.namesMost(r)
}

func (p profile) namesMost(r record) bool {
	if len(r.cells) > len(p.filled) && strings.Join(r.cells[len(p.filled):], "") != "" {
		return false
	}
	named, filled := count(r.cells[0] == ""), 0
	for j := range p.filled {
		if p.filled[j] && j >= len(r.cells) {
			return false
		}
		filled += count(p.filled[j])
		named += count(p.filled[j] && r.cells[j] != "")
	}
	return 2*named > filled
}

// unitsLine returns the line of a row of units below the header, or 0.
func (l *layout) unitsLine() int {
	if len(l.sample) < 2 || slices.ContainsFunc(l.sample[0].cells, isNumber) {
		return 0
	}
	units := 0
	for j, numeric := range profileOf(l.sample[1:], len(l.sample[0].cells)).numeric {
		if cell := l.sample[0].cells[j]; numeric && isText(cell) {
			if strings.HasPrefix(cell, "#") || cell[0]-'0' < 10 && !strings.HasPrefix(cell, "1/") {
				return 0 // a spreadsheet's error or a mistyped number
			}
			units += 1 + count(strings.ContainsAny(cell[:1], "[("))
		}
	}
	return l.sample[0].line * count(units >= 2)
}

// notationOf trusts a column's own numbers, and otherwise guesses from the other columns.
func (l *layout) notationOf(column int, guess func() byte) notation {
	if points, commas := l.marks(column); points != commas {
		return notation{point: ".,"[count(commas > points)], sure: true}
	}
	return notation{point: guess()}
}

func (l *layout) likelyPoint() byte {
	if l.separator == ',' {
		return '.'
	}
	points, commas := 0, 0
	for column := range l.names {
		p, c := l.marks(column)
		points, commas = points+p, commas+c
	}
	return ".,"[count(commas > points || commas == points && l.separator == ';')]
}

// marks counts the first cells that are numbers only with a decimal point, and only with a decimal comma.
func (l *layout) marks(column int) (points, commas int) {
	for _, r := range l.sample {
		if cell := r.cells[column]; points+commas < 15 && strings.ContainsAny(cell, ".,") {
			_, point := readWith(respell(cell), '.')
			_, comma := readWith(respell(cell), ',')
			points, commas = points+count(point && !comma), commas+count(comma && !point)
		}
	}
	return points, commas
}

func isNumber(cell string) bool {
	cell = respell(cell)
	_, ok := readWith(cell, '.')
	if !ok {
		_, ok = readWith(cell, ',')
	}
	return ok
}

func isText(cell string) bool { return !isMissing(cell) && !isNumber(cell) }

func allBlank(cells [][]byte) bool {
	return !slices.ContainsFunc(cells, func(cell []byte) bool { return len(bytes.Trim(cell, " \t\x1a")) > 0 })
}

func stringsOf(cells [][]byte) []string {
	out := make([]string, len(cells))
	for i, cell := range cells {
		out[i] = string(cell)
	}
	return out
}

// totalsLabel returns the word that marks the last row as one of totals, or "".
func (l *layout) totalsLabel(last Row) string {
	j := slices.IndexFunc(last.Cells, isText)
	if j < 0 {
		return ""
	}
	word := last.Cells[j]
	switch strings.ToLower(strings.TrimRight(word, ":")) {
	case "total", "totals", "grand total", "sum", "average", "summe", "gesamt":
		if !slices.ContainsFunc(l.sample, func(r record) bool { return r.line != last.Line && j < len(r.cells) && r.cells[j] == word }) {
			return word
		}
	}
	return ""
}
