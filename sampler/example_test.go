package sampler_test

import (
	"context"
	"fmt"
	"log"
	"math"

	"github.com/taskfarm-hpc/farm/sampler"
)

// decays is the posterior of the logarithm of a decay rate, given observed
// lifetimes and a flat prior on that logarithm.
type decays []float64

func (decays) Dim() int { return 1 }

func (lifetimes decays) LogDensity(x, grad []float64) (float64, error) {
	rate, value, slope := math.Exp(x[0]), 0.0, 0.0
	for _, t := range lifetimes {
		value += x[0] - rate*t
		slope += 1 - rate*t
	}
	if grad != nil {
		grad[0] = slope
	}
	return value, nil
}

func ExampleSample() {
	lifetimes := decays{0.21, 0.05, 0.62, 0.33, 0.09, 0.47, 0.18, 0.91, 0.12, 0.52}
	fit, err := sampler.Sample(context.Background(), lifetimes, sampler.Options{Names: []string{"log_rate"}})
	if err != nil {
		log.Fatal(err)
	}
	s := fit.Summaries[0]
	fmt.Printf("%s = %.1f ± %.1f\n", s.Name, s.Mean, s.SD)
	fmt.Println(fit.Verdict)
	// Output:
	// log_rate = 1.0 ± 0.3
	// The diagnostics passed.
}
