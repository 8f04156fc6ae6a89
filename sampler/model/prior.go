package model

import (
	"math"

	"github.com/taskfarm-hpc/farm/sampler/model/internal/graph"
	"github.com/taskfarm-hpc/farm/sampler/model/internal/library"
	"github.com/taskfarm-hpc/farm/sampler/model/internal/spec"
	"github.com/taskfarm-hpc/farm/sampler/model/internal/syntax"
)

// absent stands for a node that is not there.
const absent graph.ID = -1

// A prior is a parameter with its statement, whose density includes the Jacobian.
type prior struct {
	statement
	Parameter
	axis               graph.Axis
	input, value       graph.ID // unconstrained and constrained; value is absent until built
	lower, upper, init graph.ID
}

// declare gives the parameters their coordinates in the file's order, and builds their priors.
func (b *builder) declare() {
	for _, from := range b.spec.Parameters {
		p := &prior{Parameter: Parameter{Name: from.Name, Offset: b.dim, Over: from.By, Prior: from.Expr.Source}, value: absent}
		if s := b.setOf(from); s != nil {
			p.axis, p.Labels = s.axis, s.labels
		}
		p.input = b.g.Leaf(graph.Input, p.axis, b.dim)
		b.declared[p.Name] = p
		b.dim += p.size()
	}
	for _, from := range b.spec.Parameters {
		b.prior(from)
	}
}

func (b *builder) prior(from *spec.Parameter) *prior {
	p := b.declared[from.Name]
	if p.value != absent {
		return p
	}
	s := newScope(&from.Entry, &p.trace)
	if from.By != "" {
		s.levels = b.sets[p.axis]
	}
	b.state(&p.statement, s, p.axis)
	optional := func(e *syntax.Expr, none float64) graph.ID {
		if e == nil {
			return absent
		}
		id := b.build(s, e)
		if b.requireAxis(s.at, e, id, p.axis); b.g.Is(id, none) {
			return absent
		}
		return id
	}
	var cutBelow, cutAbove bool
	p.lower, cutBelow = b.bound(p, p.dist.Lower, optional(from.Lower, math.Inf(-1)), "max(x, y)")
	p.upper, cutAbove = b.bound(p, p.dist.Upper, optional(from.Upper, math.Inf(1)), "min(x, y)")
	p.init = optional(from.Init, math.NaN())

	jacobian := b.constrain(p)
	p.subject, p.variables["y"] = p.Name, p.value
	p.density = b.g.Add(b.formula(p.at, p.dist.Density, p.variables), jacobian)
	b.require(&p.statement, p.dist.Needs)
	b.checkBounds(p)
	if mass := b.mass(p, cutBelow, cutAbove); b.g.Varies(mass) || b.g.AxisOf(mass) != graph.Scalar {
		p.density = b.g.Sub(p.density, mass)
	}
	b.priors = append(b.priors, p)
	return p
}

// bound returns the tighter of the support's end and the user's bound, and whether that may cut the support.
func (b *builder) bound(p *prior, support library.Formula, given graph.ID, tighter library.Formula) (graph.ID, bool) {
	if support == "" {
		return given, given != absent
	}
	end := b.formula(p.at, support, p.variables)
	if given == absent || given == end {
		return end, false
	}
	id := b.formula(p.at, tighter, map[string]graph.ID{"x": end, "y": given})
	if v, ok := b.g.Constant(id); ok && b.g.Is(end, v) {
		return end, false
	}
	return id, true
}

// constrain sets a parameter's value from its input, and returns the log of the Jacobian.
func (b *builder) constrain(p *prior) graph.ID {
	g, u := b.g, p.input
	switch {
	case p.lower == absent && p.upper == absent:
		p.value = u
		return g.Const(0)
	case p.upper == absent:
		p.value = g.Add(p.lower, g.Apply(graph.Exp, u))
		return u
	case p.lower == absent:
		p.value = g.Sub(p.upper, g.Apply(graph.Exp, u))
		return u
	}
	width := g.Sub(p.upper, p.lower)
	p.value = g.Add(p.lower, g.Mul(width, g.Apply(graph.InvLogit, u)))
	return b.formula(p.at, "log(width) - log1p_exp(u) - log1p_exp(-u)", map[string]graph.ID{"width": width, "u": u})
}

func (b *builder) checkBounds(p *prior) {
	ordered := func(low, high graph.ID, complaint string) {
		if low == absent || high == absent || b.g.Varies(low) || b.g.Varies(high) {
			return
		}
		if b.least(b.g.Apply(graph.Less, low, high)) == 0 {
			fail(p.at, complaint, b.least(low), b.least(high))
		}
	}
	ordered(p.lower, p.upper, "no value lies between the lower bound %v and the upper bound %v")
	ordered(p.lower, p.init, "init must be above the lower bound %v, but is %v")
	ordered(p.init, p.upper, "init is %v, but must be below the upper bound %v")
}

// mass returns the log of the prior's probability between its bounds. When that depends on parameters,
// leaving it out would change their posterior.
func (b *builder) mass(p *prior, cutBelow, cutAbove bool) graph.ID {
	below := func(y graph.ID) graph.ID { return b.formulaAt(&p.statement, p.dist.Below, y) }
	above := func(y graph.ID) graph.ID { return b.formulaAt(&p.statement, p.dist.Above, y) }
	switch {
	case p.dist.Below == "" || !cutBelow && !cutAbove:
		return b.g.Const(0)
	case !cutAbove:
		return above(p.lower)
	case !cutBelow:
		return below(p.upper)
	}
	return b.formula(p.at, library.Between, map[string]graph.ID{
		"below_lower": below(p.lower), "below_upper": below(p.upper), "above_lower": above(p.lower), "above_upper": above(p.upper),
	})
}

// scales returns the coordinates of the positive scalars that set the spread of a parameter with many
// elements: in its prior, or as a factor on it.
func (b *builder) scales() []int {
	var factors []graph.ID
	vectors := map[graph.ID]bool{}
	for _, p := range b.priors {
		if p.axis != graph.Scalar {
			vectors[p.value] = true
			if sigma, ok := p.variables["sigma"]; ok {
				factors = append(factors, sigma)
			}
		}
	}
	for _, p := range b.responses {
		b.g.Walk(func(id graph.ID) bool {
			if c, v := b.g.Split(id); vectors[v] {
				factors = append(factors, c)
			}
			return !vectors[id]
		}, p.args...)
	}
	used := map[graph.ID]bool{}
	b.g.Walk(func(id graph.ID) bool {
		used[id] = true
		return true
	}, factors...)
	var coordinates []int
	for _, from := range b.spec.Parameters {
		if p := b.declared[from.Name]; p.axis == graph.Scalar && used[p.input] && p.lower != absent && b.g.Is(p.lower, 0) {
			coordinates = append(coordinates, p.Offset)
		}
	}
	return coordinates
}
