package scaling

import (
	"context"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"time"

	"github.com/taskfarm-hpc/farm/examples"
	"github.com/taskfarm-hpc/farm/jobs/inference"
	"github.com/taskfarm-hpc/farm/taskfarm"
)

const samplerRows = 20_000

// The members of a group divide the steps, and end together.
var compute = taskfarm.Define("bench.compute", func(t *taskfarm.Task, steps int) (float64, error) {
	return churn(steps / t.Group().Size()), t.Group().Barrier()
}, taskfarm.Version("1"))

func churn(steps int) float64 {
	x := 0.3
	for range steps {
		x = 3.9 * x * (1 - x)
	}
	return x
}

// A workbench makes the cases' tasks.
type workbench struct {
	meanSteps float64
	dir       string
}

func (s Study) calibrate() workbench {
	const steps = 1 << 20
	best := time.Duration(math.MaxInt64)
	for range 5 {
		start := time.Now()
		if churn(steps) >= 0 { // always, but the compiler must run it to know
			best = min(best, time.Since(start))
		}
	}
	return workbench{steps * s.TaskTime.Seconds() / best.Seconds(), s.scratch()}
}

// perform runs a case and returns its work, in mean tasks.
func (w workbench) perform(ctx context.Context, f *taskfarm.Farm, c Case) (work float64, err error) {
	if c.Workload == "sampler" {
		return float64(c.Tasks), w.sample(ctx, f, c)
	}
	rng, groups := rand.New(rand.NewPCG(1, 2)), f.Groups(0)
	futures := make([]*taskfarm.Future[float64], c.Tasks)
	for i := range futures {
		length, group := 1.0, i
		switch c.Workload {
		case "heavy-tailed": // log-normal with mean 1
			length = math.Exp(1.2*rng.NormFloat64() - 1.2*1.2/2)
		case "skewed": // the first of two queues gets four tasks in five
			group = int(float64(groups) * math.Pow(rng.Float64(), 3))
		}
		work += length
		futures[i] = compute.Submit(ctx, f, int(length*w.meanSteps), taskfarm.Prefer(group))
	}
	for _, future := range futures {
		if _, err := future.Wait(); err != nil {
			return 0, err
		}
	}
	return work, nil
}

func (w workbench) sample(ctx context.Context, f *taskfarm.Farm, c Case) error {
	example, err := examples.Find("stretched")
	if err != nil {
		return err
	}
	model := filepath.Join(w.dir, "model.toml")
	if _, err := os.Stat(model); err != nil {
		if err := example.Write(w.dir, samplerRows); err != nil {
			return err
		}
	}
	job := inference.Job{Model: model, GroupSize: c.GroupSize}
	job.Chains, job.Seed = c.Tasks, 1
	_, err = job.Run(ctx, f)
	return err
}
