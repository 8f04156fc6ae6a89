package inference

import (
	"context"
	"fmt"

	"github.com/fxamacker/cbor/v2"
	"github.com/zeebo/xxh3"

	"github.com/taskfarm-hpc/farm/jobs/inference/internal/progress"
	"github.com/taskfarm-hpc/farm/sampler"
	"github.com/taskfarm-hpc/farm/taskfarm"
)

// engine does batches of work on one density. Both kinds give the same bits.
type engine interface {
	searches([]sampler.Search) ([]sampler.Optimum, error)
	chains([]chainWork) ([]trace, error)
}

// inTask works inside a running task, for fits too small to be worth spreading.
type inTask struct{ *member }

func (e inTask) searches(work []sampler.Search) ([]sampler.Optimum, error) {
	return each(work, e.search)
}

func (e inTask) chains(work []chainWork) ([]trace, error) {
	return each(work, func(w chainWork) (trace, error) {
		c, err := sampler.NewChain(e.member, w.Start, w.Settings)
		if err != nil {
			return trace{}, err
		}
		return w.run(c, trace{}, nil)
	})
}

func each[In, Out any](inputs []In, do func(In) (Out, error)) (results []Out, err error) {
	results = make([]Out, len(inputs))
	for i, in := range inputs {
		if results[i], err = do(in); err != nil {
			return nil, err
		}
	}
	return results, nil
}

// onFarm makes each piece of work a task.
type onFarm[In any] struct {
	ctx     context.Context
	farm    *taskfarm.Farm
	target  *Target[In]
	source  In
	key     string // identifies source across launches
	options []taskfarm.Option
	meter   *progress.Meter
}

func (e onFarm[In]) searches(work []sampler.Search) ([]sampler.Optimum, error) {
	return spread(e, e.target.search, work, nil)
}

func (e onFarm[In]) chains(work []chainWork) ([]trace, error) {
	return spread(e, e.target.chain, work, e.meter)
}

func (e onFarm[In]) evaluations(work []evaluateWork) ([][]float64, error) {
	return spread(e, e.target.evaluate, work, e.meter)
}

// request is a task's input. Its identity leaves out Source, which may differ
// between launches that do the same work.
type request[In, Work any] struct {
	Key    string
	Source In
	Work   Work
}

func (r request[In, Work]) Identity() string { return r.Key }

func spread[In, Work, Out any](e onFarm[In], fn *taskfarm.Func[request[In, Work], Out], work []Work, meter *progress.Meter) ([]Out, error) {
	requests := func(yield func(request[In, Work]) bool) {
		for _, w := range work {
			if !yield(request[In, Work]{e.key + digest(w), e.source, w}) {
				return
			}
		}
	}
	results := make([]Out, len(work))
	for r, err := range fn.Stream(e.ctx, e.farm, requests, e.options...) {
		if err != nil {
			return nil, err
		}
		results[r.Index] = r.Value
		meter.Advance()
	}
	return results, nil
}

// digest hashes a value of a type that taskfarm.Define would accept.
func digest(value any) string {
	mode, _ := cbor.CanonicalEncOptions().EncMode()
	data, err := mode.Marshal(value)
	if err != nil {
		panic(err)
	}
	return fmt.Sprintf("%x", xxh3.Hash128(data).Bytes())
}
