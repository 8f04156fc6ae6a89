package table

import "math"

// A parser turns blocks of text into pieces of the wanted columns. Each worker has one.
type parser struct {
	*textLoad
	parts  []part // by position in wanted
	fields []field
	cells  [][]byte

	// These describe the current block.
	count               int
	places              []place
	lastStart, lastLine int
}

// A part is one block's share of a column.
type part struct {
	faults  map[int]error // by row
	numbers []float64
	codes   []int32    // in levels
	levels  dictionary // kept from block to block
	shared  []int32    // the column's code for each of levels
}

// A field says what quickRow does with one column of the file.
type field struct {
	numbers *[]float64 // set if the column is wanted once, as numbers
	point   byte
}

func newParser(l *textLoad) *parser {
	p := &parser{textLoad: l, parts: make([]part, len(l.wanted)), fields: make([]field, len(l.names))}
	for i := range p.parts {
		p.parts[i].faults = map[int]error{}
	}
	for j, targets := range l.targets {
		if len(targets) == 1 && !l.wanted[targets[0]].labeled {
			p.fields[j] = field{&p.parts[targets[0]].numbers, l.notations[targets[0]].point}
		}
	}
	return p
}

func (p *parser) parse(s scanner) error {
	p.count, p.places = 0, p.places[:0]
	p.dropUnfinished()
	for !s.done() {
		start := s
		if found := start.line != p.units && p.quickRow(&s); !found {
			s = start
			p.dropUnfinished()
			found, err := p.carefulRow(&s)
			if err != nil {
				return err
			}
			if !found {
				continue
			}
		}
		if p.count == 0 || start.line != p.lastLine+1 {
			p.places = append(p.places, place{p.count, start.line})
		}
		p.count, p.lastStart, p.lastLine = p.count+1, start.pos, start.line
	}
	return nil
}

func (p *parser) dropUnfinished() {
	for i, c := range p.wanted {
		if part := &p.parts[i]; c.labeled {
			part.codes = part.codes[:p.count]
		} else {
			part.numbers = part.numbers[:p.count]
		}
	}
}

// quickRow reads a row that certainly is one, parsing numbers where they lie. It gives up, leaving
// the row unfinished, on anything that carefulRow must judge.
func (p *parser) quickRow(s *scanner) bool {
	if s.text[s.pos] == '#' {
		return false
	}
	more, plain := true, false
	for j, f := range p.fields {
		if !more {
			return false
		}
		if f.numbers != nil {
			s.skipBlanks()
			x, used := scanNumber(s.text[s.pos:], f.point)
			if end := s.pos + used; used > 0 && end < len(s.text) && s.ends(s.text[end]) && (f.point != s.separator) {
				*f.numbers = append(*f.numbers, x)
				s.pos, plain = end, true
				more = s.advance()
				continue
			}
		}
		cell, err := s.cell()
		if err != nil || p.store(j, cell, 0) != nil {
			return false
		}
		plain = plain || len(cell) > 0 && cell[0] > ' '
		more = s.advance()
	}
	return plain && !more
}

// carefulRow reads any record, and says whether it was a row.
func (p *parser) carefulRow(s *scanner) (found bool, err error) {
	line := s.line
	if p.cells, err = p.nextRow(s, p.cells); err != nil || line == p.units {
		return false, err
	}
	for j, cell := range p.cells {
		if err := p.store(j, cell, line); err != nil {
			return false, &fault{"line", line, p.names[j], err}
		}
	}
	return len(p.cells) > 0, nil
}

// store tolerates a bad number, if asked to, only when it is told the line.
func (p *parser) store(column int, cell []byte, line int) error {
	for _, i := range p.targets[column] {
		part := &p.parts[i]
		if p.wanted[i].labeled {
			code, err := part.levels.code(cell)
			if err != nil {
				return err
			}
			part.codes = append(part.codes, code)
			continue
		}
		x, err := p.notations[i].parse(cell)
		if err != nil {
			if line == 0 || p.wanted[i].faults == nil {
				return err
			}
			x, part.faults[p.count] = math.NaN(), &fault{"line", line, p.names[column], err}
		}
		part.numbers = append(part.numbers, x)
	}
	return nil
}
