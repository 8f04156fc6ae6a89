// Package graph is the algebra between a model's text and its kernels: expressions as a graph in which
// equal subexpressions are one node, simplified as they are built and differentiated symbolically.
//
// Every node lies along an axis: it is a scalar, has a value for each row of data, or has one for each
// element of something short, such as a factor's levels. A node varies if it depends on a parameter
// and is fixed otherwise. Fixed nodes are computed exactly as written, since they decide comparisons;
// varying ones are rearranged freely so that the least work is left for each row.
package graph

import (
	"encoding/binary"
	"math"
)

// An ID names a node. Arguments have lower IDs than their users.
type ID int32

// An Axis is what a node has one value for.
type Axis int32

// The axes that every graph has. NewAxis makes others.
const (
	Scalar Axis = iota
	Rows
)

// A Node is one operation. Scalar arguments are repeated along the node's axis.
type Node struct {
	Op    Op
	Axis  Axis
	Args  []ID
	Value float64 // of a Const; infinite for a Column that has infinities
	Ref   int     // which input, table, column, total or element
}

// A Program is a graph as plain data.
type Program struct {
	Nodes   []Node
	Lengths []int // of each axis; that of Rows is not known
	Tables  [][]float64
}

// A Graph is a Program that can grow.
type Graph struct {
	Program

	// Least returns the smallest value of a fixed node. It is set while the data is at hand, and then
	// the graph also rearranges products to make more of them fixed.
	Least func(ID) float64

	facts []facts
	known map[string]ID
	key   []byte
}

type facts struct{ varies, nonNegative bool }

// New returns an empty graph.
func New() *Graph { return Open(Program{Lengths: []int{1, 0}}) }

// Open returns a graph that starts as p, and leaves p unchanged.
func Open(p Program) *Graph {
	room := 128 + 4*len(p.Nodes) // for the gradient and the lowered forms
	g := &Graph{known: make(map[string]ID, room)}
	g.Nodes = make([]Node, 0, room)
	g.Lengths = append(g.Lengths, p.Lengths...)
	g.Tables = append(g.Tables, p.Tables...)
	for _, n := range p.Nodes {
		g.Intern(n)
	}
	return g
}

// Intern returns the node equal to n, adding it unsimplified if it is new.
func (g *Graph) Intern(n Node) ID {
	id, ok := g.find(n)
	if !ok {
		id = ID(len(g.Nodes))
		g.known[string(g.key)] = id
		g.Nodes, g.facts = append(g.Nodes, n), append(g.facts, g.deduce(n))
	}
	return id
}

// find looks a node up, and leaves its key in g.key.
func (g *Graph) find(n Node) (ID, bool) {
	key := append(g.key[:0], byte(n.Op))
	key = binary.AppendUvarint(key, uint64(n.Axis))
	key = binary.AppendUvarint(key, uint64(n.Ref))
	key = binary.LittleEndian.AppendUint64(key, math.Float64bits(n.Value))
	for _, arg := range n.Args {
		key = binary.AppendUvarint(key, uint64(arg))
	}
	g.key = key
	id, ok := g.known[string(key)]
	return id, ok
}

func (g *Graph) deduce(n Node) facts {
	f := facts{varies: n.Op == Input}
	all := true
	for _, arg := range n.Args {
		f.varies = f.varies || g.facts[arg].varies
		all = all && g.facts[arg].nonNegative
	}
	switch n.Op {
	case Const:
		f.nonNegative = n.Value >= 0
	case Ones, Exp, Square, Sqrt, Abs, Ramp, Decay, InvLogit, Softplus, Less, LessEqual, Equal:
		f.nonNegative = true
	case Add, Mul, Div, Recip, Log1p, Expm1:
		f.nonNegative = all
	case Max:
		f.nonNegative = g.facts[n.Args[0]].nonNegative || g.facts[n.Args[1]].nonNegative
	case Gather, Element:
		f.nonNegative = g.facts[n.Args[0]].nonNegative
	}
	return f
}

// Varies reports whether id depends on a parameter.
func (g *Graph) Varies(id ID) bool { return g.facts[id].varies }

// AxisOf returns id's axis.
func (g *Graph) AxisOf(id ID) Axis { return g.Nodes[id].Axis }

