package taskfarm

import (
	"context"
	"sync"

	"github.com/taskfarm-hpc/farm/taskfarm/internal/dispatch"
)

// A Future is the result of one submitted task.
type Future[Out any] struct {
	done   chan struct{}
	result func() (Out, error)
}

// Done is closed when Wait would not block.
func (f *Future[Out]) Done() <-chan struct{} { return f.done }

// Wait returns the task's result, or a *[TaskError], or why the task was
// cancelled. It may be called more than once, from any goroutine.
func (f *Future[Out]) Wait() (Out, error) {
	<-f.done
	return f.result()
}

func (f *Future[Out]) resolve(result func() (Out, error)) {
	f.result = result
	close(f.done)
}

func (f *Future[Out]) fail(err error) *Future[Out] {
	f.resolve(func() (zero Out, _ error) { return zero, err })
	return f
}

func newFuture[Out any]() *Future[Out] { return &Future[Out]{done: make(chan struct{})} }

// Submit queues one task and returns at once. When ctx ends the task is ended,
// and stays pending in the run folder.
func (f *Func[In, Out]) Submit(ctx context.Context, farm *Farm, input In, options ...Option) *Future[Out] {
	future := newFuture[Out]()
	s, err := f.submission(farm, options)
	if err != nil {
		return future.fail(err)
	}
	e, b := encoder[In, Out]{Func: f}, &dispatch.Bundle{Submission: s}
	if err := e.pack(b, input); err != nil {
		return future.fail(err)
	}
	farm.dispatcher.Single(ctx, b, func(t *dispatch.Ended, err error) {
		if err != nil {
			future.fail(err)
			return
		}
		future.resolve(sync.OnceValues(func() (Out, error) { return f.outcome(t) }))
	})
	return future
}

func (f *Func[In, Out]) outcome(t *dispatch.Ended) (out Out, err error) {
	if failure := f.unpack(t, &out); failure != nil {
		return out, failure
	}
	return out, nil
}
