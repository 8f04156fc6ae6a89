// Package machine runs a graph on vector kernels, without allocating.
//
// A program has four stages: what is fixed runs once; what depends only on parameters runs before the
// rows; the rows go by in blocks that stay in the first-level cache, each adding to the sums; and what
// depends on the sums runs after. A chunk is a run of blocks in one flat array.
package machine

import (
	"github.com/taskfarm-hpc/farm/sampler/model/internal/graph"
	"github.com/taskfarm-hpc/farm/sampler/model/internal/vector"
)

// A Machine computes the roots of a graph. It belongs to one goroutine.
type Machine struct {
	Layout
	Input   []float64   // the unconstrained parameters, to be set before Begin
	Totals  [][]float64 // by Ref, to be set before Prepare; nil where unused
	Sums    []float64   // over the rows of one chunk after SumChunk; over all rows before Finish
	Results [][]float64 // the roots, after Finish

	scalars             []float64
	once, before, after []step
	rows                []call
	columns             []columnUse
	indexes             []indexUse
	fetchers            []*vector.Args // by column: the call that asks for it in the next block
}

// A step is an operation on scalars, a move between a scalar and a vector's element, or a call.
type step struct {
	op           graph.Op
	dst, x, y, z graph.ID
	function     graph.Function
	element      *float64
	call
}

type call struct {
	kernel vector.Kernel
	args   *vector.Args
}

// Steps borrow these operations' numbers for work of their own.
const (
	load    = graph.Element
	store   = graph.Pack
	perform = graph.Linear
)

// A columnUse is an operand that moves with the block.
type columnUse struct {
	operand *[]float64
	column  int
}

type indexUse struct {
	args  *vector.Args
	index int
}

// Prepare computes what is fixed.
func (m *Machine) Prepare() { m.run(m.once) }

// Begin computes what depends on the input and not on the rows.
func (m *Machine) Begin() { m.run(m.before) }

// Finish computes the results from the sums.
func (m *Machine) Finish() { m.run(m.after) }

// SumChunk sets the sums to those of the first of chunks. The others are those that come next.
func (m *Machine) SumChunk(chunks []Chunk) {
	clear(m.Sums)
	blocks := chunks[0].blocks
	for b := range blocks {
		block := &blocks[b]
		switch {
		case b+1 < len(blocks):
			m.fetch(&blocks[b+1])
		case len(chunks) > 1 && len(chunks[1].blocks) > 0:
			m.fetch(&chunks[1].blocks[0])
		}
		for _, use := range m.columns {
			*use.operand = block.column(use.column)
		}
		for _, use := range m.indexes {
			use.args.Index = &block.indexes[use.index]
		}
		for _, c := range m.rows {
			c.args.N = block.rows
			c.kernel(c.args)
		}
	}
}

func (m *Machine) fetch(next *block) {
	for column, args := range m.fetchers {
		args.Ahead = &next.column(column)[0]
	}
}

func (m *Machine) run(steps []step) {
	s := m.scalars
	for i := range steps {
		st := &steps[i]
		if st.op == graph.MulAdd {
			s[st.dst] = s[st.x]*s[st.y] + s[st.z]
			continue
		}
		switch st.op {
		case load:
			s[st.dst] = *st.element
		case store:
			*st.element = s[st.x]
		case perform:
			st.kernel(st.args)
		default:
			s[st.dst] = st.function(s[st.x], s[st.y], s[st.z])
		}
	}
}
