package graph

import "slices"

// A Source fills dst with a column's values at the given rows.
type Source func(dst []float64, rows []int32)

// An Evaluator computes nodes one element at a time, exactly as they stand. It prepares data, explains
// faults, and is the reference that compiled programs are tested against.
type Evaluator struct {
	program *Program
	sources *[]Source
	input   []float64
	rows    []int32
	values  [][]float64
	made    []int // the time at which each value was computed
	// The times, on a counter, at which the input and the rows last changed.
	inputSet, rowsSet int
}

// NewEvaluator returns an evaluator of p, whose columns come from sources. Both may still grow.
func NewEvaluator(p *Program, sources *[]Source) *Evaluator {
	return &Evaluator{program: p, sources: sources, inputSet: 1, rowsSet: 1}
}

// SetInput sets the unconstrained parameters.
func (e *Evaluator) SetInput(x []float64) {
	e.rowsSet++
	e.input, e.inputSet = x, e.rowsSet
}

// batch is the number of rows that are evaluated together.
const batch = 1024

// Batches calls f with each few of the rows, and their offset, until it returns false. Within f, nodes
// along Rows have a value for each of those few, and sums over rows are over them alone.
func (e *Evaluator) Batches(rows []int32, f func(offset int, rows []int32) bool) {
	for offset := 0; offset < len(rows); offset += batch {
		e.rows = rows[offset:min(offset+batch, len(rows))]
		if e.rowsSet++; !f(offset, e.rows) {
			return
		}
	}
}

// Value returns id's elements, which hold until the input or the rows change.
func (e *Evaluator) Value(id ID) []float64 {
	if missing := len(e.program.Nodes) - len(e.values); missing > 0 {
		e.values, e.made = append(e.values, make([][]float64, missing)...), append(e.made, make([]int, missing)...)
	}
	n := &e.program.Nodes[id]
	if n.Op == Table {
		return e.program.Tables[n.Ref]
	}
	size, since := e.program.Lengths[n.Axis], e.inputSet
	if n.Axis == Rows {
		size = len(e.rows)
	}
	if n.Axis == Rows || e.program.SumsRows(id) {
		since = e.rowsSet
	}
	if e.made[id] < since {
		dst := slices.Grow(e.values[id][:0], size)[:size]
		e.compute(n, dst)
		e.values[id], e.made[id] = dst, e.rowsSet
	}
	return e.values[id]
}

// At returns element i of a value, which may be a scalar.
func At(value []float64, i int) float64 { return value[min(i, len(value)-1)] }

func (e *Evaluator) compute(n *Node, dst []float64) {
	var args [3][]float64
	for i, arg := range n.Args {
		args[i] = e.Value(arg)
	}
	x, y, z := args[0], args[1], args[2]
	switch n.Op {
	case Const:
		dst[0] = n.Value
	case Input:
		copy(dst, e.input[n.Ref:])
	case Column:
		(*e.sources)[n.Ref](dst, e.rows)
	case Ones:
		for i := range dst {
			dst[i] = 1
		}
	case Sum:
		dst[0] = 0
		for _, v := range x {
			dst[0] += v
		}
	case Gather:
		for i, element := range y {
			dst[i] = x[int(element)]
		}
	case Scatter:
		clear(dst)
		for i, element := range y {
			dst[int(element)] += x[i]
		}
	case Element:
		dst[0] = x[n.Ref]
	case Cumulative:
		Accumulate(dst, x)
	case Position:
		locate(dst, x, y)
	default:
		elementwise(n, dst, x, y, z)
	}
}

func elementwise(n *Node, dst, x, y, z []float64) {
	switch {
	case n.Op == Mul && len(y) == len(dst):
		for i, v := range y {
			dst[i] = At(x, i) * v
		}
	case n.Op == Add && len(y) == len(dst):
		for i, v := range y {
			dst[i] = At(x, i) + v
		}
	default:
		if y == nil {
			y = x
		}
		if z == nil {
			z = x
		}
		f := n.Function()
		for i := range dst {
			dst[i] = f(At(x, i), At(y, i), At(z, i))
		}
	}
}

// locate tries the last position and the next before searching, since files are mostly in order.
func locate(dst, values, sorted []float64) {
	at := 0
	for i, v := range values {
		if sorted[at] != v {
			if at++; at == len(sorted) || sorted[at] != v {
				at, _ = slices.BinarySearch(sorted, v)
			}
		}
		dst[i] = float64(at)
	}
}
