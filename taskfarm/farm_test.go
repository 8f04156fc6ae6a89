package taskfarm_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"os"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/taskfarm-hpc/farm/comm"
	"github.com/taskfarm-hpc/farm/taskfarm"
	"github.com/taskfarm-hpc/farm/taskfarm/rundir"
)

type (
	Task   = taskfarm.Task
	Farm   = taskfarm.Farm
	Config = taskfarm.Config
)

var defined atomic.Int64

// define names a closure, which can watch the test because its ranks are in-process.
func define[In, Out any](fn func(*Task, In) (Out, error)) *taskfarm.Func[In, Out] {
	return taskfarm.Define(fmt.Sprint("test", defined.Add(1)), fn, taskfarm.Version("1"))
}

func tryFarm(t *testing.T, config Config, program func(context.Context, *Farm) error) error {
	config.Quiet = true
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	return taskfarm.Run(ctx, config, program)
}

func farm(t *testing.T, config Config, program func(context.Context, *Farm)) {
	t.Helper()
	if err := tryFarm(t, config, func(ctx context.Context, f *Farm) error { program(ctx, f); return nil }); err != nil {
		t.Fatal(err)
	}
}

func equal(t *testing.T, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %.300s, want %.300s", fmt.Sprint(got), fmt.Sprint(want))
	}
}

func mentions(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("the error should mention %q: %v", part, err)
		}
	}
}

func upTo(n int) []int {
	s := make([]int, n)
	for i := range s {
		s[i] = i
	}
	return s
}

func untilDone(t *Task) error {
	<-t.Context().Done()
	return t.Context().Err()
}

func TestMapKeepsOrderInEveryLayout(t *testing.T) {
	for _, size := range []int{1, 2, 3, 9, taskfarm.PerNode} {
		farm(t, Config{Ranks: 5, GroupSize: size}, func(ctx context.Context, f *Farm) {
			for _, n := range []int{0, 1, 3000} {
				got, err := square.Map(ctx, f, upTo(n))
				want := upTo(n)
				for i := range want {
					want[i] *= i
				}
				equal(t, err, nil)
				equal(t, got, want)
			}
		})
	}
}

func TestRemainderFormsASmallerGroup(t *testing.T) {
	var all sync.WaitGroup
	all.Add(5)
	size := define(func(t *Task, _ int) (float64, error) {
		all.Done()
		all.Wait()
		one := []float64{1}
		err := t.Group().Allreduce(one, comm.Sum)
		return one[0], err
	})
	farm(t, Config{Ranks: 5, GroupSize: 2}, func(ctx context.Context, f *Farm) {
		got, _ := size.Map(ctx, f, upTo(3))
		equal(t, got, []float64{2, 2, 1})
	})
}

func TestAMembersFailureFailsThatTaskAlone(t *testing.T) {
	fn := define(func(t *Task, x int) (int, error) {
		if t.Group().Rank() == 2 {
			switch x {
			case 1:
				return 0, errors.New("bad luck")
			case 3:
				var p *int
				return *p, nil
			case 5:
				runtime.Goexit()
			case 7:
				return 0, nil // leaves the others at the barrier
			}
		}
		if x == 1 && t.Group().Rank() == 1 {
			return 0, untilDone(t)
		}
		return x + 100, t.Group().Barrier()
	})
	farm(t, Config{Ranks: 3, GroupSize: 3}, func(ctx context.Context, f *Farm) {
		got, err := fn.Map(ctx, f, upTo(9))
		equal(t, got, []int{100, 0, 102, 0, 104, 0, 106, 0, 108})
		mentions(t, err, "4 tasks failed", "input 1 (1) on rank 2: bad luck", "input 3 (3) on rank 2: panic", "input 5 (5) on rank 2", "input 7 (7)")
	})
}

