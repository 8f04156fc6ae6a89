package taskfarm

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"

	"github.com/taskfarm-hpc/farm/taskfarm/internal/dispatch"
)

// Map runs the function on every input, and returns the results in input order.
//
// If tasks fail, the others still run: the error is [Failures], and the failed
// ones' results are zero. If ctx ends or the run stops, Map returns that error
// too, with the results it has.
func (f *Func[In, Out]) Map(ctx context.Context, farm *Farm, inputs []In, options ...Option) ([]Out, error) {
	results := make([]Out, len(inputs))
	var failures Failures
	err := f.batch(ctx, farm, slices.Values(inputs), len(inputs), options, func(t *dispatch.Ended) bool {
		if failure := f.unpack(t, &results[t.Index()]); failure != nil {
			clear(results[t.Index() : t.Index()+1])
			failures = append(failures, failure)
		}
		return true
	})
	if len(failures) == 0 {
		return results, err
	}
	slices.SortFunc(failures, func(a, b *TaskError) int { return cmp.Compare(a.Index, b.Index) })
	if err != nil {
		return results, errors.Join(err, failures)
	}
	return results, failures
}

// Stream runs the function on every input, and yields results as tasks end.
//
// It reads inputs on a goroutine of its own, only a little ahead of the results
// that the caller has taken; inputs may block, and may be endless. An error of
// type *[TaskError] is one task's, and the stream goes on. Any other error, such
// as a panic in inputs, is the last thing yielded.
//
// Leaving the loop early is like ending ctx: running tasks are ended and, like
// the waiting ones, stay pending. Neither waits for inputs to reach its next yield.
func (f *Func[In, Out]) Stream(ctx context.Context, farm *Farm, inputs iter.Seq[In], options ...Option) iter.Seq2[Result[In, Out], error] {
	return func(yield func(Result[In, Out], error) bool) {
		var r Result[In, Out]
		err := f.batch(ctx, farm, inputs, 0, options, func(t *dispatch.Ended) bool {
			describe(farm.dispatcher, t, &r)
			if failure := f.unpack(t, &r.Value); failure != nil {
				return yield(r, failure)
			}
			return yield(r, nil)
		})
		if err != nil {
			yield(Result[In, Out]{}, err)
		}
	}
}

// batch passes each ended task to take, until take returns false.
func (f *Func[In, Out]) batch(ctx context.Context, farm *Farm, inputs iter.Seq[In], length int, options []Option, take func(*dispatch.Ended) bool) error {
	s, err := f.submission(farm, options)
	if err != nil {
		return err
	}
	s.Length = length
	e := encoder[In, Out]{Func: f}
	return farm.dispatcher.Flow(ctx, s, func(feed dispatch.Feed) error {
		for input := range inputs {
			if more, err := feed.Add(func(b *dispatch.Bundle) error { return e.pack(b, input) }); !more {
				return err
			}
		}
		return nil
	}, take)
}
