package taskfarm_test

import (
	"context"
	"errors"
	"math"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/taskfarm-hpc/farm/taskfarm"
)

var patient = define(func(t *Task, _ int) (int, error) { return 0, untilDone(t) })

func TestRunsErrorMatchesWhyItsContextEnded(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	err := taskfarm.Run(ctx, Config{Ranks: 3, Quiet: true}, func(ctx context.Context, f *Farm) error {
		_, err := patient.Map(ctx, f, upTo(9))
		equal(t, errors.Is(err, context.DeadlineExceeded), true)
		return err
	})
	_, stopped := errors.AsType[*taskfarm.Stopped](err)
	equal(t, []bool{stopped, errors.Is(err, context.DeadlineExceeded)}, []bool{true, true})
}

// A program may well use the context that it gave to Run, and not the one it was given.
func TestStopIsNoSuccessOnRunsOwnContext(t *testing.T) {
	for round := range 40 {
		ctx, stop := context.WithCancel(t.Context())
		fn := define(func(t *Task, _ int) (int, error) { stop(); return 0, untilDone(t) })
		if round%4 > 1 {
			stop()
		}
		err := taskfarm.Run(ctx, Config{Ranks: 2, Quiet: true}, func(_ context.Context, f *Farm) error {
			if round%2 == 0 {
				_, _ = fn.Map(ctx, f, upTo(3))
			} else {
				_, _ = fn.Submit(ctx, f, 0).Wait()
			}
			return nil
		})
		if !errors.Is(err, context.Canceled) {
			t.Fatalf("round %d: got %v", round, err)
		}
	}
}

func TestLongestTimeoutAndGraceMeanNoLimit(t *testing.T) {
	slow := define(func(_ *Task, x int) (int, error) { time.Sleep(20 * time.Millisecond); return x, nil })
	for _, limits := range [][2]time.Duration{{math.MaxInt64, time.Second}, {time.Hour, math.MaxInt64}} {
		farm(t, Config{Ranks: 1, Grace: limits[1]}, func(ctx context.Context, f *Farm) {
			got, err := slow.Submit(ctx, f, 7, taskfarm.Timeout(limits[0])).Wait()
			equal(t, []any{got, err}, []any{7, nil})
		})
	}
}

func TestAnAttemptLeftBehindCannotCheckpoint(t *testing.T) {
	retried, late := make(chan struct{}), make(chan error, 1)
	fn := define(func(t *Task, _ int) (found bool, err error) {
		if t.Attempt() == 1 {
			<-retried
			late <- t.Checkpoint("stale")
			return false, nil
		}
		close(retried)
		if <-late == nil {
			return false, errors.New("the first attempt could still checkpoint")
		}
		return t.Restore(new(string))
	})
	farm(t, Config{Ranks: 1, Grace: time.Millisecond}, func(ctx context.Context, f *Farm) {
		found, err := fn.Submit(ctx, f, 0, taskfarm.Timeout(time.Second), taskfarm.Retries(1)).Wait()
		equal(t, []any{found, err}, []any{false, nil})
	})
}

func TestOverlappingCheckpointsDoNotStopTheRun(t *testing.T) {
	fn := define(func(t *Task, _ int) (bool, error) {
		var all sync.WaitGroup
		errs := make([]error, 8)
		for i := range errs {
			all.Go(func() { errs[i] = t.Checkpoint(i) })
		}
		all.Wait()
		found, err := t.Restore(new(int))
		return found, errors.Join(append(errs, err)...)
	})
	farm(t, Config{Ranks: 1, Dir: t.TempDir()}, func(ctx context.Context, f *Farm) {
		got, err := fn.Map(ctx, f, upTo(3))
		equal(t, []any{got, err}, []any{[]bool{true, true, true}, nil})
	})
}

func TestABrokenSourceEndsItsStreamWithAnError(t *testing.T) {
	for want, breakDown := range map[string]func(){"no such row": func() { panic("no such row") }, "without returning": runtime.Goexit} {
		farm(t, Config{Ranks: 2}, func(ctx context.Context, f *Farm) {
			var last error
			for _, last = range square.Stream(ctx, f, func(yield func(int) bool) { yield(1); breakDown() }) {
			}
			mentions(t, last, want)
		})
	}
}

// A slowInput takes its time to say who it is, and counts those that are doing so.
type slowInput int

var identifying atomic.Int64

func (slowInput) Identity() string {
	identifying.Add(1)
	defer identifying.Add(-1)
	time.Sleep(100 * time.Millisecond)
	return ""
}

func TestMapLetsGoOfItsInputsBeforeItReturns(t *testing.T) {
	fn := define(func(*Task, slowInput) (int, error) { return 0, nil })
	farm(t, Config{Ranks: 1}, func(ctx context.Context, f *Farm) {
		ctx, cancel := context.WithTimeout(ctx, 30*time.Millisecond)
		defer cancel()
		_, err := fn.Map(ctx, f, make([]slowInput, 9))
		equal(t, []any{err, identifying.Load()}, []any{context.DeadlineExceeded, int64(0)})
	})
}

type closeCounter struct{ closed *atomic.Int64 }

func (c closeCounter) Close() error { c.closed.Add(1); return nil }

// The run can end the moment that the last peer has given its verdict.
func TestEveryPeersLocalIsClosed(t *testing.T) {
	const ranks, rounds = 4, 500
	var closed atomic.Int64
	local := taskfarm.DefineLocal("counter", func(context.Context, int) (closeCounter, error) { return closeCounter{&closed}, nil })
	use := define(func(t *Task, _ int) (int, error) { _, err := local.Get(t); return 0, err })
	for range rounds {
		farm(t, Config{Ranks: ranks, GroupSize: ranks}, func(ctx context.Context, f *Farm) { use.Submit(ctx, f, 0) })
	}
	equal(t, closed.Load(), int64(ranks*rounds))
}

// crowd submits n tasks that wait, after enough quick ones to make leases long.
func crowd(ctx context.Context, f *Farm, n int) []*taskfarm.Future[int] {
	for range 100 {
		_, _ = quickThenPatient.Submit(ctx, f, 0).Wait()
	}
	futures := make([]*taskfarm.Future[int], n)
	for i := range futures {
		futures[i] = quickThenPatient.Submit(ctx, f, 1+i)
	}
	return futures
}

var quickThenPatient = define(func(t *Task, x int) (int, error) {
	if x == 0 {
		return 0, nil
	}
	return 0, untilDone(t)
})

func TestManySubmitsCanBeCancelled(t *testing.T) {
	farm(t, Config{Ranks: 2}, func(ctx context.Context, f *Farm) {
		inner, cancel := context.WithCancel(ctx)
		futures := crowd(inner, f, 20_000)
		cancel()
		for _, future := range futures {
			if _, err := future.Wait(); err != context.Canceled {
				t.Errorf("got %v", err)
				return
			}
		}
		got, err := square.Submit(ctx, f, 3).Wait()
		equal(t, []any{got, err}, []any{9, nil})
	})
}