func TestRetriesKeepTheIDAndSeed(t *testing.T) {
	var seeds []uint64
	fn := define(func(t *Task, need int) (int, error) {
		if seeds = append(seeds, t.Seed()); t.Attempt() < need {
			return 0, errors.New("not yet")
		}
		return t.Attempt(), nil
	})
	farm(t, Config{Ranks: 1}, func(ctx context.Context, f *Farm) {
		got, err := fn.Submit(ctx, f, 3, taskfarm.Retries(2)).Wait()
		equal(t, []any{got, err, len(slices.Compact(seeds))}, []any{3, nil, 1})
		_, err = fn.Submit(ctx, f, 4, taskfarm.Retries(2)).Wait()
		mentions(t, err, "not yet")
	})
}

func TestSeedsDependOnNeitherRanksNorFolder(t *testing.T) {
	seed := define(func(t *Task, _ string) (uint64, error) { return t.Seed(), nil })
	var runs [][]uint64
	for _, config := range []Config{{Ranks: 1}, {Ranks: 4, GroupSize: 2, Dir: t.TempDir()}} {
		farm(t, config, func(ctx context.Context, f *Farm) {
			seeds, _ := seed.Map(ctx, f, []string{"a", "b", "a", "a"})
			runs = append(runs, seeds)
		})
	}
	equal(t, runs[0], runs[1])
	equal(t, len(slices.Compact(slices.Sorted(slices.Values(runs[0])))), 4)
}

func TestTimeoutEndsEvenATaskThatIgnoresIt(t *testing.T) {
	fn := define(func(task *Task, x int) (int, error) {
		switch x {
		case 0:
			return 0, untilDone(task)
		case 1:
			<-t.Context().Done()
		}
		return x, nil
	})
	for _, size := range []int{1, 2} {
		farm(t, Config{Ranks: size, GroupSize: size, Grace: 200 * time.Millisecond}, func(ctx context.Context, f *Farm) {
			got, err := fn.Map(ctx, f, []int{1, 0}, taskfarm.Timeout(300*time.Millisecond))
			equal(t, got, []int{0, 0})
			mentions(t, err, "2 tasks failed", "(1) on rank", "(0) on rank", "timed out after 300ms")
			equal(t, errors.Is(err, context.DeadlineExceeded), true)
			next, err := fn.Submit(ctx, f, 2, taskfarm.Timeout(time.Hour)).Wait()
			equal(t, []any{next, err}, []any{2, nil})
		})
	}
}

func TestEndingTheContextEndsEveryMember(t *testing.T) {
	var started, ended sync.WaitGroup
	started.Add(2)
	ended.Add(2)
	stuck := define(func(t *Task, _ int) (int, error) {
		defer ended.Done()
		started.Done()
		return 0, untilDone(t)
	})
	farm(t, Config{Ranks: 2, GroupSize: 2}, func(ctx context.Context, f *Farm) {
		inner, cancel := context.WithCancel(ctx)
		go func() { started.Wait(); cancel() }()
		_, err := stuck.Map(inner, f, upTo(100))
		equal(t, err, context.Canceled)
		ended.Wait()
		got, err := square.Submit(ctx, f, 3).Wait()
		equal(t, []any{got, err}, []any{9, nil})
	})
}

func TestCancelByID(t *testing.T) {
	running := make(chan struct{})
	fn := define(func(t *Task, x int) (int, error) {
		if x == 0 {
			close(running)
			return 0, untilDone(t)
		}
		return x, nil
	})
	id := fn.Identifier()
	farm(t, Config{Ranks: 1}, func(ctx context.Context, f *Farm) {
		go func() { <-running; f.Cancel(id(0), id(1), id(9)) }()
		got, err := fn.Map(ctx, f, upTo(10))
		equal(t, got, []int{0, 0, 2, 3, 4, 5, 6, 7, 8, 0})
		failures, _ := errors.AsType[taskfarm.Failures](err)
		equal(t, len(failures), 3)
		equal(t, failures[2].Kind, rundir.Cancelled)
	})
}

