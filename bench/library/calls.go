package main

import (
	"context"
	"errors"
	"slices"
	"syscall"
	"time"

	"github.com/taskfarm-hpc/farm/comm"
	"github.com/taskfarm-hpc/farm/taskfarm"
)

// A call is one part of the public API, timed on n items of a small and a large size.
type call struct {
	name         string
	small, large int
	run          func(ctx context.Context, f *taskfarm.Farm, n int) error
}

type series struct {
	Name   string
	Values []float64
}

var (
	fetch = taskfarm.Define("fetch", func(t *taskfarm.Task, s taskfarm.Shared[[]float64]) (int, error) {
		values, err := s.Get(t)
		return len(values), err
	})
	makeSeries = taskfarm.Define("series", func(_ *taskfarm.Task, n int) (series, error) {
		return series{"x", slices.Repeat([]float64{0.1}, n)}, nil
	})
	local    = taskfarm.DefineLocal("local", func(_ context.Context, rank int) (int, error) { return rank, nil })
	useLocal = taskfarm.Define("local", func(t *taskfarm.Task, _ int) (int, error) { return local.Get(t) })
	counters = taskfarm.DefineClass("counter", func(_ *taskfarm.Task, n int) (*int, error) { return &n, nil })
	count    = taskfarm.DefineMethod("count", func(_ *taskfarm.Task, sum *int, n int) (int, error) { *sum += n; return *sum, nil })
	save     = taskfarm.Define("save", func(t *taskfarm.Task, n int) (bool, error) {
		state := make([]byte, n)
		if err := t.Checkpoint(state); err != nil {
			return false, err
		}
		return t.Restore(&state)
	})
	say = taskfarm.Define("say", func(t *taskfarm.Task, lines int) (_ int, err error) {
		line := []byte("step 1000: energy -1.5234, not converged\n")
		for i := 0; i < lines && err == nil; i++ {
			_, err = t.Output().Write(line)
		}
		return 0, err
	})
	reduce = taskfarm.Define("reduce", func(t *taskfarm.Task, times int) (_ int, err error) {
		group, values := t.Group(), make([]float64, 24)
		for i := 0; i < times && err == nil; i++ {
			err = group.Allreduce(values, comm.Sum)
		}
		return 0, err
	})
)

func mapping[Out any](fn *taskfarm.Func[int, Out], options ...taskfarm.Option) func(context.Context, *taskfarm.Farm, int) error {
	return func(ctx context.Context, f *taskfarm.Farm, n int) error {
		_, err := fn.Map(ctx, f, slices.Collect(upTo(n)), options...)
		return err
	}
}

func submitting[Out any](fn *taskfarm.Func[int, Out], options ...taskfarm.Option) func(context.Context, *taskfarm.Farm, int) error {
	return func(ctx context.Context, f *taskfarm.Farm, n int) error {
		_, err := fn.Submit(ctx, f, n, options...).Wait()
		return err
	}
}

func waitForEach[Out any](n int, start func(int) *taskfarm.Future[Out]) (err error) {
	futures := make([]*taskfarm.Future[Out], n)
	for i := range futures {
		futures[i] = start(i)
	}
	for _, future := range futures {
		if _, failure := future.Wait(); failure != nil {
			err = failure
		}
	}
	return err
}

var second, both = taskfarm.Prefer(1), taskfarm.GroupSize(2)

var calls = []call{
	{"`Map`, tasks", 10, 500_000, mapping(nothing)},
	{"`Map` of structs, tasks", 10, 500_000, func(ctx context.Context, f *taskfarm.Farm, n int) error {
		_, err := echo.Map(ctx, f, slices.Repeat([]record{{"sample", 1.5, 0.5}}, n))
		return err
	}},
	{"`Map` in groups of two, tasks", 10, 20_000, mapping(nothing, both)},
	{"`Map` with `Timeout`, tasks", 10, 100_000, mapping(nothing, taskfarm.Timeout(time.Hour))},
	{"`Map` with a `Local`, tasks", 10, 500_000, mapping(useLocal)},
	{"`Stream`, tasks", 10, 500_000, stream},
	{"`Submit`, tasks", 10, 500_000, func(ctx context.Context, f *taskfarm.Farm, n int) error {
		return waitForEach(n, func(i int) *taskfarm.Future[int] { return nothing.Submit(ctx, f, i) })
	}},
	{"`New` and `Call`, objects", 10, 100_000, func(ctx context.Context, f *taskfarm.Farm, n int) error {
		return waitForEach(n, func(i int) *taskfarm.Future[int] { return count.Call(ctx, counters.New(ctx, f, i), 1) })
	}},
	{"`Share` and `Get`, floats", 1000, 50_000_000, func(ctx context.Context, f *taskfarm.Farm, n int) error {
		shared, err := taskfarm.Share(f, "values", make([]float64, n))
		_, failure := fetch.Submit(ctx, f, shared, both).Wait()
		return errors.Join(err, failure)
	}},
	{"a struct result, floats in it", 1000, 10_000_000, submitting(makeSeries, second)},
	{"`Checkpoint` and `Restore`, bytes", 1000, 100_000_000, submitting(save, second)},
	{"`Output`, lines", 10, 10_000_000, submitting(say, second)},
	{"`Allreduce` of 24 floats, calls", 10, 200_000, submitting(reduce, both)},
}

func stream(ctx context.Context, f *taskfarm.Farm, n int) error {
	for _, err := range nothing.Stream(ctx, f, upTo(n)) {
		if err != nil {
			return err
		}
	}
	return nil
}

var processorSeconds = taskfarm.Define("processor seconds", func(t *taskfarm.Task, _ int) ([]float64, error) {
	var usage syscall.Rusage
	err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	seconds := make([]float64, t.Group().Size())
	seconds[t.Group().Rank()] = time.Duration(usage.Utime.Nano() + usage.Stime.Nano()).Seconds()
	return seconds, errors.Join(err, t.Group().Allreduce(seconds, comm.Sum))
})

// idle returns the greater share of a core that the two ranks' processes use with nothing to do.
func idle(ctx context.Context, f *taskfarm.Farm, length time.Duration) (float64, error) {
	before, err := processorSeconds.Submit(ctx, f, 0, both).Wait()
	if err != nil {
		return 0, err
	}
	time.Sleep(length)
	after, err := processorSeconds.Submit(ctx, f, 1, both).Wait()
	if err != nil {
		return 0, err
	}
	return max(after[0]-before[0], after[1]-before[1]) / length.Seconds(), nil
}
