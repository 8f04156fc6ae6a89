package graph

import "math"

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