func TestStreamHoldsBackAnEndlessSource(t *testing.T) {
	var read atomic.Int64
	var endless iter.Seq[int] = func(yield func(int) bool) {
		for yield(int(read.Add(1))) {
		}
	}
	farm(t, Config{Ranks: 2}, func(ctx context.Context, f *Farm) {
		taken := 0
		for r, err := range square.Stream(ctx, f, endless) {
			if err != nil || r.Value != r.Input*r.Input || r.Input != r.Index+1 {
				t.Errorf("%+v, %v", r, err)
			}
			if taken++; taken == 100 {
				time.Sleep(300 * time.Millisecond)
				break
			}
		}
		if read.Load() > 200_000 {
			t.Errorf("%d inputs were read for 100 results", read.Load())
		}
	})
}

func TestStreamAnswersASourceThatWaitsForResults(t *testing.T) {
	farm(t, Config{Ranks: 2}, func(ctx context.Context, f *Farm) {
		next := make(chan int, 1)
		next <- 0
		for r := range square.Stream(ctx, f, func(yield func(int) bool) {
			for x := range next {
				yield(x)
			}
		}) {
			if next <- r.Input + 1; r.Input == 50 {
				close(next)
				return
			}
		}
		t.Error("the stream ended early")
	})
}

// The slow task ends only when all the others have, so any left behind it would hang the run.
func TestTasksBehindASlowOneAreRecalled(t *testing.T) {
	const n = 20000
	var others sync.WaitGroup
	others.Add(n - 1)
	fn := define(func(_ *Task, x int) (int, error) {
		if x == n/2 {
			others.Wait()
		} else {
			others.Done()
		}
		return x, nil
	})
	farm(t, Config{Ranks: 2}, func(ctx context.Context, f *Farm) {
		got, err := fn.Map(ctx, f, upTo(n))
		equal(t, []any{got, err}, []any{upTo(n), nil})
	})
}

func TestBatchesOfDifferentGroupSizesShareAFarm(t *testing.T) {
	size := define(func(t *Task, _ int) (int, error) { return t.Group().Size(), t.Group().Barrier() })
	farm(t, Config{Ranks: 4}, func(ctx context.Context, f *Farm) {
		var all sync.WaitGroup
		for _, n := range []int{1, 2, 4, 2} {
			all.Go(func() {
				got, err := size.Map(ctx, f, upTo(300), taskfarm.GroupSize(n))
				equal(t, []any{got, err}, []any{slices.Repeat([]int{n}, 300), nil})
			})
		}
		all.Wait()
	})
}

func TestRunWaitsForTasksThatNobodyAwaits(t *testing.T) {
	var ran atomic.Int64
	count := define(func(*Task, int) (int64, error) { return ran.Add(1), nil })
	farm(t, Config{Ranks: 2}, func(ctx context.Context, f *Farm) {
		for i := range 5000 {
			count.Submit(ctx, f, i)
		}
	})
	equal(t, ran.Load(), int64(5000))
}

type bulky struct{ Name, Bulk string }

func (b bulky) ForPeers() bulky { return bulky{Name: b.Name} }

func TestPeersMayGetASmallerInput(t *testing.T) {
	seen := define(func(t *Task, b bulky) ([][]byte, error) { return t.Group().Gather(0, []byte(b.Name+b.Bulk)) })
	farm(t, Config{Ranks: 4, GroupSize: 4}, func(ctx context.Context, f *Farm) {
		got, err := seen.Submit(ctx, f, bulky{"a", "BULK"}).Wait()
		equal(t, []any{fmt.Sprintf("%s", got), err}, []any{"[aBULK a a a]", nil})
	})
}

func TestLargeResultsDoNotAliasTheTasksMemory(t *testing.T) {
	reused := make([]float64, 100_000)
	fill := define(func(_ *Task, x float64) ([]float64, error) {
		reused[0] = x
		return reused, nil
	})
	farm(t, Config{Ranks: 1}, func(ctx context.Context, f *Farm) {
		got, _ := fill.Map(ctx, f, []float64{1, 2})
		equal(t, []any{got[0][0], got[1][0], len(got[0])}, []any{1.0, 2.0, len(reused)})
	})
}

