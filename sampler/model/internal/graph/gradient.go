package graph

import (
	"math"
	"slices"
)

// Gradient returns the derivative of the scalar y with respect to each of the inputs, by reverse mode.
func (g *Graph) Gradient(y ID, inputs []ID) []ID {
	r := reverse{Graph: g, adjoints: make([]ID, len(g.Nodes)), guarded: g.guards(y), elements: map[ID][]ID{}}
	zero := g.Const(0)
	for i := range r.adjoints {
		r.adjoints[i] = zero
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
	amount := r.Mul(adjoint, partial)
	if r.guarded[id] && r.Nodes[partial].Op != Const {
		return r.Apply(Select, adjoint, amount, zero) // what has no effect adds 0, never 0·NaN
	}
	return amount
}

// partial returns the derivative of an elementwise node with respect to its argument i.
func (g *Graph) partial(id ID, i int) ID {
	n := g.Nodes[id]
	x := n.Args[0]
	switch n.Op {
	case Add, Keep:
		return g.Const(1)
	case Mul:
		return n.Args[1-i]
	case Pow:
		e := n.Args[1]
		return g.Apply(Select, e, g.Mul(e, g.plain(Pow, x, g.Plus(-1, e))), g.Const(0))
	case Max:
		if i == 0 {
			return g.Apply(LessEqual, n.Args[1], x)
		}
		return g.Apply(Less, x, n.Args[1])
	case Abs:
		return g.Apply(Sign, x)
	case Square:
		return g.Times(2, x)
	case Sqrt:
		return g.Times(0.5, g.Apply(RecipOrZero, id))
	case Recip:
		return g.Neg(g.Apply(Square, id))
	case Exp:
		return id
	case Expm1:
		return g.Plus(1, id)
	case Log:
		return g.Apply(Recip, x)
	case LogOrFloor:
		return g.Apply(RecipOrZero, x)
	case Log1p:
		return g.Apply(Recip, g.Plus(1, x))
	case Sin:
		return g.Apply(Cos, x)
	case Cos:
		return g.Neg(g.Apply(Sin, x))
	case Tanh:
		return g.Plus(1, g.Neg(g.Apply(Square, id)))
	case Erf:
		return g.Times(2/math.SqrtPi, g.Apply(Exp, g.Neg(g.Apply(Square, x))))
	case InvLogit:
		return g.Mul(id, g.Apply(InvLogit, g.Neg(x)))
	case Softplus:
		return g.Apply(InvLogit, x)
	case Lgamma:
		return g.Apply(Digamma, x)
	case LogRising:
		top := g.Apply(Digamma, g.Add(x, n.Args[1]))
		if i == 1 {
			return top
		}
		return g.Sub(top, g.Apply(Digamma, x))
	case LogPhi:
		return g.Times(1/math.Sqrt(2*math.Pi), g.Apply(Exp, g.Sub(g.Times(-0.5, g.Apply(Square, x)), id)))
	case LogGammaP, LogGammaQ, LogBetaI:
		if i < len(n.Args)-1 {
			return g.Intern(Node{Op: Slope, Axis: n.Axis, Args: n.Args, Ref: 3*int(n.Op) + i})
		}
		return g.hazard(id)
	case Less, LessEqual, Equal, Sign, Floor:
		return g.Const(0)
	}
	panic("graph: an operation has no derivative")
}

// hazard returns the derivative of the log of an incomplete gamma or beta function in its last argument.
func (g *Graph) hazard(id ID) ID {
	n := g.Nodes[id]
	a, x := n.Args[0], n.Args[len(n.Args)-1]
	power := func(shape, base ID) ID {
		return g.Sub(g.Mul(g.Plus(-1, shape), g.Apply(LogOrFloor, base)), g.Apply(Lgamma, shape))
	}
	rest := g.Neg(x)
	if n.Op == LogBetaI {
		b := n.Args[1]
		rest = g.Add(power(b, g.Plus(1, g.Neg(x))), g.Apply(Lgamma, g.Add(a, b)))
	}
	slope := g.Apply(Exp, g.Sub(g.Add(power(a, x), rest), id))
	if n.Op == LogGammaQ {
		slope = g.Neg(slope)
	}
	return g.Apply(Select, x, slope, g.Const(0))
}
