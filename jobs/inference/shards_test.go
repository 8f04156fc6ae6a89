package inference_test

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"
)

func TestFewEventsAmongManySortedRows(t *testing.T) {
	const rows, events = 40_000, 5
	job := newJob(t, `[parameters]
p = "beta(1, 1)"
[likelihood]
y = "bernoulli(p)"`, generate("y", rows, func(i int, _ *rand.Rand) []any { return []any{oneIf(i < events)} }))
	job.Shards = 8
	exact := distuv.Beta{Alpha: 1 + events, Beta: 1 + rows - events}
	run(t, job).mustPass(t).mustMatch(t, "p", exact.Mean(), exact.StdDev())
}

func TestThreeRowsAShard(t *testing.T) {
	const n = 24
	var sum, squares float64
	job := newJob(t, `[parameters]
v = "inv_gamma(3, 2)"
mu = "normal(0, sqrt(v))"
[likelihood]
y = "normal(mu, sqrt(v))"`, generate("y", n, func(_ int, rng *rand.Rand) []any {
		y := 1 + 2*rng.NormFloat64()
		sum, squares = sum+y, squares+y*y
		return []any{y}
	}))
	job.Shards = 8
	v := distuv.InverseGamma{Alpha: 3 + n/2, Beta: 2 + (squares-sum*sum/(n+1))/2}
	r := run(t, job).mustPass(t)
	r.mustMatch(t, "v", v.Mean(), v.StdDev())
	r.mustMatch(t, "mu", sum/(n+1), math.Sqrt(v.Mean()/(n+1)))
}

func TestLargeLogisticNeedsNoFallback(t *testing.T) {
	model, data := logistic(100_000)
	job := newJob(t, model, data)
	job.Chains = 2
	whole := run(t, job).mustPass(t)
	job.Shards = 4
	r := run(t, job).mustPass(t)
	if r.Method != "sharded" || !strings.Contains(read(t, r.dir, "timing.json"), `"method": "sharded"`) {
		t.Fatalf("the method is %s: %s", r.Method, r.verdict())
	}
	for _, name := range []string{"a", "beta[x1]", "beta[x2]", "beta[x3]"} {
		mean, sd := whole.moments(t, name)
		r.mustMatch(t, name, mean, sd)
	}
}

// Only one shard holds the rare level; in the others its prior is improper.
func TestUnidentifiedShardFallsBackToExact(t *testing.T) {
	job := newJob(t, `[parameters]
m = { prior = "cauchy(0, 100)", by = "g" }
[likelihood]
y = "normal(m[g], 1)"`, generate("g,y", 200, func(i int, rng *rand.Rand) []any {
		if i == 0 {
			return []any{"rare", 3}
		}
		return []any{"common", rng.NormFloat64()}
	}))
	job.Shards = 4
	r := run(t, job).mustPass(t)
	if r.Method != "exact" || !strings.Contains(r.verdict(), "because shard") {
		t.Errorf("the method is %s: %s", r.Method, r.verdict())
	}
	r.mustMatch(t, "m[rare]", 3, 1)
}

func TestSecondModeFailsTheDiagnostics(t *testing.T) {
	job := newJob(t, `[parameters]
root = "normal(0, 3)"
[likelihood]
y = "normal(root^2, 0.5)"`, generate("y", 400, func(_ int, rng *rand.Rand) []any { return []any{4 + rng.NormFloat64()/2} }))
	for _, job.Shards = range []int{1, 4} {
		for _, job.Chains = range []int{1, 4} {
			r := run(t, job)
			r.mustFail(t, "mode", "root")
			if r.Method != "exact" {
				t.Errorf("the method is %s", r.Method)
			}
		}
	}
}

var calibrations = flag.Int("calibrations", 100, "simulations in each calibration test")

// Simulation-based calibration: a value drawn from the prior has a uniform rank
// among the draws of the posterior for data simulated from it.
func TestCalibration(t *testing.T) {
	const rows, draws, thin, bins = 60, 990, 10, 10
	var truths [][]float64
	data := generate("set,x,y", *calibrations*rows, func(i int, rng *rand.Rand) []any {
		if i%rows == 0 {
			truths = append(truths, []float64{rng.NormFloat64(), rng.NormFloat64() / 2, math.Exp(rng.NormFloat64() / 2)})
		}
		truth, x := truths[i/rows], rng.NormFloat64()
		return []any{i / rows, x, truth[0] + math.Exp(truth[1]*x) + truth[2]*rng.NormFloat64()}
	})
	job := newJob(t, `[parameters]
a = "normal(0, 1)"
b = "normal(0, 0.5)"
sigma = "lognormal(0, 0.5)"
[likelihood]
y = "normal(a + exp(b*x), sigma)"`, data)
	job.Each, job.KeepDraws, job.Chains, job.Draws = "set", true, 1, draws
	for _, job.Shards = range []int{1, 3} {
		t.Run(fmt.Sprint(job.Shards, " shards"), func(t *testing.T) {
			r := run(t, job)
			var counts [3][bins]float64
			fallbacks := 0
			for i, set := range r.Sets {
				if set.Error != "" {
					t.Fatal(set.Name, set.Error)
				}
				fallbacks += oneIf(strings.Contains(strings.Join(set.Verdict, ""), "exact NUTS"))
				chain := r.table(t, set.Folder+"/draws/chain-1.csv")[1:]
				for j, truth := range truths[i] {
					rank := 0
					for k := 0; k < draws; k += thin {
						rank += oneIf(number(t, chain[k][7+j]) < truth)
					}
					counts[j][rank*bins/(draws/thin+1)]++
				}
			}
			if fallbacks > *calibrations/4 {
				t.Errorf("%d fits fell back, so this says little about shards", fallbacks)
			}
			for j, histogram := range counts {
				expected, chi := float64(*calibrations)/bins, 0.0
				for _, count := range histogram {
					chi += (count - expected) * (count - expected) / expected
				}
				p := distuv.ChiSquared{K: bins - 1}.Survival(chi)
				t.Logf("parameter %d: ranks %v, p = %.3f, %d fallbacks", j+1, histogram, p, fallbacks)
				if p < 0.001 {
					t.Errorf("parameter %d is not calibrated", j+1)
				}
			}
		})
	}
}
