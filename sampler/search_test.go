package sampler

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

func TestSearchFindsTheMainFrequency(t *testing.T) {
	for _, omega := range []float64{0.9, 4.2, 7} {
		p := oscillation(omega)
		for seed := range uint64(8) {
			start := must(FindStart(p, p.prior, seed))
			if got := math.Exp(start.Center[2]); math.Abs(got-omega) > 0.01 || len(start.Rivals()) > 0 {
				t.Errorf("seed %d found ω = %g with %d rivals, want %g", seed, got, len(start.Rivals()), omega)
			}
		}
	}
}

func TestLaplaceMass(t *testing.T) {
	p := twoPeaks(-2)
	modes := must(FindStart(p, p.prior, 1)).Modes
	if len(modes) != 2 || math.Abs(modes[0].LogMass-math.Log(0.1)) > 0.02 || math.Abs(modes[1].LogMass-math.Log(0.1)+2) > 0.02 {
		t.Errorf("modes are %+v", modes)
	}
}

func TestCollapsingScaleIsNoMode(t *testing.T) {
	for _, levels := range []int{8, 60, 300} {
		p := multilevel(levels, 1, true)
		for seed := range uint64(3) {
			start := must(FindStart(p, p.prior, seed))
			if logScale := start.Center[1]; logScale < -5 || len(start.Rivals()) > 0 || start.Gradients > 20_000 {
				t.Errorf("%d levels, seed %d: log scale %g and %d rivals after %d gradients", levels, seed, logScale, len(start.Rivals()), start.Gradients)
			}
		}
	}
}

func TestLongRidgeIsOneMode(t *testing.T) {
	p := multilevel(1000, 50, false)
	for seed := range uint64(3) {
		if modes := must(FindStart(p, p.prior, seed)).Modes; len(modes) > 1 {
			t.Errorf("seed %d found %d modes", seed, len(modes))
		}
	}
}

func TestSearchFromAPoint(t *testing.T) {
	for _, side := range []float64{-8, 8} {
		o := must(Search{From: []float64{1, side + 0.5}}.Run(twoPeaks(0), nil))
		if !o.Converged || math.Abs(o.X[1]-side) > 0.01 {
			t.Errorf("from near %g it reached %v", side, o.X)
		}
	}
}

func TestSearchMeasuresAGaussiansCovariance(t *testing.T) {
	means := []float64{5, -300}
	start := must(FindStart(autoregressive(means, []float64{0.1, 20}, 0.9), nil, 1))
	var got mat.SymDense
	got.SymOuterK(1, start.Metric.factor())
	want := mat.NewSymDense(2, []float64{0.01, 1.8, 1.8, 400})
	// A search ends within a tenth of a standard deviation.
	if !start.Converged || start.Metric.distance(start.Center, means) > 0.1 || !mat.EqualApprox(&got, want, 1e-4) ||
		!floats.EqualApprox(start.Metric.Variances(), []float64{0.01, 400}, 1e-4) {
		t.Errorf("reached %v with covariance %v", start.Center, got.RawSymmetric().Data)
	}
}
