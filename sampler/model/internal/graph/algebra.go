package graph

import (
	"math"
	"slices"
)

// Apply returns an elementwise operation, simplified. Its arguments must be scalars or share an axis.
func (g *Graph) Apply(op Op, args ...ID) ID {
	if !slices.ContainsFunc(args, g.Varies) {
		return g.fixed(op, args)
	}
	if id, ok := g.beforeGather(op, args); ok {
		return id
	}
	switch op {
	case Add:
		return g.add(args[0], args[1])
	case Mul:
		return g.mul(args[0], args[1])
	case Div:
		return g.Mul(args[0], g.Apply(Recip, args[1]))
	case Pow:
		return g.pow(args[0], args[1])
	case Select:
		if condition, ok := g.Constant(args[0]); ok && condition != 0 {
			return args[1]
		} else if ok {
			return args[2]
		}
	}
	if len(args) == 1 {
		if id, ok := g.unary(op, args[0]); ok {
			return id
		}
	}
	return g.plain(op, args...)
}

// Add returns x + y.
func (g *Graph) Add(x, y ID) ID { return g.Apply(Add, x, y) }

// Sub returns x − y.
func (g *Graph) Sub(x, y ID) ID { return g.Add(x, g.Neg(y)) }

// Mul returns x·y.
func (g *Graph) Mul(x, y ID) ID { return g.Apply(Mul, x, y) }

// Neg returns −x.
func (g *Graph) Neg(x ID) ID { return g.Times(-1, x) }

// Times returns c·x.
func (g *Graph) Times(c float64, x ID) ID { return g.Mul(g.Const(c), x) }

// Plus returns c + x.
func (g *Graph) Plus(c float64, x ID) ID { return g.Add(g.Const(c), x) }

// plain returns an operation as it stands. In sums and products constants come first, then scalars.
func (g *Graph) plain(op Op, args ...ID) ID {
	n := Node{Op: op, Args: slices.Clone(args)}
	for _, arg := range args {
		n.Axis = max(n.Axis, g.AxisOf(arg))
	}
	if (op == Add || op == Mul) && g.rank(args[1]) < g.rank(args[0]) {
		slices.Reverse(n.Args)
	}
	return g.Intern(n)
}

func (g *Graph) rank(id ID) int64 {
	switch n := g.Nodes[id]; {
	case n.Op == Const:
		return -1
	case n.Axis == Scalar:
		return int64(id)
	case !g.Varies(id):
		return 1<<32 + int64(id)
	}
	return 2<<32 + int64(id)
}

// fixed makes only the simplifications that keep every bit, but for one: as among varying nodes, a constant 0
// switches off what it multiplies, even where that is undefined.
func (g *Graph) fixed(op Op, args []ID) ID {
	if op == Mul && (g.Is(args[0], 0) || g.Is(args[1], 0)) {
		return g.Spread(max(g.AxisOf(args[0]), g.AxisOf(args[1])), g.Const(0))
	}
	var values [3]float64
	constant := true
	for i, arg := range args {
		value, ok := g.Constant(arg)
		values[i], constant = value, constant && ok
	}
	if constant {
		return g.Const(functions[op](values[0], values[1], values[2]))
	}
	if op == Pow && g.Is(args[1], 2) {
		return g.plain(Square, args[0])
	}
	if op == Add || op == Mul {
		for i, arg := range args {
			if other := args[1-i]; g.neutral(op, arg, other) {
				return other
			}
		}
	}
	return g.plain(op, args...)
}

// neutral reports whether x leaves other unchanged in a sum or product.
func (g *Graph) neutral(op Op, x, other ID) bool {
	if op == Add {
		return g.Is(x, 0)
	}
	return g.Is(x, 1) || g.Nodes[x].Op == Ones && g.AxisOf(other) != Scalar
}

// beforeGather does an operation once a level, when all that differs between rows is their level.
func (g *Graph) beforeGather(op Op, args []ID) (ID, bool) {
	var first *Node
	for _, arg := range args {
		switch n := &g.Nodes[arg]; {
		case n.Axis == Scalar:
		case n.Op != Gather:
			return 0, false
		case first == nil:
			first = n
		case n.Args[1] != first.Args[1] || g.AxisOf(n.Args[0]) != g.AxisOf(first.Args[0]):
			return 0, false
		}
	}
	if first == nil {
		return 0, false
	}
	index, sources := first.Args[1], slices.Clone(args)
	for i, arg := range args {
		if g.AxisOf(arg) != Scalar {
			sources[i] = g.Nodes[arg].Args[0]
		}
	}
	return g.Gather(g.Apply(op, sources...), index), true
}

// Split returns x as a product c·v. For a vector c is its scalar factor, and for a scalar its constant
// one. Products keep such factors outermost, so that they come out of sums over rows.
func (g *Graph) Split(x ID) (c, v ID) {
	if n := g.Nodes[x]; n.Op == Mul {
		if first := g.Nodes[n.Args[0]]; first.Op == Const || first.Axis != n.Axis {
			return n.Args[0], n.Args[1]
		}
	}
	return g.Const(1), x
}

