package model

import (
	"slices"

	"github.com/taskfarm-hpc/farm/sampler/model/internal/graph"
)

// maxTabulated is the most distinct values that are worth a table, which goes into the plan.
const maxTabulated = 20_000

// lookUp writes data with few distinct values as a look-up in a table of them, so that functions of it and
// of scalars are computed once for each value. Anything else it returns unchanged.
func (b *builder) lookUp(id graph.ID) graph.ID {
	if !b.isData(id) {
		return id
	}
	if _, ok := b.lookUps[id]; !ok {
		b.lookUps[id] = id
		if values := b.distinct(min(len(b.rows)/4, maxTabulated), id); values != nil {
			table := b.g.Table(b.g.NewAxis(len(values)), values)
			b.lookUps[id] = b.g.Gather(table, b.position(id, table))
		}
	}
	return b.lookUps[id]
}

// position returns the index of a fixed node's values in a sorted table.
func (b *builder) position(id, table graph.ID) graph.ID {
	index := b.g.Intern(graph.Node{Op: graph.Position, Axis: graph.Rows, Args: []graph.ID{id, table}})
	b.indexes[index] = b.g.AxisOf(table)
	return index
}

// costly are the operations that take longer than a look-up and its gradient.
var costly = []graph.Op{
	graph.Exp, graph.Expm1, graph.Log, graph.LogOrFloor, graph.Log1p, graph.Sin, graph.Cos, graph.Tanh, graph.Erf,
	graph.InvLogit, graph.Softplus, graph.Lgamma, graph.LogRising, graph.Pow,
}

// A reach says what a node along the rows is made of.
type reach struct {
	column          graph.ID // absent for none
	several, costly bool
}

// tabulateCostly replaces each largest costly expression in one column, if that has few distinct values,
// by a look-up in its results for those values.
func (b *builder) tabulateCostly(likelihood graph.ID, replacements map[graph.ID]graph.ID) {
	g := b.g
	reaches := make([]reach, likelihood+1)
	for id, n := range g.Nodes[:likelihood+1] {
		r := reach{absent, n.Op == graph.Gather, g.Varies(graph.ID(id)) && slices.Contains(costly, n.Op)}
		if n.Op == graph.Column {
			r.column = graph.ID(id)
		}
		for _, arg := range n.Args {
			if from := reaches[arg]; g.AxisOf(arg) == graph.Rows {
				r.several = r.several || from.several || r.column != from.column && min(r.column, from.column) != absent
				r.column, r.costly = max(r.column, from.column), r.costly || from.costly
			}
		}
		reaches[id] = r
	}
	g.Walk(func(id graph.ID) bool {
		if r := reaches[id]; g.AxisOf(id) == graph.Rows && r.costly && !r.several && r.column != absent {
			if lookUp := b.lookUp(r.column); lookUp != r.column {
				replacements[id] = b.tabulate(id, g.Nodes[lookUp].Args[1])
			}
			return false
		}
		return g.Varies(id)
	}, likelihood)
}

// tabulate moves an expression from the rows to the elements of an index that determines it. It leaves
// alone one with infinite data, whose gradient is only guarded along the rows.
func (b *builder) tabulate(root, index graph.ID) graph.ID {
	g, axis := b.g, b.indexes[index]
	examples := make([]int32, g.Lengths[axis])
	b.scan(index, func(row int32, element float64) bool {
		examples[int(element)] = row
		return true
	})
	moved := map[graph.ID]graph.ID{}
	for _, id := range b.dataIn(root) {
		var values []float64
		b.values.Batches(examples, func(int, []int32) bool {
			values = append(values, b.values.Value(id)...)
			return true
		})
		if !finite(values...) {
			return root
		}
		moved[id] = g.Table(axis, values)
	}
	var move func(id graph.ID) graph.ID
	move = func(id graph.ID) graph.ID {
		n := g.Nodes[id]
		if n.Axis != graph.Rows {
			return id
		}
		if _, ok := moved[id]; !ok {
			n.Axis, n.Args = axis, slices.Clone(n.Args)
			for i, arg := range n.Args {
				n.Args[i] = move(arg)
			}
			moved[id] = g.Intern(n)
		}
		return moved[id]
	}
	return g.Gather(move(root), index)
}
