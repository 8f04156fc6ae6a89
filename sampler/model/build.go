package model

import (
	"math"
	"slices"

	"github.com/taskfarm-hpc/farm/sampler/model/internal/graph"
	"github.com/taskfarm-hpc/farm/sampler/model/internal/library"
	"github.com/taskfarm-hpc/farm/sampler/model/internal/spec"
	"github.com/taskfarm-hpc/farm/sampler/model/internal/syntax"
)

// A builder turns a model's expressions into the graph of one Bind.
type builder struct {
	*Data
	spec   *spec.Spec
	usage  *spec.Usage
	values *graph.Evaluator
	points int // of the quadrature rule being built
	steps  int
	dim    int // the number of coordinates

	declared map[string]*prior
	columns  map[string]graph.ID
	sets     map[graph.Axis]*set
	extents  map[graph.ID][2]float64
	lookUps  map[graph.ID]graph.ID
	grids    map[gridKey]*grid
}

func newBuilder(d *Data, s *spec.Spec, usage *spec.Usage) *builder {
	return &builder{
		Data: d, spec: s, usage: usage, values: d.evaluator(), points: s.Points,
		declared: map[string]*prior{}, columns: map[string]graph.ID{}, sets: map[graph.Axis]*set{},
		extents: map[graph.ID][2]float64{}, lookUps: map[graph.ID]graph.ID{}, grids: map[gridKey]*grid{},
	}
}

// A scope is the setting in which an expression is built.
type scope struct {
	at        *spec.Entry         // where faults are reported
	variables map[string]graph.ID // of integrals, or a formula's arguments
	built     map[definition]graph.ID
	trace     *[]traced // takes each subexpression, unless nil
	levels    *set      // if set, columns are read once for each of its levels
	formula   bool      // the expression is the library's, and sees only its arguments
	condition bool      // it decides an ifelse, and may compare parameters
	dataOnly  bool
	integrals int // around the expression
}

type definition struct {
	name              string
	condition, traced bool
}

// A traced is a subexpression with its node, for naming the one that went wrong.
type traced struct {
	id   graph.ID
	expr *syntax.Expr
	at   *spec.Entry
}

func newScope(at *spec.Entry, trace *[]traced) scope {
	return scope{at: at, trace: trace, built: map[definition]graph.ID{}}
}

func fail(at *spec.Entry, format string, args ...any) { panic(fault{at.Errorf(format, args...)}) }

// data builds an expression that may use no parameter.
func (b *builder) data(at *spec.Entry, e *syntax.Expr) graph.ID {
	s := newScope(at, nil)
	s.dataOnly = true
	return b.build(s, e)
}

// formula builds one of the library's formulas.
func (b *builder) formula(at *spec.Entry, f library.Formula, variables map[string]graph.ID) graph.ID {
	return b.build(scope{at: at, variables: variables, formula: true, condition: true}, f.Expr())
}

func named(signature string, args []graph.ID) map[string]graph.ID {
	variables := map[string]graph.ID{}
	for i, name := range library.Names(signature) {
		variables[name] = args[i]
	}
	return variables
}

// maxSteps bounds the time and memory of compiling, which multiply with each nested integral.
const maxSteps = 2_000_000

func (b *builder) build(s scope, e *syntax.Expr) graph.ID {
	if b.steps++; b.steps > maxSteps {
		fail(s.at, "the model has over %d operations once its integrals are written out; lower quadrature_points", maxSteps)
	}
	var id graph.ID
	switch e.Kind {
	case syntax.Number:
		return b.g.Const(e.Value)
	case syntax.Name:
		id = b.name(s, e.Name)
	case syntax.Index:
		id = b.index(s, e)
	default:
		id = b.call(s, e)
	}
	if s.trace != nil {
		*s.trace = append(*s.trace, traced{id, e, s.at})
	}
	return id
}

func (b *builder) buildAll(s scope, list []*syntax.Expr) []graph.ID {
	ids := make([]graph.ID, len(list))
	for i, e := range list {
		ids[i] = b.build(s, e)
	}
	return ids
}

func (b *builder) name(s scope, name string) graph.ID {
	if id, ok := s.variables[name]; ok {
		return id
	}
	if name == "pi" && (s.formula || b.table.Numbers[name] == nil) {
		return b.g.Const(math.Pi)
	}
	if p := b.spec.Parameter(name); p != nil {
		if s.dataOnly {
			fail(s.at, "only data and constants may be used here, and %s is a parameter", name)
		}
		return b.prior(p).value
	}
	if entry := b.spec.Defines[name]; entry != nil {
		key := definition{name, s.condition, s.trace != nil}
		if _, ok := s.built[key]; !ok {
			s.at = entry
			s.built[key] = b.build(s, entry.Expr)
		}
		return s.built[key]
	}
	return b.inScope(s, b.column(name), name)
}

var comparisons = []string{"<", "<=", ">", ">=", "==", "!=", "and", "or", "not"}

func (b *builder) call(s scope, e *syntax.Expr) graph.ID {
	if column, label, ok := spec.TextComparison(e); ok {
		return b.inScope(s, b.compareText(s.at, column, label, e.Name == "=="), column)
	}
	switch e.Name {
	case "negate":
		return b.g.Neg(b.build(s, e.Args[0]))
	case "dot":
		return b.dot(s, e)
	case "integral":
		return b.integral(s, e)
	case "ifelse":
		test, branch := s, s
		test.condition, branch.trace = true, nil // a branch may be NaN where it is not taken
		args := append(b.buildAll(test, e.Args[:1]), b.buildAll(branch, e.Args[1:])...)
		b.requireOneAxis(s.at, e, args...)
		return b.g.Apply(graph.Select, args...)
	}
	args := b.buildAll(s, e.Args)
	b.requireOneAxis(s.at, e, args...)
	if !s.condition && slices.Contains(comparisons, e.Name) && slices.ContainsFunc(args, b.g.Varies) {
		fail(s.at, "%s compares parameters, and so has no gradient; use ifelse, min or max for a function in pieces", e.Source)
	}
	f := library.Functions[e.Name]
	if f.Body != "" {
		return b.formula(s.at, f.Body, named(f.Signature, args))
	}
	if f.Op == graph.LogRising && b.g.Varies(args[0]) && b.g.AxisOf(args[0]) == graph.Scalar {
		args[1] = b.lookUp(args[1])
	}
	if n := b.g.Nodes[args[0]]; f.Op == graph.Softplus && n.Op == graph.Mul && b.isData(n.Args[0]) {
		args[0] = b.g.MultiplyOut(args[0]) // puts each row's sign into the columns of a logistic regression
	}
	return b.g.Apply(f.Op, args...)
}

// requireOneAxis refuses to mix, say, a value for each county with one for each row.
func (b *builder) requireOneAxis(at *spec.Entry, e *syntax.Expr, args ...graph.ID) {
	axis := graph.Scalar
	for _, arg := range args {
		switch other := b.g.AxisOf(arg); {
		case other == graph.Scalar || other == axis:
		case axis == graph.Scalar:
			axis = other
		default:
			fail(at, "%s mixes %s with %s", e.Source, b.describe(axis), b.describe(other))
		}
	}
}

func (b *builder) describe(axis graph.Axis) string {
	switch s := b.sets[axis]; {
	case axis == graph.Scalar:
		return "a single value"
	case s == nil:
		return "a value for each row"
	case s.by == "":
		return "a value for each of several columns (use it as dot(" + s.first + "))"
	default:
		return "a value for each " + s.by + " (use it as " + s.first + "[" + s.by + "])"
	}
}
