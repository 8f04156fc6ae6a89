package inference_test

import (
	"context"
	"fmt"
	"log"

	"github.com/taskfarm-hpc/farm/comm"
	"github.com/taskfarm-hpc/farm/jobs/inference"
	"github.com/taskfarm-hpc/farm/sampler"
	"github.com/taskfarm-hpc/farm/taskfarm"
)

// mean is the posterior for the mean of measurements with unit noise, as one
// member of a group sees it.
type mean struct {
	mine  []float64
	group *comm.Comm
}

func (mean) Dim() int { return 1 }

func (m mean) LogDensity(x, grad []float64) (float64, error) {
	var value, slope float64
	for _, y := range m.mine {
		value -= (y - x[0]) * (y - x[0]) / 2
		slope += y - x[0]
	}
	sums, err := m.group.AllreduceFunc([]float64{value, slope}, func(left, right []float64) []float64 {
		return []float64{left[0] + right[0], left[1] + right[1]}
	})
	if err != nil {
		return 0, err
	}
	copy(grad, sums[1:]) // grad is nil when only the value is wanted
	return sums[0], nil
}

var meanTarget = inference.Define("mean", func(t *taskfarm.Task, ys []float64) (sampler.Density, error) {
	g := t.Group()
	return mean{ys[len(ys)*g.Rank()/g.Size() : len(ys)*(g.Rank()+1)/g.Size()], g}, nil
})

// Each chain runs on a group of two ranks, each of which sums half the measurements.
func ExampleDefine() {
	config := taskfarm.Config{Ranks: 2, GroupSize: 2, Quiet: true}
	err := taskfarm.Run(context.Background(), config, func(ctx context.Context, f *taskfarm.Farm) error {
		post, err := meanTarget.Sample(ctx, f, []float64{2.5, 3.5, 2, 4}, []string{"mu"}, inference.Settings{Seed: 1})
		if err != nil {
			return err
		}
		mu := post.Summaries[0]
		fmt.Printf("%s = %.1f ± %.1f, diagnostics passed: %t\n", mu.Name, mu.Mean, mu.SD, post.Verdict.OK())
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output: mu = 3.0 ± 0.5, diagnostics passed: true
}