func (g *Graph) scale(c, v ID) ID {
	if g.Is(c, 1) {
		return v
	}
	return g.plain(Mul, c, v)
}

func (g *Graph) add(x, y ID) ID {
	if g.rank(y) < g.rank(x) {
		x, y = y, x
	}
	switch {
	case g.Is(x, 0):
		return y
	case x == y:
		return g.Times(2, x)
	case g.AxisOf(x) == Scalar:
		return g.plain(Add, x, y)
	}
	cx, vx := g.Split(x)
	cy, vy := g.Split(y)
	switch {
	case vx == vy:
		return g.Spread(g.AxisOf(x), g.Mul(g.Add(cx, cy), vx))
	case cx == cy && !g.Is(cx, 1):
		return g.Mul(cx, g.Add(vx, vy))
	}
	return g.plain(Add, x, y)
}

func (g *Graph) mul(x, y ID) ID {
	if g.rank(y) < g.rank(x) {
		x, y = y, x
	}
	switch {
	case g.Is(x, 0):
		return x
	case g.neutral(Mul, x, y):
		return y
	}
	cy, vy := g.Split(y)
	if g.AxisOf(x) != g.AxisOf(y) || g.Nodes[x].Op == Const {
		c := x
		if vy != y {
			c = g.Mul(x, cy)
		}
		return g.scale(c, vy)
	}
	if cx, vx := g.Split(x); vx != x || vy != y {
		return g.Mul(g.Mul(cx, cy), g.Mul(vx, vy))
	}
	if x == y {
		return g.Apply(Square, x)
	}
	if n := g.Nodes[y]; g.Least != nil && !g.Varies(x) && n.Op == Mul && !g.Varies(n.Args[0]) {
		return g.Mul(g.Mul(x, n.Args[0]), n.Args[1])
	}
	return g.plain(Mul, x, y)
}

// maxUnrolled is the highest whole power that is done by multiplying.
const maxUnrolled = 64

func (g *Graph) pow(base, exponent ID) ID {
	e, constant := g.Constant(exponent)
	switch {
	case constant && e == math.Trunc(e) && math.Abs(e) <= maxUnrolled:
		return g.wholePower(base, int(e))
	case constant && e == 0.5:
		return g.Apply(Sqrt, base)
	case constant && e != math.Trunc(e), g.Varies(exponent), g.NonNegative(base):
		return g.Apply(Exp, g.Mul(exponent, g.Apply(LogOrFloor, base)))
	}
	return g.plain(Pow, base, exponent) // a negative base has whole powers
}

func (g *Graph) wholePower(base ID, e int) ID {
	switch {
	case e < 0:
		return g.Apply(Recip, g.wholePower(base, -e))
	case e == 0:
		return g.Const(1)
	case e == 1:
		return base
	case e%2 == 1:
		return g.Mul(base, g.wholePower(base, e-1))
	}
	return g.Apply(Square, g.wholePower(base, e/2))
}

func (g *Graph) unary(op Op, x ID) (ID, bool) {
	c, v := g.Split(x)
	n := g.Nodes[v]
	negated := g.Is(c, -1)
	switch {
	case op == Log || op == LogOrFloor:
		return g.log(op, x)
	case v != x && (op == Square || op == Recip || op == Abs):
		return g.Mul(g.Apply(op, c), g.Apply(op, v)), true
	case v != x && op == Sqrt && !g.Varies(v) && g.NonNegative(v):
		return g.Mul(g.Apply(op, c), g.Apply(op, v)), true
	case negated && (op == Decay || op == Cos):
		return g.Apply(op, v), true
	case negated && op == Log1p && n.Op == InvLogit:
		return g.Neg(g.Apply(Softplus, n.Args[0])), true
	case op == Abs && g.facts[x].nonNegative:
		return x, true
	case op == Recip && v == x && n.Op == Recip:
		return n.Args[0], true
	}
	return 0, false
}

// log takes a logarithm apart where that cancels it, or leaves only a fixed one for each row.
func (g *Graph) log(op Op, x ID) (ID, bool) {
	switch n := g.Nodes[x]; {
	case n.Op == Exp:
		return n.Args[0], true
	case n.Op == InvLogit:
		return g.Neg(g.Apply(Softplus, g.Neg(n.Args[0]))), true
	case n.Op == Recip:
		return g.Neg(g.Apply(op, n.Args[0])), true
	case n.Op == Mul && n.Axis != Scalar && g.logIsFree(n.Args[1]) && (g.AxisOf(n.Args[0]) == Scalar || g.logIsFree(n.Args[0])):
		return g.Add(g.Apply(op, n.Args[0]), g.Apply(op, n.Args[1])), true
	}
	return 0, false
}

func (g *Graph) logIsFree(x ID) bool {
	n := g.Nodes[x]
	if !g.Varies(x) {
		return g.NonNegative(x)
	}
	return n.Op == Exp || n.Op == Gather && g.NonNegative(x) || n.Op == Recip && g.logIsFree(n.Args[0]) ||
		n.Op == Mul && !g.Varies(n.Args[0]) && g.logIsFree(n.Args[1]) && g.logIsFree(n.Args[0])
}
