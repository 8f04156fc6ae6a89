package graph

// A Term is Coefficient·Data·Rest: a scalar, a fixed vector, and a varying vector or else Ones.
type Term struct{ Coefficient, Data, Rest ID }

// maxTerms stops shared sums from multiplying out without end.
const maxTerms = 1 << 14

// Terms multiplies out weight·x along an axis, for a fixed weight, as far as it is linear in what varies.
func (g *Graph) Terms(axis Axis, weight, x ID) []Term {
	var terms []Term
	ones, budget := g.Ones(axis), maxTerms
	where := map[[2]ID]int{}
	emit := func(c, data, rest ID) {
		if i, ok := where[[2]ID{data, rest}]; ok {
			terms[i].Coefficient = g.Add(terms[i].Coefficient, c)
			return
		}
		where[[2]ID{data, rest}] = len(terms)
		terms = append(terms, Term{c, data, rest})
	}
	var expand func(c, data, x ID)
	expand = func(c, data, x ID) {
		switch n := g.Nodes[x]; {
		case n.Axis == Scalar:
			emit(g.Mul(c, x), data, ones)
		case n.Op == Mul && g.AxisOf(n.Args[0]) == Scalar:
			expand(g.Mul(c, n.Args[0]), data, n.Args[1])
		case !g.Varies(x):
			emit(c, g.Mul(data, x), ones)
		case n.Op == Mul && !g.Varies(n.Args[0]):
			expand(c, g.Mul(data, n.Args[0]), n.Args[1])
		case n.Op == Add && budget > 0:
			budget--
			expand(c, data, n.Args[0])
			expand(c, data, n.Args[1])
		default:
			emit(c, data, x)
		}
	}
	expand(g.Const(1), g.Spread(axis, weight), x)
	return terms
}

// WeightedSum returns the sum of weight·x along an axis, term by term, so that whatever is linear in
// the data becomes a fixed total.
func (g *Graph) WeightedSum(axis Axis, weight, x ID) ID {
	if axis == Scalar {
		return g.Mul(weight, x)
	}
	sum := g.Const(0)
	for _, t := range g.Terms(axis, weight, x) {
		var part ID
		if rest := g.Nodes[t.Rest]; rest.Op == Gather {
			levels := g.AxisOf(rest.Args[0])
			part = g.Sum(levels, g.Mul(rest.Args[0], g.Scatter(levels, t.Data, rest.Args[1])))
		} else {
			part = g.Sum(axis, g.Mul(t.Data, t.Rest))
		}
		sum = g.Add(sum, g.Mul(t.Coefficient, part))
	}
	return sum
}

// MultiplyOut returns x as a plain sum of scalars times data if it is linear, and otherwise unchanged.
func (g *Graph) MultiplyOut(x ID) ID {
	if g.AxisOf(x) != Rows || !g.Varies(x) {
		return x
	}
	sum := g.Const(0)
	for _, t := range g.Terms(Rows, g.Const(1), x) {
		if g.Varies(t.Rest) {
			return x
		}
		sum = g.Add(sum, g.Mul(t.Coefficient, t.Data))
	}
	return sum
}
