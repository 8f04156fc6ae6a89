package machine

import (
	"github.com/taskfarm-hpc/farm/sampler/model/internal/graph"
	"github.com/taskfarm-hpc/farm/sampler/model/internal/vector"
)

// point makes an operand refer to a node's values.
func (c *compiler) point(operand *[]float64, id graph.ID) {
	if n := c.g.Nodes[id]; n.Op == graph.Column {
		c.columns = append(c.columns, columnUse{operand, n.Ref})
	}
	*operand = c.vectors[id]
}

// arguments lays out the operands of a node's kernel.
func (c *compiler) arguments(id graph.ID) *vector.Args {
	n := &c.g.Nodes[id]
	a := &vector.Args{N: c.length(n.Axis), Dst: c.vectors[id]}
	if n.Axis == graph.Scalar {
		a.N, a.Total, a.Dst = c.length(c.g.SourceAxis(id)), &c.vectors[id][0], c.scratch
	}
	switch {
	case n.Op == graph.Linear:
		a.B, a.Terms = &c.scalars[n.Args[0]], make([]vector.Term, len(n.Args)/2)
		for i := range a.Terms {
			a.Terms[i].C = &c.scalars[n.Args[2*i+1]]
			c.point(&a.Terms[i].V, n.Args[2*i+2])
		}
	case n.Op == graph.Dot || n.Op == graph.Sum:
		c.point(&a.X, n.Args[0])
		c.addDots(a, n.Args[0], []graph.ID{id})
	case n.Op == graph.Gather || n.Op == graph.Scatter:
		c.point(&a.X, n.Args[0])
		c.pointIndex(a, n.Args[1])
	case c.choices[n.Op].affine:
		a.A, a.B = &c.scalars[n.Args[0]], &c.scalars[n.Args[1]]
		c.point(&a.X, n.Args[2])
		if a.Y = c.scratch; n.Op == graph.Cos {
			a.Dst, a.Y = a.Y, a.Dst
		}
	default:
		for i, arg := range n.Args {
			c.point([]*[]float64{&a.X, &a.Y, &a.Z}[i], arg)
		}
	}
	return a
}

// addDots makes one pass take several sums of a value: its own, and its dot products with others.
func (c *compiler) addDots(a *vector.Args, value graph.ID, sums []graph.ID) {
	a.Total, a.Terms = new(float64), make([]vector.Term, 0, len(sums))
	for _, id := range sums {
		if n := c.g.Nodes[id]; n.Op == graph.Sum {
			a.Total = &c.vectors[id][0]
		} else {
			a.Terms = append(a.Terms, vector.Term{C: &c.vectors[id][0]})
			c.point(&a.Terms[len(a.Terms)-1].V, n.Args[0]+n.Args[1]-value)
		}
	}
}

func (c *compiler) pointIndex(a *vector.Args, index graph.ID) {
	n := c.g.Nodes[index]
	if n.Op == graph.Index {
		c.indexes = append(c.indexes, indexUse{a, n.Ref})
		return
	}
	elements := make([]int32, c.length(n.Axis))
	for i, v := range c.g.Tables[n.Ref] {
		elements[i] = int32(v)
	}
	a.Index = new(vector.NewIndex(elements))
}
