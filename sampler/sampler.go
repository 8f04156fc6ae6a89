// Package sampler draws from a posterior that is given as a log density with a gradient.
//
// A search climbs from a prior draw to an optimum. A start is the heaviest
// optimum with its curvature. A metric is a guess at the posterior's covariance;
// in its whitened coordinates a good guess makes the posterior a unit Gaussian.
// A chain leaves from a start, refits the metric in the windows of its warm-up,
// and then makes each draw from one or more transitions. A transition is a NUTS
// tree or, where the posterior proved nearly Gaussian, a glide of fixed length.
// A shape is the nonlinear changes of variables that warm-up learns beside the metric.
//
// The package spends arithmetic to save gradients, which cost far more on real
// data. Only the seed and the density's values decide anything, so ranks that
// share a density take the same branches. [Sample] does everything in one call.
package sampler

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
)

// Density is a log density on the unconstrained scale, up to a constant.
type Density interface {
	// Dim is the number of coordinates.
	Dim() int
	// LogDensity returns the value at x and, unless grad is nil, overwrites grad
	// with the gradient. -Inf or NaN rejects the point; an error stops the sampler.
	LogDensity(x, grad []float64) (float64, error)
}

// Prior fills x with a draw from the prior, on the unconstrained scale.
// A nil Prior draws each coordinate from uniform(-2, 2).
type Prior func(rng *rand.Rand, x []float64)

// target counts a density's evaluations and keeps its first error. After an
// error every point is rejected, so loops unwind without checking for one.
type target struct {
	density Density
	calls   int
	err     error
}

// at returns the log density, or -Inf unless it and the gradient are finite.
func (t *target) at(x, grad []float64) float64 {
	if t.err != nil {
		return math.Inf(-1)
	}
	t.calls++
	var value float64
	value, t.err = t.density.LogDensity(x, grad)
	if t.err != nil || !finite(value) || !finite(floats.Dot(grad, grad)) {
		return math.Inf(-1)
	}
	return value
}

func finite(v float64) bool { return math.Abs(v) <= math.MaxFloat64 }

func allFinite(v []float64) bool {
	for _, e := range v {
		if !finite(e) {
			return false
		}
	}
	return true
}

func clamp(v, low, high float64) float64 { return max(low, min(high, v)) }

func filled(n int, v float64) []float64 {
	s := make([]float64, n)
	for i := range s {
		s[i] = v
	}
	return s
}

// Searches use negative random streams, and chains their own numbers.
const (
	designStream = -1 - iota
	searchStream
)

// reseed points a generator at the numbers for one step of one stream.
// A chain does so at every iteration, so its state need hold no generator.
func reseed(source *rand.PCG, seed uint64, stream, step int) {
	source.Seed(seed, 0)
	source.Seed(source.Uint64(), uint64(stream))
	source.Seed(source.Uint64(), uint64(step))
	source.Seed(source.Uint64(), source.Uint64())
}

func newRand(seed uint64, stream, step int) *rand.Rand {
	source := new(rand.PCG)
	reseed(source, seed, stream, step)
	return rand.New(source)
}
