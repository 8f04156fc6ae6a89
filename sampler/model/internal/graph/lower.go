package graph

import (
	"math"
	"slices"
)

// Lower returns nodes with the values of the roots, in the forms that have kernels. Along any axis but
// Scalar, sums and scalings become one Linear, and an operation for which affine holds takes three
// arguments, a, b and x, and applies to a·x + b. Every other elementwise argument there is a vector.
func (g *Graph) Lower(roots []ID, affine func(Op) bool) []ID {
	roots = mapped(roots, g.rewriter(g.expand))
	l := lowering{Graph: g, affine: affine, uses: g.uses(roots)}
	l.lower = g.rewriter(l.fuse)
	roots = mapped(roots, l.lower)
	l.uses = g.uses(roots)
	return mapped(roots, g.rewriter(l.fuseScalars))
}

func (g *Graph) uses(roots []ID) []int {
	uses := make([]int, len(g.Nodes))
	g.Walk(func(id ID) bool {
		for _, arg := range g.Nodes[id].Args {
			uses[arg]++
		}
		return true
	}, roots...)
	for _, root := range roots {
		uses[root]++
	}
	return uses
}

// expand writes the logistic functions in terms of the one exponential that they share.
func (g *Graph) expand(id ID, rewrite func(ID) ID) ID {
	n := g.Nodes[id]
	n.Args = mapped(n.Args, rewrite)
	switch {
	case n.Op == InvLogit:
		return g.plain(Logistic, n.Args[0], g.Apply(Decay, n.Args[0]))
	case n.Op == Softplus:
		return g.plain(Add, g.plain(Ramp, n.Args[0]), g.plain(Log1p, g.Apply(Decay, n.Args[0])))
	case n.Op == Sum && g.Nodes[g.Nodes[id].Args[0]].Op == Softplus:
		x := rewrite(g.Nodes[g.Nodes[id].Args[0]].Args[0])
		n.Op, n.Args = SumSoftplus, []ID{x, g.Apply(Decay, x)}
	}
	return g.Intern(n)
}

type lowering struct {
	*Graph
	affine func(Op) bool
	uses   []int
	lower  func(ID) ID
}

func (l *lowering) fuse(id ID, lower func(ID) ID) ID {
	n := l.Nodes[id]
	switch {
	case n.Op == Sum:
		return l.sum(n.Args[0])
	case n.Axis == Scalar || n.Function() == nil:
		n.Args = mapped(n.Args, lower)
	case l.isLinear(id):
		n.Op, n.Args = Linear, l.flatten(id, true)
	case n.Op == Keep:
		return lower(n.Args[0])
	case n.Op == Mul && slices.ContainsFunc(n.Args, l.isSign):
		i := slices.IndexFunc(n.Args, l.isSign)
		n.Op, n.Args = MulSign, []ID{lower(n.Args[1-i]), lower(l.Nodes[n.Args[i]].Args[0])}
	case l.affine(n.Op):
		n.Args = l.scaled(n.Args[0])
	default:
		n.Args = mapped(n.Args, func(arg ID) ID {
			if l.AxisOf(arg) == Scalar {
				return l.Intern(Node{Op: Linear, Axis: n.Axis, Args: []ID{lower(arg)}})
			}
			return lower(arg)
		})
	}
	return l.Intern(n)
}

func (l *lowering) isSign(id ID) bool { return l.Nodes[id].Op == Sign }

// fuseScalars makes all scalar arithmetic one operation, which takes fewer steps and no branches.
func (l *lowering) fuseScalars(id ID, rewrite func(ID) ID) ID {
	n := l.Nodes[id]
	isProduct := func(x ID) bool { return l.Nodes[x].Op == Mul && l.uses[x] == 1 }
	i := slices.IndexFunc(n.Args, isProduct)
	switch {
	case n.Axis != Scalar || n.Op != Add && n.Op != Mul && n.Op != Square:
		n.Args = mapped(n.Args, rewrite)
	case n.Op != Add:
		n.Op, n.Args = MulAdd, []ID{rewrite(n.Args[0]), rewrite(n.Args[len(n.Args)-1]), l.Const(math.Copysign(0, -1))}
	case i >= 0:
		n.Op, n.Args = MulAdd, append(mapped(l.Nodes[n.Args[i]].Args, rewrite), rewrite(n.Args[1-i]))
	default:
		n.Op, n.Args = MulAdd, []ID{rewrite(n.Args[0]), l.Const(1), rewrite(n.Args[1])}
	}
	return l.Intern(n)
}

// scaled returns a, b and x such that id is a·x + b.
func (l *lowering) scaled(id ID) []ID {
	if l.vectorsIn(id) != 1 {
		return []ID{l.Const(1), l.Const(0), l.lower(id)}
	}
	form := l.flatten(id, true)
	return []ID{form[1], form[0], form[2]}
}

func (l *lowering) sum(x ID) ID {
	total := func(op Op, args ...ID) ID { return l.Intern(Node{Op: op, Args: args}) }
	switch n := l.Nodes[x]; {
	case n.Op == Square && (l.uses[x] == 1 || !l.isLinear(n.Args[0])):
		return total(Dot, l.lower(n.Args[0]), l.lower(n.Args[0]))
	case l.uses[x] > 1:
	case n.Op == Mul && !l.isLinear(x):
		u, v := n.Args[0], n.Args[1]
		if l.isLinear(u) && l.vectorsIn(u) == 1 {
			u, v = v, u
		}
		form := l.scaled(v) // Σ u·(a·v + b) needs no pass to make the second factor
		sum := l.Mul(form[0], total(Dot, l.lower(u), form[2]))
		if l.Is(form[1], 0) {
			return sum
		}
		return l.Add(sum, l.Mul(form[1], total(Sum, l.lower(u))))
	case n.Op == Log:
		return total(SumLog, l.scaled(n.Args[0])...)
	case n.Op == Log1p && l.NonNegative(n.Args[0]):
		return total(SumLog1p, l.scaled(n.Args[0])...)
	}
	return total(Sum, l.lower(x))
}

func (l *lowering) isLinear(id ID) bool {
	n := l.Nodes[id]
	return n.Axis != Scalar && (n.Op == Add || n.Op == Mul && l.AxisOf(n.Args[0]) == Scalar)
}

// vectorsIn returns how many vectors id is a linear combination of, counting 2 for any more than one.
func (l *lowering) vectorsIn(id ID) int {
	for l.isLinear(id) {
		n := l.Nodes[id]
		if l.AxisOf(n.Args[0]) != Scalar {
			return 2
		}
		id = n.Args[1]
	}
	if l.Nodes[id].Op == Ones {
		return 0
	}
	return 1
}

// flatten returns the arguments of a Linear equal to id. It takes in the sums that nothing else uses,
// and any that only scale and shift one vector.
func (l *lowering) flatten(id ID, own bool) []ID {
	form := []ID{l.Const(0)}
	var add func(c, x ID, own bool)
	add = func(c, x ID, own bool) {
		switch n := l.Nodes[x]; {
		case n.Axis == Scalar:
			form[0] = l.Add(form[0], l.Mul(c, l.lower(x)))
		case n.Op == Ones:
			form[0] = l.Add(form[0], c)
		case !l.isLinear(x) || !own && l.vectorsIn(x) > 1:
			form = append(form, c, l.lower(x))
		case n.Op == Mul:
			add(l.Mul(c, l.lower(n.Args[0])), n.Args[1], own && l.uses[n.Args[1]] == 1)
		default:
			for _, arg := range n.Args {
				add(c, arg, own && l.uses[arg] == 1)
			}
		}
	}
	add(l.Const(1), id, own)
	return form
}
