package machine

import (
	"errors"
	"math"
	"unsafe"

	"github.com/taskfarm-hpc/farm/sampler/model/internal/vector"
)

// A Layout says how rows lie in a chunk. After a header comes one block after another, each with every
// column, so that memory is read in order. Then come the indexes, as 32-bit numbers, and the totals.
// Columns and indexes are padded to whole granules with copies of their last row.
type Layout struct{ Columns, Indexes int }

// Block is the number of rows in each block but the last: enough to hide the cost of a call, few enough
// for the cache, and no multiple of 512, at which every column would compete for the same cache lines.
const Block = 480

// The header holds the number of rows and that of the totals. It fills a cache line, so that blocks are
// as well aligned as the chunk.
const header = 8

func (l Layout) size(rows int) int { return vector.Round(rows) * (2*l.Columns + l.Indexes) / 2 }

// index returns one index of a chunk.
func (l Layout) index(chunk []float64, i int) []int32 {
	padded := vector.Round(int(chunk[0]))
	words := chunk[header+l.Columns*padded+i*padded/2:][:padded/2]
	return unsafe.Slice((*int32)(unsafe.Pointer(&words[0])), padded)
}

// Pack makes a chunk. It calls fill for each block, with the rows' range and a slice to fill for every
// column and then every index.
func (l Layout) Pack(rows int, totals []float64, fill func(from, to int, fields [][]float64)) []float64 {
	chunk := aligned(header + l.size(rows) + len(totals))
	chunk[0], chunk[1] = float64(rows), float64(len(totals))
	copy(chunk[header+l.size(rows):], totals)
	fields, scratch := make([][]float64, l.Columns+l.Indexes), make([]float64, l.Indexes*Block)
	for from := 0; from < rows; from += Block {
		n := min(Block, rows-from)
		stride := vector.Round(n)
		for i := range l.Columns {
			fields[i] = chunk[header+l.Columns*from+i*stride:][:n]
		}
		for i := range l.Indexes {
			fields[l.Columns+i] = scratch[i*Block:][:n]
		}
		fill(from, from+n, fields)
		for _, field := range fields {
			for j := n; j < stride; j++ {
				field[:stride][j] = field[n-1]
			}
		}
		for i, field := range fields[l.Columns:] {
			index := l.index(chunk, i)[from:]
			for j, element := range field[:stride] {
				index[j] = int32(element)
			}
		}
	}
	return chunk
}

// A Chunk is a packed chunk, ready to be run. It only reads the packed values.
type Chunk struct {
	Totals []float64
	blocks []block
}

type block struct {
	rows    int
	values  []float64
	indexes []vector.Index
}

func (b *block) column(i int) []float64 { return b.values[i*vector.Round(b.rows):] }

// Open finds the blocks of a packed chunk and the runs in their indexes.
func (l Layout) Open(packed []float64) (Chunk, error) {
	if len(packed) < header || !(packed[0] >= 0 && packed[0] <= math.MaxInt32) ||
		float64(len(packed)) != float64(header+l.size(int(packed[0])))+packed[1] {
		return Chunk{}, errors.New("a chunk of rows does not belong to this model")
	}
	rows := int(packed[0])
	chunk := Chunk{Totals: packed[header+l.size(rows):]}
	for from := 0; from < rows; from += Block {
		b := block{rows: min(Block, rows-from), values: packed[header+l.Columns*from:]}
		for i := range l.Indexes {
			b.indexes = append(b.indexes, vector.NewIndex(l.index(packed, i)[from:from+b.rows]))
		}
		chunk.blocks = append(chunk.blocks, b)
	}
	return chunk, nil
}

// aligned returns n zeros that start on a cache line.
func aligned(n int) []float64 {
	v := make([]float64, n+7)
	skip := int(-uintptr(unsafe.Pointer(&v[0])) % 64 / 8)
	return v[skip : skip+n : skip+n]
}