// NonNegative reports whether id is known never to be below zero.
func (g *Graph) NonNegative(id ID) bool {
	switch n := g.Nodes[id]; {
	case g.facts[id].nonNegative:
		return true
	case !g.Varies(id):
		return g.Least != nil && n.Op != Const && g.Least(id) >= 0
	case n.Op == Mul && !g.Varies(n.Args[0]):
		return g.NonNegative(n.Args[1]) && g.NonNegative(n.Args[0])
	case n.Op == Mul && !g.Varies(n.Args[1]):
		return g.NonNegative(n.Args[0]) && g.NonNegative(n.Args[1])
	}
	return false
}

// Constant returns id's value if it is a Const.
func (g *Graph) Constant(id ID) (float64, bool) { return g.Nodes[id].Value, g.Nodes[id].Op == Const }

// Is reports whether id is the constant v.
func (g *Graph) Is(id ID, v float64) bool {
	value, ok := g.Constant(id)
	return ok && value == v
}

// NewAxis returns an axis of n elements.
func (g *Graph) NewAxis(n int) Axis {
	g.Lengths = append(g.Lengths, n)
	return Axis(len(g.Lengths) - 1)
}

// Const returns the constant v.
func (g *Graph) Const(v float64) ID { return g.Intern(Node{Op: Const, Value: v}) }

// Leaf returns a node without arguments.
func (g *Graph) Leaf(op Op, axis Axis, ref int) ID {
	return g.Intern(Node{Op: op, Axis: axis, Ref: ref})
}

// Table returns a fixed vector, which it keeps.
func (g *Graph) Table(axis Axis, values []float64) ID {
	g.Tables = append(g.Tables, values)
	return g.Leaf(Table, axis, len(g.Tables)-1)
}

// Ones returns 1 along an axis.
func (g *Graph) Ones(axis Axis) ID {
	if axis == Scalar {
		return g.Const(1)
	}
	return g.Leaf(Ones, axis, 0)
}

// Spread returns x along an axis, repeated if it is a scalar.
func (g *Graph) Spread(axis Axis, x ID) ID {
	if g.AxisOf(x) == axis {
		return x
	}
	return g.scale(x, g.Ones(axis))
}

// Element returns one element of a short vector.
func (g *Graph) Element(v ID, i int) ID { return g.Intern(Node{Op: Element, Args: []ID{v}, Ref: i}) }

// Gather returns the elements of v that a fixed index names, along the index's axis.
func (g *Graph) Gather(v, index ID) ID {
	if g.AxisOf(v) == Scalar {
		return v
	}
	return g.Intern(Node{Op: Gather, Axis: g.AxisOf(index), Args: []ID{v, index}})
}

// Scatter returns, for each element of an axis, the sum of x where a fixed index names that element.
func (g *Graph) Scatter(axis Axis, x, index ID) ID {
	c, v := g.Split(g.Spread(g.AxisOf(index), x))
	return g.Mul(c, g.Intern(Node{Op: Scatter, Axis: axis, Args: []ID{v, index}}))
}

// Sum returns the sum of x along an axis.
func (g *Graph) Sum(axis Axis, x ID) ID {
	if axis == Scalar {
		return x
	}
	c, v := g.Split(g.Spread(axis, x))
	return g.Mul(c, g.Intern(Node{Op: Sum, Args: []ID{v}}))
}

// Walk visits once each node that the roots depend on, but not the arguments of one for which visit
// returns false.
func (p *Program) Walk(visit func(ID) bool, roots ...ID) {
	seen := make([]bool, len(p.Nodes))
	var walk func(ID)
	walk = func(id ID) {
		if seen[id] {
			return
		}
		if seen[id] = true; visit(id) {
			for _, arg := range p.Nodes[id].Args {
				walk(arg)
			}
		}
	}
	for _, root := range roots {
		walk(root)
	}
}

// SumsRows reports whether id adds up rows of data.
func (p *Program) SumsRows(id ID) bool {
	return p.Nodes[id].Axis != Rows && p.SourceAxis(id) == Rows
}

// SourceAxis returns the axis of id's last argument, which for a sum is the one it is taken along.
func (p *Program) SourceAxis(id ID) Axis {
	if args := p.Nodes[id].Args; len(args) > 0 {
		return p.Nodes[args[len(args)-1]].Axis
	}
	return Scalar
}
