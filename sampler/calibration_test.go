package sampler

import (
	"flag"
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"
)

var calibrations = flag.Int("calibrations", 200, "data sets for each model in TestCalibration")

// A simulation draws parameters from the prior, and returns them with the
// posterior given data drawn from them.
type simulation func(rng *rand.Rand) (truth []float64, p posterior)

func simulatedLogistic(rng *rand.Rand) ([]float64, posterior) {
	truth := make([]float64, 3)
	normalPrior(1.5)(rng, truth)
	rows, outcomes := simulateLogistic(rng, 25, truth)
	return truth, logistic(rows, outcomes, 1.5)
}

// simulatedLevels is a centred multilevel model, with data from weak to strong.
func simulatedLevels(rng *rand.Rand) ([]float64, posterior) {
	const levels, noise = 6, 0.7
	prior := func(rng *rand.Rand, x []float64) {
		x[0], x[1] = rng.NormFloat64(), 0.7*rng.NormFloat64()
		for j := range levels {
			x[2+j] = math.Exp(x[1]) * rng.NormFloat64()
		}
	}
	truth, y := make([]float64, 2+levels), make([]float64, levels)
	prior(rng, truth)
	for j := range y {
		y[j] = truth[0] + truth[2+j] + noise*rng.NormFloat64()
	}
	return truth, posterior{dim: len(truth), prior: prior, families: []Family{{1, 2, levels}}, f: func(x, g []float64) float64 {
		value, scale := normalTerm(x, g, 0, 0, 1)+normalTerm(x, g, 1, 0, 0.7), math.Exp(x[1])
		for j, observed := range y {
			u := x[2+j]
			r := (observed - x[0] - u) / noise
			value += normalTerm(x, g, 2+j, 0, scale) - x[1] - r*r/2
			g[0], g[1], g[2+j] = g[0]+r/noise, g[1]+u*u/(scale*scale)-1, g[2+j]+r/noise
		}
		return value
	}}
}

// Simulation-based calibration: among correct draws, the true value's rank is uniform.
func TestCalibration(t *testing.T) {
	for name, simulate := range map[string]simulation{"logistic": simulatedLogistic, "multilevel": simulatedLevels} {
		if p := calibrate(simulate, *calibrations, 0); p < 0.001 {
			t.Errorf("%s: ranks are not uniform: p = %.2g", name, p)
		} else {
			t.Logf("%s: p = %.2g over %d data sets", name, p, *calibrations)
		}
	}
	if p := calibrate(simulatedLogistic, 200, 1); p > 0.001 {
		t.Errorf("a density raised to the power 2 went unnoticed: p = %.2g", p)
	}
}

// calibrate returns the least p-value, times their number, of χ² tests on the ranks
// of each coordinate and of the log density. Sharpening makes the sampler's density wrong.
func calibrate(simulate simulation, sets int, sharpening float64) float64 {
	const bins, thinning = 8, 10
	counts := map[int]*[bins]float64{}
	for set := range uint64(sets) {
		truth, p := simulate(rand.New(rand.NewPCG(set, 99)))
		sampled := p
		sampled.f = func(x, g []float64) float64 {
			value := p.f(x, g)
			for i := range g {
				g[i] *= 1 + sharpening
			}
			return value * (1 + sharpening)
		}
		c := newChain(sampled, Settings{Seed: set})
		for must(c.Step()).Warmup {
		}
		quantities := func(x []float64) []float64 { return append(x[:len(x):len(x)], must(p.LogDensity(x, nil))) }
		truth = quantities(truth)
		ranks := make([]int, len(truth))
		for range bins - 1 {
			for range thinning - 1 {
				must(c.Step())
			}
			for j, v := range quantities(must(c.Step()).X) {
				if v < truth[j] {
					ranks[j]++
				}
			}
		}
		for j, rank := range ranks {
			if counts[j] == nil {
				counts[j] = new([bins]float64)
			}
			counts[j][rank]++
		}
	}
	least, expected := 1.0, float64(sets)/bins
	for _, histogram := range counts {
		statistic := 0.0
		for _, n := range histogram {
			statistic += (n - expected) * (n - expected) / expected
		}
		least = min(least, distuv.ChiSquared{K: bins - 1}.Survival(statistic))
	}
	return min(1, least*float64(len(counts)))
}
