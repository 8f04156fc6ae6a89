package graph

import (
	"math"
	"slices"
)

// Gradient returns the derivative of the scalar y with respect to each of the inputs, by reverse mode.
// A cautious gradient guards every node, and so survives an overflow that has no effect on y.
func (g *Graph) Gradient(y ID, inputs []ID, cautious bool) []ID {
	r := reverse{Graph: g, adjoints: make([]ID, len(g.Nodes)), guarded: g.guards(y), elements: map[ID][]ID{}}
	zero := g.Const(0)
	for i := range r.adjoints {
		r.adjoints[i], r.guarded[i] = zero, r.guarded[i] || cautious
	}
	r.adjoints[y] = g.Const(1)
	for id := y; id >= 0; id-- {
		if elements, ok := r.elements[id]; ok {
			r.credit(id, g.Intern(Node{Op: Pack, Axis: g.AxisOf(id), Args: elements}))
		}
		if g.Varies(id) && r.adjoints[id] != zero {
			r.propagate(id)
		}
	}
	gradient := make([]ID, len(inputs))
	for i, input := range inputs {
		gradient[i] = g.Spread(g.AxisOf(input), r.adjoints[input])
	}
	return gradient
}

// guards marks the nodes that may not be finite where the result is: those under a branch of a Select,
// and those computed from a column with infinities.
func (g *Graph) guards(roots ...ID) []bool {
	var branches []ID
	g.Walk(func(id ID) bool {
		if n := g.Nodes[id]; n.Op == Select {
			branches = append(branches, n.Args[1:]...)
		}
		return true
	}, roots...)
	guarded := make([]bool, len(g.Nodes))
	for id, n := range g.Nodes {
		inherits := n.Axis == Rows && slices.ContainsFunc(n.Args, func(arg ID) bool { return guarded[arg] })
		guarded[id] = inherits || n.Op == Column && math.IsInf(n.Value, 0)
	}
	g.Walk(func(id ID) bool {
		guarded[id] = true
		return true
	}, branches...)
	return guarded
}

// In reverse, a node's adjoint is the derivative of the result with respect to it. That of a vector may
// be a scalar, the same for each element.
type reverse struct {
	*Graph
	adjoints []ID
	guarded  []bool
	elements map[ID][]ID // the adjoints of a vector's elements that were used singly
}

func (r *reverse) credit(id, amount ID) { r.adjoints[id] = r.Add(r.adjoints[id], amount) }

func (r *reverse) propagate(id ID) {
	n, adjoint := r.Nodes[id], r.adjoints[id]
	switch n.Op {
	case Input:
	case Sum:
		r.credit(n.Args[0], adjoint)
	case Gather:
		r.credit(n.Args[0], r.Scatter(r.AxisOf(n.Args[0]), adjoint, n.Args[1]))
	case Scatter:
		r.credit(n.Args[0], r.Gather(adjoint, n.Args[1]))
	case Cumulative:
		r.credit(n.Args[0], r.Intern(Node{Op: Remaining, Axis: n.Axis, Args: []ID{r.Spread(n.Axis, adjoint), n.Args[0]}}))
	case Element:
		v := n.Args[0]
		for len(r.elements[v]) < r.Lengths[r.AxisOf(v)] {
			r.elements[v] = append(r.elements[v], r.Const(0))
		}
		r.elements[v][n.Ref] = adjoint
	default:
		for i, arg := range n.Args {
			if !r.Varies(arg) {
				continue
			}
			amount := r.chain(id, i)
			if r.AxisOf(arg) != n.Axis && !r.Is(amount, 0) {
				amount = r.Sum(n.Axis, amount)
			}
			r.credit(arg, amount)
		}
	}
}

// chain returns what an elementwise node passes back to its argument i.
func (r *reverse) chain(id ID, i int) ID {
	n, adjoint, zero := r.Nodes[id], r.adjoints[id], r.Const(0)
	if n.Op == Select {
		if i == 0 {
			return zero
		}
		branches := [3]ID{n.Args[0], zero, zero}
		branches[i] = adjoint
		return r.Apply(Select, branches[:]...)
	}
	partial := r.partial(id, i)
	if r.Is(partial, 0) {
		return zero
	}
	amount := r.times(adjoint, partial)
	if r.guarded[id] && r.Nodes[partial].Op != Const {
		return r.Apply(Select, adjoint, amount, zero) // what has no effect adds 0, never 0·NaN
	}
	return amount
}

// times returns adjoint·partial. When the adjoint is u·v and the forward pass already has v·partial, as
// it does for a product with an exponential, that saves a multiplication.
func (r *reverse) times(adjoint, partial ID) ID {
	c, v := r.Split(adjoint)
	if n := r.Nodes[v]; n.Op == Mul && n.Axis == Rows {
		for i, factor := range n.Args {
			product, ok := r.find(Node{Op: Mul, Axis: Rows, Args: []ID{min(factor, partial), max(factor, partial)}})
			if ok && int(product) < len(r.adjoints) && !r.guarded[product] {
				return r.Mul(c, r.Mul(n.Args[1-i], product))
			}
		}
	}
	return r.Mul(adjoint, partial)
}
