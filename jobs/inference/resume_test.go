package inference_test

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/taskfarm-hpc/farm/jobs/inference"
	"github.com/taskfarm-hpc/farm/sampler"
	"github.com/taskfarm-hpc/farm/taskfarm"
)

func TestDrawsDoNotDependOnRanksOrGroups(t *testing.T) {
	// One chunk, fewer chunks than members, and more.
	for _, c := range []struct{ rows, shards int }{{100, 1}, {100, 2}, {3000, 1}, {9000, 1}, {9000, 2}} {
		model, data := logistic(c.rows)
		job := newJob(t, model, data)
		job.Chains, job.Draws, job.Shards = 2, 200, c.shards
		want := runOn(t, 1, job)
		for _, job.GroupSize = range []int{1, 2, 3} {
			runOn(t, 3, job).mustEqual(t, want)
		}
	}
}

func TestStoppedJobResumesToTheSameDraws(t *testing.T) {
	model, data := logistic(60_000)
	job := newJob(t, model, data)
	job.Chains, job.Draws = 1, 2000
	config := taskfarm.Config{Ranks: 1, Resume: true, Quiet: true}
	stopMidChain := func(ctx context.Context, f *taskfarm.Farm) error {
		ctx, stop := context.WithCancel(ctx)
		defer stop()
		go func() {
			for ctx.Err() == nil && !slices.ContainsFunc(f.Running(), func(r taskfarm.Running) bool { return r.Progress > 0 }) {
				time.Sleep(time.Millisecond)
			}
			stop()
		}()
		_, err := job.Run(ctx, f)
		return err
	}
	var err error
	for err == nil && job.Draws < 200_000 { // a short chain may finish before the stop reaches it
		job.Draws, config.Dir = 2*job.Draws, t.TempDir()
		err = taskfarm.Run(t.Context(), config, stopMidChain)
	}
	if !errors.Is(err, context.Canceled) {
		t.Fatalf("the first launch ended with %v", err)
	}
	seed := job.Seed
	config.Ranks, job.GroupSize, job.AnySeed, job.Seed = 2, 2, true, seed+1
	resumed, err := launch(t.Context(), job, config)
	if err != nil {
		t.Fatal(err)
	}
	job.AnySeed, job.Seed, job.GroupSize = false, seed, 1
	resumed.mustEqual(t, run(t, job))
}

// onGradient is called by watched's density.
var onGradient func(*taskfarm.Task)

type watchedNormal struct{ task *taskfarm.Task }

func (watchedNormal) Dim() int { return 2 }

func (n watchedNormal) LogDensity(x, grad []float64) (float64, error) {
	onGradient(n.task)
	if grad != nil {
		grad[0], grad[1] = -x[0]*x[0]*x[0], -x[1]
	}
	return -x[0]*x[0]*x[0]*x[0]/4 - x[1]*x[1]/2, nil
}

var watched = inference.Define("watched", func(t *taskfarm.Task, _ int) (sampler.Density, error) { return watchedNormal{t}, nil })

func TestResumedChainGoesOnFromItsCheckpoint(t *testing.T) {
	// sample stops its run after so many gradients, the last of which are slow enough to leave a checkpoint.
	sample := func(dir string, stopAt int64) (post *inference.Posterior, gradients int64, err error) {
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		var count atomic.Int64
		onGradient = func(task *taskfarm.Task) {
			switch count.Add(1) {
			case stopAt - 100:
				time.Sleep(250 * time.Millisecond)
			case stopAt:
				stop()
				<-task.Context().Done()
			}
		}
		err = taskfarm.Run(ctx, taskfarm.Config{Ranks: 1, Dir: dir, Resume: true, Quiet: true}, func(ctx context.Context, f *taskfarm.Farm) (err error) {
			post, err = watched.Sample(ctx, f, 0, []string{"x", "y"}, inference.Settings{Chains: 1, Draws: 3000, Warmup: 1000})
			return err
		})
		return post, count.Load(), err
	}
	unbroken, total, err := sample(t.TempDir(), 0)
	if err != nil {
		t.Fatal(err)
	}
	for _, stopAt := range []int64{total / 8, total / 2} { // in warm-up, and after it
		dir := t.TempDir()
		if _, _, err := sample(dir, stopAt); !errors.Is(err, context.Canceled) {
			t.Fatalf("the first launch ended with %v", err)
		}
		resumed, rest, err := sample(dir, 0)
		if err != nil {
			t.Fatal(err)
		}
		if !reflect.DeepEqual(resumed.Draws, unbroken.Draws) || rest > total-stopAt+100 {
			t.Errorf("stopped at gradient %d of %d: the draws differ, or the remaining %d were too many", stopAt, total, rest)
		}
	}
}

func TestResumeRefusesAnyChange(t *testing.T) {
	const model = "[constants]\ns = 1\n[parameters]\na = \"normal(0, 1)\"\n[likelihood]\ny = \"normal(a, s)\""
	job := newJob(t, model, "y\n1\n2\n")
	first := run(t, job)
	before := read(t, first.dir, "summary.csv")
	for name, change := range map[string]func(*inference.Job){
		"--seed":          func(j *inference.Job) { j.Seed++ },
		"--draws":         func(j *inference.Job) { j.Draws = 10 },
		"--chains":        func(j *inference.Job) { j.Chains = 2 },
		"--shards":        func(j *inference.Job) { j.Shards = 2 },
		"--target-accept": func(j *inference.Job) { j.TargetAccept = 0.99 },
		"--set":           func(j *inference.Job) { j.Set = map[string]float64{"s": 2} },
		"the model": func(j *inference.Job) {
			j.Model = newJob(t, strings.Replace(model, "(0,", "(1,", 1), "y\n1\n2\n").Model
		},
		"the data": func(j *inference.Job) { j.Model = newJob(t, model, "y\n1\n3\n").Model },
	} {
		changed := job
		change(&changed)
		_, err := launch(t.Context(), changed, taskfarm.Config{Ranks: 1, Dir: first.dir, Resume: true})
		if err == nil || !strings.Contains(err.Error(), name+" has changed") || read(t, first.dir, "summary.csv") != before {
			t.Errorf("%s: the error is %v", name, err)
		}
	}
}
