package shard

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
)

// Target is the full-data posterior, evaluated a batch of points at a time.
type Target interface {
	LogDensities(points []float64) ([]float64, error)
	Gradients(points []float64) ([]float64, error)
}

// Chain is one independence Metropolis chain.
type Chain struct {
	Draws      []float64
	LogDensity []float64
	Acceptance []float64 // mean probability over the steps that led to each draw
}

// Correction says how to correct a combination of shards.
type Correction struct {
	Target        Target
	Chains, Draws int
	Seed          uint64
	// Passes reports whether chains pass the caller's diagnostics.
	Passes func([]Chain) bool
}

// Outcome holds corrected chains, or the reason why there are none.
type Outcome struct {
	Chains   []Chain
	Refusal  string
	Proposal Gaussian // the last one tried
	ParetoK  float64
	Refits   int
}

const (
	// From here up the weights' variance is infinite. Importance sampling can
	// go on to 0.7, but Metropolis chains then understate a long tail unnoticed.
	paretoLimit = 0.5
	pilotSize   = 1000
	// A proposal is refitted below goodEfficiency, since that costs less than
	// thinning would, and given up below leastEfficiency.
	goodEfficiency  = 0.5
	leastEfficiency = 0.1
)

// Run draws from the target with a proposal made from g. If that is poor, it
// refits the mean, then takes Newton steps, then refits once more. An error is
// the target's own.
func (c Correction) Run(g Gaussian) (Outcome, error) {
	rng := rand.New(rand.NewPCG(c.Seed, 0x5ead))
	byWeights := Gaussian.refit
	byNewton := func(g Gaussian, _ weighted) (Gaussian, error) { return g.newton(c.Target) }
	remedies := []func(Gaussian, weighted) (Gaussian, error){byWeights, byNewton, byWeights}
	for refits := 0; ; refits++ {
		last := refits == len(remedies)
		needed := goodEfficiency
		if last {
			needed = leastEfficiency
		}
		outcome, sample, err := c.attempt(g, needed, rng)
		outcome.Refits = refits
		if err != nil || outcome.Refusal == "" || last {
			return outcome, err
		}
		switch next, err := remedies[refits](g, sample); {
		case err == nil:
			g = next
		case !errors.Is(err, errUnfit):
			return outcome, err
		}
	}
}

// attempt weighs a small pilot sample, which sets the thinning, before it pays
// for the chains. It also returns the largest sample it weighed.
func (c Correction) attempt(g Gaussian, needed float64, rng *rand.Rand) (Outcome, weighted, error) {
	outcome := Outcome{Proposal: g}
	pilot, err := c.weigh(g, pilotSize, rng)
	if err != nil {
		return outcome, pilot, err
	}
	share := efficiency(pilot.logWeights)
	if outcome.ParetoK = paretoK(pilot.logWeights); share < needed {
		outcome.Refusal = fmt.Sprintf("the combined shards fit the full posterior poorly (%.1f%% of proposals count)", 100*share)
		return outcome, pilot, nil
	}
	// About this many independence Metropolis steps make one effective draw.
	thin := max(2, int(math.Ceil(2/share-1)))
	sample, err := c.weigh(g, c.Chains*c.Draws*thin, rng)
	if err != nil {
		return outcome, pilot, err
	}
	all := pilot.join(sample)
	if outcome.ParetoK = paretoK(all.logWeights); !(outcome.ParetoK < paretoLimit) {
		outcome.Refusal = fmt.Sprintf("the combined shards miss part of the full posterior (Pareto k is %.2f)", outcome.ParetoK)
		return outcome, all, nil
	}
	chains := make([]Chain, c.Chains)
	for i := range chains {
		first := pilotSize + i*c.Draws*thin
		chains[i] = all.metropolis(pilot.resample(rng), first, c.Draws, thin, rng)
	}
	if c.Passes(chains) {
		outcome.Chains = chains
	} else {
		outcome.Refusal = "the corrected draws failed their diagnostics"
	}
	return outcome, all, nil
}

// weighted is a sample of proposals, with the target's log density at each and
// the log of its ratio to the proposal's.
type weighted struct{ points, logDensity, logWeights []float64 }

func (c Correction) weigh(g Gaussian, n int, rng *rand.Rand) (weighted, error) {
	points, proposed := g.propose(n, rng)
	values, err := logDensities(c.Target, points)
	if err != nil {
		return weighted{}, err
	}
	return weighted{points, values, floats.SubTo(proposed, values, proposed)}, nil
}

// logDensities gives no mass to points where the target is not finite, as NUTS does.
func logDensities(target Target, points []float64) ([]float64, error) {
	values, err := target.LogDensities(points)
	for i, v := range values {
		if !finite(v) {
			values[i] = math.Inf(-1)
		}
	}
	return values, err
}

func (s weighted) join(t weighted) weighted {
	return weighted{append(s.points, t.points...), append(s.logDensity, t.logDensity...), append(s.logWeights, t.logWeights...)}
}

// resample picks a point in proportion to its weight: a start that needs no warm-up.
func (s weighted) resample(rng *rand.Rand) int {
	noisy := make([]float64, len(s.logWeights))
	for i, w := range s.logWeights {
		noisy[i] = w - math.Log(rng.ExpFloat64())
	}
	return floats.MaxIdx(noisy)
}

// metropolis starts at point current and is offered the points from next on.
func (s weighted) metropolis(current, next, draws, thin int, rng *rand.Rand) Chain {
	dim := len(s.points) / len(s.logWeights)
	var chain Chain
	for range draws {
		accepted := 0.0
		for range thin {
			chance := min(1, math.Exp(s.logWeights[next]-s.logWeights[current]))
			if rng.Float64() < chance {
				current = next
			}
			accepted += chance
			next++
		}
		chain.Draws = append(chain.Draws, s.points[current*dim:][:dim]...)
		chain.LogDensity = append(chain.LogDensity, s.logDensity[current])
		chain.Acceptance = append(chain.Acceptance, accepted/float64(thin))
	}
	return chain
}
