package taskfarm_test

import (
	"context"
	"encoding/json"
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

var sleep = taskfarm.Define("sleep", func(_ *Task, d time.Duration) (time.Duration, error) {
	start := time.Now()
	time.Sleep(d)
	return time.Since(start), nil
})

// account runs sleeping tasks, and returns timing.json and the time really slept.
func account(t *testing.T, ranks int, lengths []time.Duration, options ...taskfarm.Option) (timing map[string]float64, slept float64) {
	dir := t.TempDir()
	farm(t, Config{Ranks: ranks, Dir: dir}, func(ctx context.Context, f *Farm) {
		got, _ := sleep.Map(ctx, f, lengths, options...)
		for _, d := range got {
			slept += d.Seconds()
		}
	})
	data, err := os.ReadFile(filepath.Join(dir, rundir.TimingFile))
	equal(t, errors.Join(err, json.Unmarshal(data, &timing)), nil)
	return timing, slept
}

func near(t *testing.T, name string, got, want, tolerance float64) {
	t.Helper()
	if got < want-tolerance || got > want+tolerance {
		t.Errorf("%s is %.4f, want %.4f", name, got, want)
	}
}

func TestDeadTimeMatchesArithmetic(t *testing.T) {
	// Three ranks work for 1, 1/2 and 0 of the time.
	timing, slept := account(t, 3, []time.Duration{time.Second, time.Second / 2})
	near(t, "dead time", timing["dead_time_fraction"], 1-slept/(3*timing["elapsed"]), 0.005)
	near(t, "out of work", timing["out_of_work_fraction"], 0.5, 0.1)
	near(t, "the parts", timing["out_of_work_fraction"]+timing["wait_for_task_fraction"]+timing["other_fraction"], timing["dead_time_fraction"], 1e-9)
	equal(t, []float64{timing["tasks"], timing["ranks"]}, []float64{2, 3})
}

func TestOtherGroupsStealFromOneQueue(t *testing.T) {
	const length = 250 * time.Millisecond
	timing, slept := account(t, 4, slices.Repeat([]time.Duration{length}, 16), taskfarm.Prefer(0))
	near(t, "the time beyond the ideal", timing["elapsed"]-slept/4, 0, length.Seconds())
	if timing["steals"] < 12 {
		t.Errorf("%v steals", timing["steals"])
	}
}
