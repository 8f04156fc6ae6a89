package main

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"math/rand/v2"
	"os"
	"slices"
	"time"

	"github.com/taskfarm-hpc/farm/bench/internal/measure"
	"github.com/taskfarm-hpc/farm/taskfarm"
	"github.com/taskfarm-hpc/farm/taskfarm/rundir"
)

// A workload is run in a process of its own, which prints its figures as JSON.
type workload struct {
	Name   string
	Tasks  int
	Length time.Duration
	Spin   bool
	Folder bool
}

type figures map[string]float64

type pause struct {
	Length time.Duration
	Spin   bool
}

type record struct {
	Name string
	X, Y float64
}

var (
	nothing = taskfarm.Define("nothing", func(t *taskfarm.Task, _ int) (int, error) { return t.GroupIndex(), nil })
	echo    = taskfarm.Define("echo", func(_ *taskfarm.Task, r record) (record, error) { return r, nil })
	wait    = taskfarm.Define("wait", func(_ *taskfarm.Task, p pause) (int, error) {
		if !p.Spin {
			time.Sleep(p.Length)
			return 0, nil
		}
		for start := time.Now(); time.Since(start) < p.Length; {
		}
		return 0, nil
	})
	payload = taskfarm.DefineLocal("payload", func(context.Context, int) ([]float64, error) {
		return slices.Repeat([]float64{1}, resultBytes/8), nil
	})
	// Only rank 1 answers, so that every result crosses to another rank.
	sources = taskfarm.DefineClass("source", func(t *taskfarm.Task, _ int) ([]float64, error) { return payload.Get(t) })
	produce = taskfarm.DefineMethod("produce", func(_ *taskfarm.Task, data []float64, _ int) ([]float64, error) { return data, nil })
)

const (
	resultBytes = 100_000_000
	slowTasks   = 20
)

func (w workload) perform() error {
	config := taskfarm.Config{Ranks: 2, Quiet: true}
	if w.Folder {
		dir, err := os.MkdirTemp("", "taskfarm-bench")
		if err != nil {
			return err
		}
		defer os.RemoveAll(dir)
		config.Dir = dir
	}
	var out figures
	err := taskfarm.Run(context.Background(), config, func(ctx context.Context, f *taskfarm.Farm) (err error) {
		out = figures{}
		start := time.Now()
		err = w.run(ctx, f, out, &start)
		out["seconds"] = time.Since(start).Seconds()
		out["rate"] = float64(w.Tasks) / out["seconds"]
		return err
	})
	if err != nil || out == nil {
		return err
	}
	if w.Folder {
		var timing figures
		if err := rundir.ReadTiming(config.Dir, &timing); err != nil {
			return err
		}
		out["dead"] = timing["dead_time_fraction"]
	}
	if out["megabytes"], err = measure.OwnPeak(); err != nil {
		return err
	}
	return json.NewEncoder(os.Stdout).Encode(out)
}

func upTo(n int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for i := 0; i < n && yield(i); i++ {
		}
	}
}

// run sets start when it has made its inputs.
func (w workload) run(ctx context.Context, f *taskfarm.Farm, out figures, start *time.Time) error {
	if i := slices.IndexFunc(calls, func(c call) bool { return c.name == w.Name }); i >= 0 {
		return calls[i].run(ctx, f, w.Tasks)
	}
	switch w.Name {
	case "map":
		inputs := slices.AppendSeq(make([]int, 0, w.Tasks), upTo(w.Tasks))
		*start = time.Now()
		groups, err := nothing.Map(ctx, f, inputs)
		second := 0
		for _, group := range groups {
			second += group
		}
		out["share"] = float64(min(second, w.Tasks-second)) / float64(w.Tasks)
		return err
	case "stream":
		return stream(ctx, f, w.Tasks)
	case "idle":
		share, err := idle(ctx, f, w.Length)
		out["core"] = share
		return err
	case "rounds":
		for i := range w.Tasks {
			if _, err := nothing.Map(ctx, f, []int{i, -i}); err != nil {
				return err
			}
		}
		return nil
	case "even":
		_, err := wait.Map(ctx, f, slices.Repeat([]pause{{w.Length, w.Spin}}, w.Tasks))
		return err
	case "hidden", "clustered":
		inputs := make([]pause, w.Tasks+slowTasks)
		for i := range slowTasks {
			inputs[w.Tasks/2+2*i] = pause{w.Length, true} // all dealt to one group
		}
		if w.Name == "hidden" {
			rand.New(rand.NewPCG(1, 2)).Shuffle(len(inputs), func(i, j int) { inputs[i], inputs[j] = inputs[j], inputs[i] })
		}
		*start = time.Now()
		_, err := wait.Map(ctx, f, inputs)
		return err
	case "large":
		source := sources.New(ctx, f, 0, taskfarm.Prefer(1))
		err := source.Wait()
		*start = time.Now()
		for i := 0; i < w.Tasks && err == nil; i++ {
			_, err = produce.Call(ctx, source, i).Wait()
		}
		return err
	}
	return fmt.Errorf("no workload is named %q", w.Name)
}
