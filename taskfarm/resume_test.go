package taskfarm_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/taskfarm-hpc/farm/taskfarm"
	"github.com/taskfarm-hpc/farm/taskfarm/rundir"
)

func summary(t *testing.T, dir string) rundir.Summary {
	t.Helper()
	folder, err := rundir.Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	defer folder.Close()
	s, err := folder.Summary()
	equal(t, err, nil)
	return s
}

func TestResumeFollowsAnEditedListOnOtherRanks(t *testing.T) {
	var mu sync.Mutex
	var ran []string
	fn := define(func(t *Task, word string) (string, error) {
		mu.Lock()
		defer mu.Unlock()
		if t.Group().Rank() == 0 {
			ran = append(ran, word)
		}
		if word == "bad" {
			return "", errors.New("no")
		}
		return strings.ToUpper(word), nil
	})
	dir := t.TempDir()
	launch := func(config Config, words, results, runs string) {
		t.Helper()
		ran, config.Dir, config.Resume = nil, dir, true
		farm(t, config, func(ctx context.Context, f *Farm) {
			got, _ := fn.Map(ctx, f, strings.Fields(words))
			equal(t, strings.Join(got, " "), results)
		})
		slices.Sort(ran)
		equal(t, strings.Join(ran, " "), runs)
	}
	launch(Config{Ranks: 2}, "a b bad", "A B ", "a b bad")
	launch(Config{Ranks: 3, GroupSize: 2}, "c b bad a a", "C B  A A", "a c")
	launch(Config{Ranks: 1, RetryFailed: true}, "a bad", "A ", "bad")
	s := summary(t, dir)
	equal(t, []any{s.Launches, s.Finished, s.Tally.Done, s.Tally.Failed, s.Tally.Resumed, s.Stop.Complete}, []any{3, 6, 1, 1, 1, true})
}

func TestChangedFingerprintIsRefusedAndNothingIsWritten(t *testing.T) {
	dir := t.TempDir()
	launch := func(value int, accept bool) error {
		return tryFarm(t, Config{Ranks: 1, Dir: dir, Resume: true, AcceptChanges: accept}, func(ctx context.Context, f *Farm) error {
			if _, err := taskfarm.Share(f, "grid", value); err != nil {
				return err
			}
			_, err := square.Map(ctx, f, upTo(3))
			return err
		})
	}
	equal(t, launch(1, false), nil)
	before := summary(t, dir)
	mentions(t, launch(2, false), "shared value grid has changed")
	equal(t, summary(t, dir), before)
	equal(t, launch(2, true), nil)
	equal(t, launch(2, false), nil)
}

func TestAnotherVersionOfAFunctionIsRefused(t *testing.T) {
	dir := t.TempDir()
	w, err := rundir.Create(dir, false)
	equal(t, err, nil)
	w.Append(&rundir.Dependency{Name: "function square", Digest: "another executable"})
	equal(t, w.Close(), nil)
	mentions(t, tryFarm(t, Config{Ranks: 1, Dir: dir, Resume: true}, func(ctx context.Context, f *Farm) error {
		_, err := square.Submit(ctx, f, 1).Wait()
		return err
	}), "function square has changed")
}

func TestAProgramThatFailsBeforeAnyTaskLeavesNoFolder(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "run")
	mentions(t, tryFarm(t, Config{Dir: dir}, func(context.Context, *Farm) error { return errors.New("typo") }), "typo")
	_, err := os.Stat(dir)
	equal(t, errors.Is(err, os.ErrNotExist), true)
}

func TestStoppedTaskCheckpointsAndStaysPending(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	fn := define(func(t *Task, _ int) (string, error) {
		var state string
		if found, err := t.Restore(&state); found || err != nil {
			all, err := t.Group().Gather(0, []byte(state))
			return fmt.Sprintf("%s, attempt %d", all, t.Attempt()), err
		}
		if err := t.Group().Barrier(); err == nil {
			stop()
		}
		return "", errors.Join(untilDone(t), t.Checkpoint("half way"))
	})
	config := Config{Ranks: 2, GroupSize: 2, Dir: t.TempDir(), Resume: true, Quiet: true}
	err := taskfarm.Run(ctx, config, func(ctx context.Context, f *Farm) error {
		_, _ = fn.Submit(ctx, f, 0).Wait()
		return nil // Run still must not call this a success
	})
	equal(t, errors.Is(err, context.Canceled), true)
	equal(t, summary(t, config.Dir).Stop.Complete, false)
	farm(t, config, func(ctx context.Context, f *Farm) {
		got, err := fn.Submit(ctx, f, 0).Wait()
		equal(t, []any{got, err}, []any{"[half way half way], attempt 1", nil})
	})
	left, _ := filepath.Glob(filepath.Join(config.Dir, "task-checkpoints", "*"))
	equal(t, len(left), 0)
}

func TestStopLeavesBehindWhatIgnoresIt(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	deaf := define(func(*Task, int) (int, error) { stop(); <-t.Context().Done(); return 0, nil })
	err := taskfarm.Run(ctx, Config{Ranks: 2, Grace: 50 * time.Millisecond, Quiet: true}, func(ctx context.Context, f *Farm) error {
		_, err := deaf.Map(ctx, f, upTo(9))
		<-t.Context().Done()
		return err
	})
	equal(t, errors.Is(err, context.Canceled), true)
}

