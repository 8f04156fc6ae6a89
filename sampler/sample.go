package sampler

import (
	"cmp"
	"context"
	"fmt"
	"math"

	"github.com/taskfarm-hpc/farm/sampler/diagnose"
)

// Options control [Sample]. The zero value asks for the defaults.
type Options struct {
	Settings          // Chain is the number of the first chain
	Chains   int      // default 4
	Draws    int      // in each chain; default 1,000
	Prior    Prior    // where searches begin
	Names    []string // of the coordinates; default x[1], x[2], ...
}

// Fit is the result of [Sample].
type Fit struct {
	Draws     [][]float64 // for each chain, one draw after another
	Summaries []diagnose.Summary
	Verdict   diagnose.Verdict // do not use the draws unless it is OK
	Gradients int              // evaluations, with search and warm-up
}

// Sample searches for a start, runs the chains one after another, and judges
// them. After too many divergences it tries once more with smaller steps.
func Sample(ctx context.Context, d Density, o Options) (Fit, error) {
	o.Chains, o.Draws = cmp.Or(o.Chains, 4), cmp.Or(o.Draws, 1000)
	if o.Names == nil {
		for i := range d.Dim() {
			o.Names = append(o.Names, fmt.Sprintf("x[%d]", i+1))
		}
	}
	if err := o.check(d.Dim()); err != nil {
		return Fit{}, err
	}
	d = cancellable{d, ctx.Err}
	start, err := FindStart(d, o.Prior, o.Seed)
	if err != nil {
		return Fit{}, err
	}
	fit, err := sampleFrom(d, start, o)
	if err == nil && fit.Verdict.TooDivergent && o.TargetAccept < RetryTargetAccept {
		o.TargetAccept, start.Gradients = RetryTargetAccept, fit.Gradients
		return sampleFrom(d, start, o)
	}
	return fit, err
}

func (o Options) check(dim int) error {
	if o.Chains < 0 || o.Draws < 0 {
		return fmt.Errorf("asked for %d chains of %d draws: neither can be negative", o.Chains, o.Draws)
	}
	if len(o.Names) != dim {
		return fmt.Errorf("there are %d names for %d coordinates", len(o.Names), dim)
	}
	return o.Settings.check(dim)
}

type cancellable struct {
	Density
	cancelled func() error
}

func (c cancellable) LogDensity(x, grad []float64) (float64, error) {
	if err := c.cancelled(); err != nil {
		return 0, err
	}
	return c.Density.LogDensity(x, grad)
}

func sampleFrom(d Density, start Start, o Options) (Fit, error) {
	fit := Fit{Gradients: start.Gradients}
	run := diagnose.Run{Chains: o.Chains, Draws: o.Draws}
	for range o.Chains {
		chain, err := NewChain(d, start, o.Settings)
		if err != nil {
			return Fit{}, err
		}
		draws, err := collect(chain, &run)
		if err != nil {
			return Fit{}, err
		}
		for _, j := range chain.Runaway() {
			run.Runaway = append(run.Runaway, o.Names[j])
		}
		fit.Draws = append(fit.Draws, draws)
		fit.Gradients += chain.Gradients()
		o.Chain++
	}
	for _, r := range start.Rivals() {
		j := start.Farthest(r)
		mass := math.Exp(r.LogMass - start.Modes[0].LogMass)
		run.Rivals = append(run.Rivals, diagnose.Rival{Name: o.Names[j], Here: start.Center[j], There: r.X[j], Mass: mass})
	}
	run.Summaries = diagnose.Summarize(o.Names, fit.Draws)
	fit.Summaries, fit.Verdict = run.Summaries, diagnose.Judge(run)
	return fit, nil
}

// collect returns a chain's draws after warm-up, and counts their troubles in run.
func collect(c *Chain, run *diagnose.Run) ([]float64, error) {
	size := run.Draws * len(c.z.x)
	draws := make([]float64, 0, size)
	for len(draws) < size {
		draw, err := c.Step()
		if err != nil {
			return nil, err
		}
		if draw.Warmup {
			continue
		}
		draws = append(draws, draw.X...)
		if draw.Divergent {
			run.Divergent++
		}
		if draw.TreeDepth >= c.state.Settings.maxDepth() {
			run.AtMaxDepth++
		}
	}
	return draws, nil
}
