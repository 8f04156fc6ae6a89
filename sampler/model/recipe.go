package model

import (
	"math"

	"github.com/taskfarm-hpc/farm/sampler/model/internal/condense"
	"github.com/taskfarm-hpc/farm/sampler/model/internal/graph"
)

// A recipe lists the fixed nodes that become a shard's chunks.
type recipe struct {
	totals           []graph.ID
	columns, indexes []graph.ID
	levels           int // of all indexes together

	// When rows are condensed, those alike in the key form a group, and the mixed columns go through a
	// condenser. They come first in a chunk.
	key, mixed []graph.ID
	condenser  func() condense.Condenser
}

func (b *builder) isData(id graph.ID) bool {
	return !b.g.Varies(id) && b.g.AxisOf(id) == graph.Rows && b.g.Nodes[id].Op != graph.Ones
}

// hoist returns the leaf that stands in the program for a node computed from data alone, and otherwise
// the node itself.
func (b *builder) hoist(id graph.ID) graph.ID {
	r := &b.recipe
	switch axis, isIndex := b.indexes[id]; {
	case isIndex:
		r.indexes, r.levels = append(r.indexes, id), r.levels+b.g.Lengths[axis]
		return b.g.Leaf(graph.Index, graph.Rows, len(r.indexes)-1)
	case b.isData(id):
		r.columns = append(r.columns, id)
		leaf := graph.Node{Op: graph.Column, Axis: graph.Rows, Ref: len(r.mixed) + len(r.columns) - 1}
		if b.g.Nodes[id].Op != graph.Column {
			if least, greatest := b.extent(id); !finite(least, greatest) {
				leaf.Value = math.Inf(1)
			}
		}
		return b.g.Intern(leaf)
	case !b.g.Varies(id) && b.g.SumsRows(id):
		r.totals = append(r.totals, id)
		return b.g.Leaf(graph.Total, b.g.AxisOf(id), len(r.totals)-1)
	}
	return id
}
