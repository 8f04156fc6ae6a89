// Package inference draws from posteriors on a task farm.
//
// A search for a starting point is one task, and so is a chain. The ranks of a
// group hold different rows, and add up their parts of the density at every
// step. A Job fits a model file to data files and writes a run folder; a Target
// samples a density written in Go.
//
// Draws depend on the seed and the kernel width alone, never on the ranks or on
// which group ran what. That costs a fixed order of addition, and buys resumed
// runs that equal unbroken ones.
package inference

import (
	"context"
	"errors"

	"github.com/taskfarm-hpc/farm/sampler"
	"github.com/taskfarm-hpc/farm/taskfarm"
)

// Target is a family of densities, one for each value of In, that every rank can build.
type Target[In any] struct {
	search   *taskfarm.Func[request[In, sampler.Search], sampler.Optimum]
	chain    *taskfarm.Func[request[In, chainWork], trace]
	evaluate *taskfarm.Func[request[In, evaluateWork], []float64]
}

// Define registers a density. Like taskfarm.Define, call it at package level.
//
// Every member of a group calls open at the start of each task. Their densities
// are evaluated together and must return the same bits, as they do if each sums
// its own rows and ends with an allreduce over t.Group(). A member other than
// the leader may return nil, to sit out. A density that has a method
// Start(*rand.Rand, []float64) chooses where searches begin.
func Define[In any](name string, open func(*taskfarm.Task, In) (sampler.Density, error), options ...taskfarm.DefineOption) *Target[In] {
	return &Target[In]{
		search:   taskfarm.Define(name+" search", asTask(open, (*member).search), options...),
		chain:    taskfarm.Define(name+" chain", asTask(open, (*member).chain), options...),
		evaluate: taskfarm.Define(name+" evaluate", asTask(open, (*member).evaluate), options...),
	}
}

func asTask[In, Work, Out any](open func(*taskfarm.Task, In) (sampler.Density, error), do func(*member, Work) (Out, error)) func(*taskfarm.Task, request[In, Work]) (Out, error) {
	return func(t *taskfarm.Task, r request[In, Work]) (out Out, err error) {
		density, err := open(t, r.Source)
		if err != nil {
			return out, err
		}
		return do(newMember(t, density), r.Work)
	}
}

// Sample draws from the density for in, whose coordinates have the given names.
// Failed diagnostics are not an error: see the posterior's Verdict.
func (t *Target[In]) Sample(ctx context.Context, f *taskfarm.Farm, in In, names []string, s Settings, options ...taskfarm.Option) (*Posterior, error) {
	if len(names) == 0 {
		return nil, errors.New("a density needs a name for each of its coordinates")
	}
	p := problem{Settings: s.withDefaults(), names: names, constrain: func(x, values []float64) { copy(values, x) }}
	if err := errors.Join(p.check(), p.checkSize(len(names), "ask for fewer draws")); err != nil {
		return nil, err
	}
	return p.exact(onFarm[In]{ctx: ctx, farm: f, target: t, source: in, key: digest(in), options: options}, nil)
}