func TestWallTimeStopsBeforeATaskThatCannotFinish(t *testing.T) {
	var started atomic.Int64
	nap := define(func(*Task, int) (int, error) { started.Add(1); time.Sleep(1200 * time.Millisecond); return 0, nil })
	err := tryFarm(t, Config{Ranks: 1, StopAt: time.Now().Add(2 * time.Second)}, func(ctx context.Context, f *Farm) error {
		_, err := nap.Map(ctx, f, upTo(5))
		return err
	})
	stopped, _ := errors.AsType[*taskfarm.Stopped](err)
	equal(t, []any{started.Load(), stopped.Signal}, []any{int64(1), syscall.SIGUSR1})
}

func TestOutputOfEveryMemberIsKeptWhole(t *testing.T) {
	big := strings.Repeat("\x00\xffline\n", 500_000)
	fn := define(func(t *Task, _ int) (int, error) {
		if t.Group().Rank() == 0 {
			return fmt.Fprint(t.Output(), big)
		}
		return fmt.Fprint(t.ErrorOutput(), "from the peer")
	})
	config := Config{Ranks: 2, GroupSize: 2, Dir: t.TempDir(), Resume: true}
	for _, resumed := range []bool{false, true} {
		farm(t, config, func(ctx context.Context, f *Farm) {
			for r, err := range fn.Stream(ctx, f, slices.Values(upTo(3))) {
				var out, errOut strings.Builder
				_, _ = r.Output.WriteTo(&out)
				_, _ = r.ErrorOutput.WriteTo(&errOut)
				equal(t, []any{err, r.Resumed, out.String() == big, errOut.String()}, []any{nil, resumed, true, "from the peer"})
			}
		})
	}
}

// timingOf runs a program, and returns its timing.json.
func timingOf(t *testing.T, ranks int, program func(context.Context, *Farm)) (timing map[string]float64) {
	dir := t.TempDir()
	farm(t, Config{Ranks: ranks, Dir: dir}, program)
	equal(t, rundir.ReadTiming(dir, &timing), nil)
	return timing
}

func near(t *testing.T, name string, got, want, tolerance float64) {
	t.Helper()
	if got < want-tolerance || got > want+tolerance {
		t.Errorf("%s is %.4f, want %.4f", name, got, want)
	}
}

func TestDeadTimeMatchesArithmetic(t *testing.T) {
	sleep := define(func(_ *Task, d time.Duration) (float64, error) {
		start := time.Now()
		time.Sleep(d)
		return time.Since(start).Seconds(), nil
	})
	// Three ranks work for 1, 1/2 and 0 of the time.
	var slept float64
	timing := timingOf(t, 3, func(ctx context.Context, f *Farm) {
		got, _ := sleep.Map(ctx, f, []time.Duration{time.Second, time.Second / 2})
		slept = got[0] + got[1]
	})
	near(t, "dead time", timing["dead_time_fraction"], 1-slept/(3*timing["elapsed"]), 0.005)
	near(t, "out of work", timing["out_of_work_fraction"], 0.5, 0.1)
	near(t, "the parts", timing["out_of_work_fraction"]+timing["wait_for_task_fraction"]+timing["other_fraction"], timing["dead_time_fraction"], 1e-9)
	equal(t, []float64{timing["tasks"], timing["ranks"]}, []float64{2, 3})
}

// A task ends only when every group has one, so anything short of the ideal schedule hangs.
func TestOtherGroupsStealFromOneQueue(t *testing.T) {
	const groups, rounds = 4, 4
	var started atomic.Int64
	fn := define(func(t *Task, _ int) (int, error) {
		full := (started.Add(1) + groups - 1) / groups * groups
		time.Sleep(100 * time.Millisecond) // longer than a lease, so each steal is of one task
		for started.Load() < full && t.Context().Err() == nil {
			time.Sleep(time.Millisecond)
		}
		return t.GroupIndex(), t.Context().Err()
	})
	timing := timingOf(t, groups, func(ctx context.Context, f *Farm) {
		got, err := fn.Map(ctx, f, upTo(groups*rounds), taskfarm.Prefer(0))
		slices.Sort(got)
		equal(t, []any{got, err}, []any{slices.Sorted(slices.Values(slices.Repeat(upTo(groups), rounds))), nil})
	})
	if timing["steals"] < (groups-1)*rounds {
		t.Errorf("%v steals", timing["steals"])
	}
}

// A launch that is killed writes no timing, and must not pass off the last one's as its own.
func TestALaunchDropsTheLastOnesTiming(t *testing.T) {
	config := Config{Ranks: 1, Dir: t.TempDir(), Resume: true}
	for x := range 2 {
		var timing struct{ Tasks int }
		farm(t, config, func(ctx context.Context, f *Farm) {
			_, _ = square.Submit(ctx, f, x).Wait()
			equal(t, errors.Is(rundir.ReadTiming(config.Dir, &timing), os.ErrNotExist), true)
		})
		equal(t, rundir.ReadTiming(config.Dir, &timing), nil)
		equal(t, timing.Tasks, 1)
	}
}
