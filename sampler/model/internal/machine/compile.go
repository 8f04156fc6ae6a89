package machine

import (
	"slices"

	"github.com/taskfarm-hpc/farm/sampler/model/internal/graph"
	"github.com/taskfarm-hpc/farm/sampler/model/internal/vector"
)

type stage uint8

const (
	once stage = iota
	before
	during
	after
)

type compiler struct {
	*Machine
	g       *graph.Graph
	kernels *vector.Set
	choices *choices
	order   []graph.ID // the nodes in use, arguments first
	stages  []stage
	vectors [][]float64 // where each vector, and each sum over rows, is kept
	scratch []float64
}

// Compile returns a machine for the roots, none of which lies along Rows, over dim inputs.
func Compile(g *graph.Graph, roots []graph.ID, dim int, layout Layout, kernels *vector.Set) *Machine {
	c := compiler{Machine: &Machine{Layout: layout, Input: make([]float64, dim)}, g: g, kernels: kernels, choices: choicesFrom(kernels)}
	roots = g.Lower(roots, func(op graph.Op) bool { return c.choices[op].affine })
	g.Walk(func(id graph.ID) bool {
		c.order = append(c.order, id)
		return true
	}, roots...)
	slices.Sort(c.order)
	c.scalars = make([]float64, len(g.Nodes))
	c.vectors = make([][]float64, len(g.Nodes))
	c.scratch = aligned(vector.Room(max(Block, slices.Max(g.Lengths))))
	c.assignStages()
	c.placeSums()
	for _, id := range c.order {
		if c.stages[id] != during {
			c.emit(id)
		}
	}
	c.emitRows()
	for _, root := range roots {
		c.Results = append(c.Results, c.value(root))
	}
	return c.Machine
}

func (c *compiler) assignStages() {
	c.stages = make([]stage, len(c.g.Nodes))
	for _, id := range c.order {
		n, s := c.g.Nodes[id], once
		for _, arg := range n.Args {
			s = max(s, c.stages[arg])
			if c.g.SumsRows(arg) {
				s = after
			}
		}
		switch {
		case n.Op == graph.Input:
			s = before
		case n.Op == graph.Column || n.Op == graph.Index || c.g.SumsRows(id) || n.Op == graph.Gather && n.Axis == graph.Rows:
			s = during
		}
		c.stages[id] = s
	}
}

func (c *compiler) length(axis graph.Axis) int {
	if axis == graph.Rows {
		return Block
	}
	return c.g.Lengths[axis]
}

func (c *compiler) value(id graph.ID) []float64 {
	if axis := c.g.AxisOf(id); axis != graph.Scalar {
		return c.vectors[id][:c.length(axis)]
	}
	return c.scalars[id : id+1]
}

// placeSums lays the sums over rows side by side, vectors first so that they stay aligned.
func (c *compiler) placeSums() {
	var vectors, scalars []graph.ID
	size := 0
	for _, id := range c.order {
		switch axis := c.g.AxisOf(id); {
		case !c.g.SumsRows(id):
		case axis == graph.Scalar:
			scalars = append(scalars, id)
		default:
			vectors, size = append(vectors, id), size+vector.Room(c.length(axis))
		}
	}
	c.Sums = aligned(size + len(scalars))
	free := c.Sums
	for _, id := range vectors {
		room := vector.Room(c.length(c.g.AxisOf(id)))
		c.vectors[id], free = free[:room], free[room:]
	}
	for i, id := range scalars {
		c.vectors[id] = free[i : i+1]
		c.after = append(c.after, step{op: load, dst: id, element: &free[i]})
	}
}

func (c *compiler) append(id graph.ID, s step) {
	steps := [...]*[]step{once: &c.once, before: &c.before, after: &c.after}[c.stages[id]]
	*steps = append(*steps, s)
}

func (c *compiler) perform(id graph.ID, kernel vector.Kernel, args *vector.Args) {
	c.append(id, step{op: perform, call: call{kernel, args}})
}

// emit compiles a node that is computed outside the loop over rows.
func (c *compiler) emit(id graph.ID) {
	n := &c.g.Nodes[id]
	if n.Axis != graph.Scalar {
		c.vectors[id] = aligned(vector.Room(c.length(n.Axis)))
	}
	switch dst := c.value(id); {
	case n.Op == graph.Const:
		dst[0] = n.Value
	case n.Op == graph.Table:
		copy(dst, c.g.Tables[n.Ref])
	case n.Op == graph.Ones:
		copy(dst, slices.Repeat([]float64{1}, len(dst)))
	case n.Op == graph.Total:
		c.Totals = append(c.Totals, make([][]float64, max(0, n.Ref+1-len(c.Totals)))...)
		c.Totals[n.Ref] = dst
	case n.Op == graph.Input && n.Axis == graph.Scalar:
		c.append(id, step{op: load, dst: id, element: &c.Input[n.Ref]})
	case n.Op == graph.Input:
		c.perform(id, copyValues, &vector.Args{Dst: dst, X: c.Input[n.Ref:]})
	case n.Op == graph.Element:
		c.append(id, step{op: load, dst: id, element: &c.vectors[n.Args[0]][n.Ref]})
	case n.Op == graph.Pack:
		for i, arg := range n.Args {
			if !c.g.Is(arg, 0) {
				c.append(id, step{op: store, x: arg, element: &dst[i]})
			}
		}
	case n.Axis == graph.Scalar && n.Function() != nil:
		var args [3]graph.ID
		copy(args[:], n.Args)
		c.append(id, step{op: n.Op, dst: id, x: args[0], y: args[1], z: args[2], function: n.Function()})
	default:
		if n.Axis == graph.Scalar {
			c.vectors[id] = dst
		}
		if n.Axis == graph.Scalar || n.Op == graph.Scatter {
			c.perform(id, clearValues, &vector.Args{Dst: dst})
		}
		c.perform(id, c.kernel(n), c.arguments(id))
	}
}

func (c *compiler) kernel(n *graph.Node) vector.Kernel {
	if kernel := c.choices[n.Op].kernel; kernel != nil {
		return kernel
	}
	return oneByOne(n.Function())
}
