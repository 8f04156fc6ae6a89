package model

import (
	"math"
	"math/rand/v2"

	"github.com/taskfarm-hpc/farm/sampler/model/internal/graph"
	"github.com/taskfarm-hpc/farm/sampler/model/internal/library"
	"github.com/taskfarm-hpc/farm/sampler/model/internal/machine"
)

// Constrain sets values to the parameters at the unconstrained point x. Like Start, it
// needs no chunks and no other member.
func (d *Density) Constrain(x, values []float64) {
	if d.constrainer == nil {
		var roots []graph.ID
		for _, t := range d.plan.Code.Transforms {
			roots = append(roots, t.Value)
		}
		d.constrainer = machine.Compile(graph.Open(d.plan.Code.Program), roots, d.Dim(), machine.Layout{}, d.kernels)
		d.constrainer.Prepare()
	}
	copy(d.constrainer.Input, x)
	d.constrainer.Begin()
	d.plan.place(values, d.constrainer.Results)
}

// attempts is how often a draw from a prior may miss its bounds.
const attempts = 100

// Start sets x to a draw from the prior. A parameter with init takes that value, and one whose prior is
// improper, or hardly reaches its bounds, is uniform between −2 and 2 on the unconstrained scale.
func (d *Density) Start(rng *rand.Rand, x []float64) {
	d.eachCoordinate(x, func(t *transform, i int) float64 {
		if t.Init != absent {
			if u := d.free(t, i, graph.At(d.values.Value(t.Init), i)); finite(u) {
				return u
			}
		}
		var args [3]float64
		for j, arg := range t.Args {
			args[j] = graph.At(d.values.Value(arg), i)
		}
		draw := library.Distributions[t.Distribution].Draw
		for try := 0; draw != nil && try < attempts; try++ {
			if u := d.free(t, i, draw(rng, args[:])); finite(u) {
				return u
			}
		}
		return 4*rng.Float64() - 2
	})
}

// eachCoordinate fills x in an order in which priors and bounds only use what is already there.
func (d *Density) eachCoordinate(x []float64, f func(t *transform, element int) float64) {
	program := &d.plan.Code.Program
	for j := range d.plan.Code.Transforms {
		t := &d.plan.Code.Transforms[j]
		d.values.SetInput(x)
		for i := range program.Lengths[program.Nodes[t.Input].Axis] {
			x[t.Offset+i] = f(t, i)
		}
	}
}

// free returns the coordinate at which element i of a parameter has a value.
func (d *Density) free(t *transform, i int, value float64) float64 {
	distance := func(bound graph.ID) float64 { return value - graph.At(d.values.Value(bound), i) }
	switch {
	case t.Lower == absent && t.Upper == absent:
		return value
	case t.Upper == absent:
		return math.Log(distance(t.Lower))
	case t.Lower == absent:
		return math.Log(-distance(t.Upper))
	}
	return math.Log(distance(t.Lower)) - math.Log(-distance(t.Upper))
}
