package table

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go"
)

var errChanged = errors.New("the rows changed while they were being written")

// A shape is what one column needs of a format with fixed types.
type shape struct {
	kind    kind
	gaps    bool // some value is missing
	tooLong bool // some integer would be rounded as a float
	width   int  // in characters, if kind is text
}

// survey finds each column's shape, and counts the rows.
func (s source) survey() (shapes []shape, rows int, err error) {
	shapes = make([]shape, len(s.names))
	err = s.each(func(row []value) error {
		rows++
		for j, v := range row {
			c := &shapes[j]
			c.kind, c.gaps = max(c.kind, min(v.kind, text)), c.gaps || v.kind == missing
			c.tooLong = c.tooLong || v.integer > 1<<53 || v.integer < -1<<53
			if v.text == "" && v.kind != missing && v.kind < text {
				c.width = max(c.width, len("-1.2345678901234567e-308"))
			}
			c.width = max(c.width, utf8.RuneCountInString(v.text))
		}
		return nil
	})
	return shapes, rows, err
}

// stored returns the narrowest kind, no narrower than least, that loses nothing.
func (c shape) stored(least kind) kind {
	k := max(c.kind, least)
	if k == float && c.tooLong {
		return text
	}
	if k == missing {
		return float
	}
	return k
}

// eachOf is the second pass: it gives fn the rows that survey saw, and no later ones.
func (s source) eachOf(shapes []shape, rows int, fn func([]value) error) error {
	err := s.each(func(row []value) error {
		if rows--; rows < 0 {
			return errChanged
		}
		for j, v := range row {
			if min(v.kind, text) > shapes[j].kind || v.kind == missing && !shapes[j].gaps || utf8.RuneCountInString(v.text) > shapes[j].width {
				return errChanged
			}
		}
		return fn(row)
	})
	switch {
	case rows < 0:
		return nil
	case err == nil && rows > 0:
		return errChanged
	}
	return err
}

// orderedGroup keeps the columns' order, which parquet.Group would sort.
type orderedGroup struct {
	parquet.Group
	position map[string]int
}

func (g orderedGroup) Fields() []parquet.Field {
	fields := g.Group.Fields()
	slices.SortFunc(fields, func(a, b parquet.Field) int { return g.position[a.Name()] - g.position[b.Name()] })
	return fields
}

func writeParquet(w *bufio.Writer, s source) error {
	shapes, rows, err := s.survey()
	if err != nil {
		return err
	}
	nodes := map[kind]parquet.Node{boolean: parquet.Leaf(parquet.BooleanType), integer: parquet.Int(64), float: parquet.Leaf(parquet.DoubleType), text: parquet.String()}
	group := orderedGroup{parquet.Group{}, map[string]int{}}
	for j, name := range s.names {
		group.Group[name], group.position[name] = parquet.Optional(nodes[shapes[j].stored(missing)]), j
	}
	out := parquet.NewWriter(w, parquet.NewSchema("table", group), parquet.Compression(&parquet.Snappy), parquet.MaxRowsPerRowGroup(1<<17))
	batch := []parquet.Row{make(parquet.Row, len(shapes))}
	err = s.eachOf(shapes, rows, func(row []value) error {
		for j, v := range row {
			batch[0][j] = v.parquet(shapes[j].stored(missing)).Level(0, count(v.kind != missing), j)
		}
		_, err := out.WriteRows(batch)
		return err
	})
	if err != nil {
		return err
	}
	return out.Close()
}

func (v value) parquet(as kind) parquet.Value {
	switch {
	case v.kind == missing:
		return parquet.NullValue()
	case as == boolean:
		return parquet.BooleanValue(v.integer != 0)
	case as == integer:
		return parquet.Int64Value(v.integer)
	case as == float:
		return parquet.DoubleValue(v.number)
	}
	return parquet.ByteArrayValue([]byte(strings.ToValidUTF8(v.String(), "\ufffd")))
}

// writeNPY writes a structured array. Only a float can be missing there, so a column with gaps is one.
func writeNPY(w *bufio.Writer, s source) error {
	shapes, rows, err := s.survey()
	if err != nil {
		return err
	}
	kinds, fields := make([]kind, len(shapes)), make([]string, len(shapes))
	for j, c := range shapes {
		kinds[j] = c.stored(float * kind(count(c.gaps)))
		dtype := map[kind]string{boolean: "|b1", integer: "<i8", float: "<f8", text: "<U" + strconv.Itoa(max(c.width, 1))}[kinds[j]]
		fields[j] = fmt.Sprintf("(%s, '%s')", strconv.QuoteToASCII(s.names[j]), dtype)
	}
	header := fmt.Sprintf("{'descr': [%s], 'fortran_order': False, 'shape': (%d,), }", strings.Join(fields, ", "), rows)
	header += strings.Repeat(" ", 63-(12+len(header))%64) + "\n"
	record := append(binary.LittleEndian.AppendUint32([]byte("\x93NUMPY\x02\x00"), uint32(len(header))), header...)
	if _, err := w.Write(record); err != nil {
		return err
	}
	return s.eachOf(shapes, rows, func(row []value) error {
		record = record[:0]
		for j, v := range row {
			record = v.appendNPY(record, kinds[j], max(shapes[j].width, 1))
		}
		_, err := w.Write(record)
		return err
	})
}

func (v value) appendNPY(b []byte, as kind, width int) []byte {
	switch {
	case as == boolean:
		return append(b, byte(v.integer))
	case as == integer:
		return binary.LittleEndian.AppendUint64(b, uint64(v.integer))
	case as == float && v.kind == missing:
		return binary.LittleEndian.AppendUint64(b, math.Float64bits(math.NaN()))
	case as == float:
		return binary.LittleEndian.AppendUint64(b, math.Float64bits(v.number))
	}
	end := len(b) + 4*width
	for _, r := range v.String() {
		b = binary.LittleEndian.AppendUint32(b, uint32(r))
	}
	return append(b[:min(len(b), end)], make([]byte, max(0, end-len(b)))...)
}
