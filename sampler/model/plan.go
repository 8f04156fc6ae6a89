package model

import (
	"github.com/taskfarm-hpc/farm/sampler/model/internal/graph"
	"github.com/taskfarm-hpc/farm/sampler/model/internal/machine"
)

// A Plan is a model compiled for one set of data, without the rows. It is plain data, to be encoded and
// sent to wherever chunks are evaluated.
type Plan struct {
	Parameters []Parameter // in the file's order, which is that of the coordinates
	Scales     []int       // the coordinates that set the spread of a parameter with many elements
	Code       code
}

// A Parameter is one coordinate, or one for each label.
type Parameter struct {
	Name   string
	Offset int      // its first coordinate
	Labels []string // nil for a scalar
	Over   string   // the column whose levels the labels are, if they are
	Prior  string   // as written
}

func (p *Parameter) size() int { return max(1, len(p.Labels)) }

type code struct {
	Program           graph.Program
	Layout            machine.Layout
	Likelihood, Prior graph.ID
	Totals            []int       // the length of each
	Transforms        []transform // each after those it uses
}

// A transform leads from a parameter's coordinates to its values.
type transform struct {
	Offset             int
	Distribution       string
	Args               []graph.ID
	Input, Value       graph.ID
	Lower, Upper, Init graph.ID // or absent
}

// Dim returns the number of coordinates.
func (p *Plan) Dim() int {
	last := &p.Parameters[len(p.Parameters)-1]
	return last.Offset + last.size()
}

// Names returns each coordinate's name, such as sigma or z[Aitkin].
func (p *Plan) Names() []string {
	names := make([]string, 0, p.Dim())
	for _, parameter := range p.Parameters {
		if parameter.Labels == nil {
			names = append(names, parameter.Name)
		}
		for _, label := range parameter.Labels {
			names = append(names, parameter.Name+"["+label+"]")
		}
	}
	return names
}

// plan separates the graph into a program and the recipe for the data that the program reads.
func (b *builder) plan(likelihood graph.ID) *Plan {
	p := &Plan{Scales: b.scales()}
	for _, from := range b.spec.Parameters {
		p.Parameters = append(p.Parameters, b.declared[from.Name].Parameter)
	}
	c := &p.Code
	c.Likelihood, c.Prior, c.Transforms = likelihood, b.g.Const(0), make([]transform, len(b.priors))
	roots := []*graph.ID{&c.Likelihood, &c.Prior}
	for i, from := range b.priors {
		c.Prior = b.g.Add(c.Prior, b.g.WeightedSum(from.axis, b.g.Const(1), from.density))
		t := &c.Transforms[i]
		*t = transform{from.Offset, from.name, append([]graph.ID(nil), from.args...), from.input, from.value, from.lower, from.upper, from.init}
		for j := range t.Args {
			roots = append(roots, &t.Args[j])
		}
		for _, id := range []*graph.ID{&t.Input, &t.Value, &t.Lower, &t.Upper, &t.Init} {
			if *id != absent {
				roots = append(roots, id)
			}
		}
	}
	replacements := b.condense(likelihood)
	if b.recipe.condenser == nil {
		b.tabulateCostly(likelihood, replacements)
	}
	c.Program = b.g.Extract(roots, func(id graph.ID) graph.ID {
		if _, ok := replacements[id]; !ok {
			replacements[id] = b.hoist(id)
		}
		return replacements[id]
	})
	c.Layout = machine.Layout{Columns: len(b.recipe.mixed) + len(b.recipe.columns), Indexes: len(b.recipe.indexes)}
	for _, total := range b.recipe.totals {
		c.Totals = append(c.Totals, b.g.Lengths[b.g.AxisOf(total)])
	}
	return p
}