func TestSharedValueIsOneCopyUntilReleased(t *testing.T) {
	where := define(func(t *Task, s taskfarm.Shared[[]float64]) (string, error) {
		values, err := s.Get(t)
		return fmt.Sprintf("%p %v", values, values), err
	})
	farm(t, Config{Ranks: 3}, func(ctx context.Context, f *Farm) {
		values := []float64{1, 2}
		s, _ := taskfarm.Share(f, "values", values)
		values[0] = 9
		got, err := where.Map(ctx, f, slices.Repeat([]taskfarm.Shared[[]float64]{s}, 50))
		equal(t, []any{len(slices.Compact(got)), strings.HasSuffix(got[0], "[1 2]"), err}, []any{1, true, nil})
		s.Release(f)
		_, err = where.Submit(ctx, f, s, taskfarm.GroupSize(3)).Wait()
		mentions(t, err, "released")
	})
}

func TestLocalIsSetUpOncePerRankAndClosed(t *testing.T) {
	var files sync.Map
	local := taskfarm.DefineLocal("file", func(_ context.Context, rank int) (*os.File, error) {
		file, err := os.Open(os.DevNull)
		if _, again := files.LoadOrStore(rank, file); again {
			t.Errorf("rank %d was set up twice", rank)
		}
		return file, err
	})
	use := define(func(t *Task, _ int) (int, error) { _, err := local.Get(t); return 0, err })
	farm(t, Config{Ranks: 3, GroupSize: 3}, func(ctx context.Context, f *Farm) {
		_, err := use.Map(ctx, f, upTo(20))
		equal(t, err, nil)
	})
	for rank := range 3 {
		file, _ := files.Load(rank)
		equal(t, errors.Is(file.(*os.File).Close(), os.ErrClosed), true)
	}
}

func TestSlowSetUpStopsTheRunAndNamesTheRank(t *testing.T) {
	local := taskfarm.DefineLocal("the licence", func(ctx context.Context, _ int) (int, error) {
		<-ctx.Done()
		return 0, nil
	})
	use := define(func(t *Task, _ int) (int, error) {
		if t.Group().Rank() == 0 {
			return 0, nil
		}
		return local.Get(t)
	})
	err := tryFarm(t, Config{Ranks: 2, GroupSize: 2, StartTimeout: 300 * time.Millisecond}, func(ctx context.Context, f *Farm) error {
		_, _ = use.Map(ctx, f, upTo(4))
		return nil
	})
	mentions(t, err, "the licence on rank 1", "timed out")
}

var (
	logs = taskfarm.DefineClass("log", func(t *Task, ok bool) (*[]int, error) {
		if !ok {
			return nil, errors.New("no paper")
		}
		return &[]int{t.GroupIndex()}, nil
	})
	write = taskfarm.DefineMethod("write", func(_ *Task, log *[]int, x int) ([]int, error) {
		*log = append(*log, x)
		return *log, nil
	})
)

func TestObjectsAreSpreadAndKeepTheirCallsInOrder(t *testing.T) {
	farm(t, Config{Ranks: 3}, func(ctx context.Context, f *Farm) {
		go func() { _, _ = square.Map(ctx, f, upTo(20000)) }() // provokes recalls
		objects, last := make([]*taskfarm.Object[*[]int], 7), make([]*taskfarm.Future[[]int], 7)
		for i := range objects {
			objects[i] = logs.New(ctx, f, true)
		}
		for x := range 200 {
			for i, o := range objects {
				last[i] = write.Call(ctx, o, x)
			}
		}
		for i, o := range objects {
			equal(t, o.Release(ctx), nil)
			got, _ := last[i].Wait()
			equal(t, got, append([]int{i % 3}, upTo(200)...))
			_, err := write.Call(ctx, o, 0).Wait()
			equal(t, err, taskfarm.ErrReleased)
		}
		_, err := write.Call(ctx, logs.New(ctx, f, false), 0).Wait()
		mentions(t, err, "could not be made: no paper")
	})
}

func TestFunctionDefinedOnRankZeroAloneIsRefused(t *testing.T) {
	farm(t, Config{Ranks: 1}, func(ctx context.Context, f *Farm) {
		_, err := define(func(*Task, int) (int, error) { return 0, nil }).Map(ctx, f, upTo(1))
		mentions(t, err, "package level")
	})
}
