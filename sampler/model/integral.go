package model

import (
	"maps"
	"math"

	"gonum.org/v1/gonum/integrate/quad"

	"github.com/taskfarm-hpc/farm/sampler/model/internal/graph"
	"github.com/taskfarm-hpc/farm/sampler/model/internal/syntax"
)

// An integrator builds one integral with one rule.
type integrator struct {
	*builder
	scope    scope
	variable string
	from, to graph.ID
}

func (b *builder) integral(s scope, e *syntax.Expr) graph.ID {
	if b.g.Least == nil {
		fail(s.at, "an integral cannot be used to choose or weight rows")
	}
	if s.integrals == 2 {
		fail(s.at, "integrals may be nested at most two deep")
	}
	limits := b.buildAll(s, e.Args[2:])
	in := integrator{b, s, e.Args[1].Name, limits[0], limits[1]}
	b.requireOneAxis(s.at, e, append(limits, in.probe(e.Args[0]))...)
	used := in.integrate(e.Args[0])
	if s.integrals == 0 { // an inner integral is refined and checked with the outer
		b.points, in.scope.trace = 2*b.spec.Points, nil
		finer := in.integrate(e.Args[0])
		b.points = b.spec.Points
		b.integrals = append(b.integrals, integral{s.at, e.Source, b.points, used, finer, in.swept(e.Args[0])})
	}
	return used
}

// at builds an expression for one value of the variable.
func (in integrator) at(t graph.ID, e *syntax.Expr) graph.ID {
	s := in.scope
	s.variables, s.built = map[string]graph.ID{}, map[definition]graph.ID{}
	maps.Copy(s.variables, in.scope.variables)
	s.variables[in.variable] = t
	s.integrals++
	return in.build(s, e)
}

// unknown stands for the variable while looking at what an integrand depends on.
func (in integrator) unknown() graph.ID { return in.g.Leaf(graph.Input, graph.Scalar, math.MaxInt32) }

func (in integrator) probe(e *syntax.Expr) graph.ID {
	in.scope.trace, in.scope.condition = nil, true
	return in.at(in.unknown(), e)
}

// swept builds the integrand in a variable that is 0 at the lesser limit and 1 at the greater. That is an
// input after the last parameter.
func (in integrator) swept(f *syntax.Expr) graph.ID {
	g, width := in.g, in.g.Sub(in.to, in.from)
	in.scope.condition = true
	lower := g.Neg(g.Apply(graph.Max, g.Neg(in.from), g.Neg(in.to)))
	t := g.Add(lower, g.Mul(g.Leaf(graph.Input, graph.Scalar, in.dim), g.Apply(graph.Abs, width)))
	return g.Mul(width, in.at(t, f))
}

func (in integrator) usesVariable(e *syntax.Expr) (uses bool) {
	root, t := in.probe(e), in.unknown()
	in.g.Walk(func(id graph.ID) bool {
		uses = uses || id == t
		return !uses
	}, root)
	return uses
}

// integrate takes out of the integral whatever differs between rows, as far as sums and products allow,
// because what is left can be integrated once for all of them.
func (in integrator) integrate(f *syntax.Expr) graph.ID {
	g := in.g
	if !in.usesVariable(f) {
		return g.Mul(in.at(in.from, f), g.Sub(in.to, in.from))
	}
	grid := in.grid(in.from, in.to, in.points)
	if grid == nil {
		return in.eachRow(f)
	}
	if g.AxisOf(in.probe(f)) == graph.Scalar {
		return grid.integrate(g, in.at(grid.nodes, f))
	}
	switch definition := in.spec.Defines[f.Name]; {
	case f.Kind == syntax.Name && definition != nil:
		return in.integrate(definition.Expr)
	case f.Kind != syntax.Call:
	case f.Name == "negate":
		return g.Neg(in.integrate(f.Args[0]))
	case f.Name == "+":
		return g.Add(in.integrate(f.Args[0]), in.integrate(f.Args[1]))
	case f.Name == "-":
		return g.Sub(in.integrate(f.Args[0]), in.integrate(f.Args[1]))
	case f.Name == "*" && !in.usesVariable(f.Args[0]):
		return g.Mul(in.at(in.from, f.Args[0]), in.integrate(f.Args[1]))
	case f.Name == "*" && !in.usesVariable(f.Args[1]):
		return g.Mul(in.integrate(f.Args[0]), in.at(in.from, f.Args[1]))
	case f.Name == "/" && !in.usesVariable(f.Args[1]):
		return g.Apply(graph.Div, in.integrate(f.Args[0]), in.at(in.from, f.Args[1]))
	}
	return in.eachRow(f)
}

// legendre returns Gauss's rule of n points for the interval from 0 to 1.
func legendre(n int) (nodes, weights []float64) {
	nodes, weights = make([]float64, n), make([]float64, n)
	quad.Legendre{}.FixedLocations(nodes, weights, 0, 1)
	return nodes, weights
}

// eachRow applies one rule between each row's own limits. When the lower one is near 0, where powers
// and logarithms are not smooth, the points crowd towards it.
func (in integrator) eachRow(f *syntax.Expr) graph.ID {
	g, crowding := in.g, 1.0
	if !g.Varies(in.from) && in.least(in.from) >= 0 &&
		(in.least(in.from) == 0 || !g.Varies(in.to) && in.least(g.Apply(graph.Div, in.from, in.to)) < 0.02) {
		crowding = 4
	}
	in.scope.condition = in.scope.condition || g.Varies(in.from) || g.Varies(in.to)
	width, sum := g.Sub(in.to, in.from), g.Const(0)
	nodes, weights := legendre(in.points)
	for i, s := range nodes {
		t := g.Add(in.from, g.Times(math.Pow(s, crowding), width))
		sum = g.Add(sum, g.Times(weights[i]*crowding*math.Pow(s, crowding-1), in.at(t, f)))
	}
	return g.Apply(graph.Select, width, g.Mul(width, sum), g.Const(0))
}
