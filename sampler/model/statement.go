package model

import (
	"fmt"
	"maps"
	"strings"

	"github.com/taskfarm-hpc/farm/sampler/model/internal/graph"
	"github.com/taskfarm-hpc/farm/sampler/model/internal/library"
	"github.com/taskfarm-hpc/farm/sampler/model/internal/spec"
	"github.com/taskfarm-hpc/farm/sampler/model/internal/syntax"
)

// A statement says that something follows a distribution: it is a prior or a line of the likelihood.
type statement struct {
	at        *spec.Entry
	name      string // of the distribution
	dist      *library.Distribution
	args      []graph.ID
	variables map[string]graph.ID // the arguments by name, and y
	subject   string              // what y stands for
	needs     []need
	trace     []traced
	density   graph.ID // the log density of each row or element; NaN where a need fails
}

// A need is a condition that a distribution makes.
type need struct {
	holds   graph.ID
	formula library.Formula
}

// state builds the arguments of a statement along an axis.
func (b *builder) state(st *statement, s scope, axis graph.Axis) {
	call := s.at.Expr
	st.at, st.name, st.dist = s.at, call.Name, library.Distributions[call.Name]
	st.args = b.buildAll(s, call.Args)
	for i, arg := range st.args {
		b.requireAxis(s.at, call.Args[i], arg, axis)
	}
	if last := len(st.args) - 1; st.dist.Logit != "" && b.g.Nodes[st.args[last]].Op == graph.InvLogit {
		st.dist, st.args[last] = library.Distributions[st.dist.Logit], b.g.Nodes[st.args[last]].Args[0]
	}
	st.variables = named(st.dist.Signature, st.args)
}

func (b *builder) requireAxis(at *spec.Entry, e *syntax.Expr, id graph.ID, axis graph.Axis) {
	if has := b.g.AxisOf(id); has != graph.Scalar && has != axis {
		wanted, _, _ := strings.Cut(b.describe(axis), " (")
		fail(at, "%s is %s, but here it must be %s", e.Source, b.describe(has), wanted)
	}
}

// formulaAt builds a formula of a statement's distribution at another y.
func (b *builder) formulaAt(st *statement, f library.Formula, y graph.ID) graph.ID {
	variables := maps.Clone(st.variables)
	variables["y"] = y
	return b.formula(st.at, f, variables)
}

// require adds conditions to a statement. Those on data are checked now. Those on parameters become part
// of the density, unless they cannot fail.
func (b *builder) require(st *statement, formulas []library.Formula) {
	for _, f := range formulas {
		n := need{b.formula(st.at, f, st.variables), f}
		if !b.g.Varies(n.holds) {
			b.verify(st, n)
		} else if test := b.g.Nodes[n.holds]; !b.isSign(test) {
			st.needs = append(st.needs, n)
			st.density = b.g.Add(st.density, b.formula(st.at, "ifelse(holds, 0, 0/0)", map[string]graph.ID{"holds": n.holds}))
		}
	}
}

// isSign reports whether a test only asks that something be above zero which is never below it. At zero
// itself, the density is not finite anyway.
func (b *builder) isSign(test graph.Node) bool {
	if test.Op == graph.Gather {
		return b.isSign(b.g.Nodes[test.Args[0]])
	}
	return (test.Op == graph.Less || test.Op == graph.LessEqual) && b.g.Is(test.Args[0], 0) && b.g.NonNegative(test.Args[1])
}

func (b *builder) verify(st *statement, n need) {
	axis := b.g.AxisOf(n.holds)
	b.values.Batches(b.rows, func(_ int, rows []int32) bool {
		for i, holds := range b.values.Value(n.holds) {
			if holds == 0 {
				panic(fault{st.unmet(n, b.values, i, b.place(axis, rows, i))})
			}
		}
		return axis == graph.Rows
	})
}

func (b *builder) place(axis graph.Axis, rows []int32, i int) string {
	if axis == graph.Rows {
		return " at " + b.table.locate(rows[i])
	} else if s := b.sets[axis]; s != nil {
		return " for " + s.labels[i]
	}
	return ""
}

// unmet describes a need that fails for element i, with the values involved.
func (st *statement) unmet(n need, values *graph.Evaluator, i int, place string) error {
	var facts []string
	for j, name := range append(library.Names(st.dist.Signature), "y") {
		if !mentions(n.formula.Expr(), name) {
			continue
		}
		source := st.subject
		if name != "y" {
			source = st.at.Expr.Args[j].Source
		}
		value := fmt.Sprint(graph.At(values.Value(st.variables[name]), i))
		if source != name && source != value {
			name = fmt.Sprintf("%s (%s)", name, source)
		}
		facts = append(facts, name+" is "+value)
	}
	wanted := string(n.formula)
	if inside, ok := strings.CutPrefix(wanted, "whole("); ok {
		wanted = strings.TrimSuffix(inside, ")") + " to be a whole number"
	}
	return st.at.Errorf("y ~ %s(%s) needs %s, but %s%s",
		st.name, library.Distributions[st.name].Signature, wanted, strings.Join(facts, " and "), place)
}

func mentions(e *syntax.Expr, name string) bool {
	for _, arg := range e.Args {
		if mentions(arg, name) {
			return true
		}
	}
	return e.Kind == syntax.Name && e.Name == name
}
