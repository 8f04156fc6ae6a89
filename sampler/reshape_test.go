package sampler

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
)

func TestShapesHaveTheRightGradientAndInverse(t *testing.T) {
	for _, s := range []shape{
		{Centrings: []centring{{Family{1, 2, 4}, 0.2, 0.7, -0.3}, {Family{0, 2, 4}, -0.1, -0.4, 0.5}}},
		{Bends: []bend{
			{filled(6, 0.1), []float64{1, -1, 0, 0.5, 0, 0}, [][]float64{{1, 1, 0, 0, 0, 0}, {0, 0, 2, 0, 1, 0}}, []term{{0.3, 0, 1, absent}, {-0.2, 1, 0, 1}}},
			{filled(6, 0), []float64{0, 0, 1, 0, 0, 1}, [][]float64{{1, 0, 0, 2, 0, 0}}, []term{{0.4, 0, 0, absent}, {0.1, 0, 0, 0}}},
		}},
	} {
		view := &reshaped{Density: multilevel(4, 3, true), shape: &s}
		x, grad := []float64{0.4, -0.3, 0.5, -0.2, 0.9, 0.1}, make([]float64, 6)
		must(view.LogDensity(x, grad))
		for j := range x {
			up, down := slices.Clone(x), slices.Clone(x)
			up[j], down[j] = x[j]+1e-6, x[j]-1e-6
			if want := (must(view.LogDensity(up, nil)) - must(view.LogDensity(down, nil))) / 2e-6; math.Abs(grad[j]-want) > 1e-5 {
				t.Errorf("gradient %d is %g, want %g", j, grad[j], want)
			}
		}
		outer, _ := view.outer(x)
		outerGrad := make([]float64, 6)
		must(view.Density.LogDensity(outer, outerGrad))
		for _, c := range s.Centrings {
			c.moveInwards(outer, outerGrad)
		}
		for _, b := range s.Bends {
			b.moveInwards(outer, outerGrad)
		}
		if !floats.EqualApprox(outer, x, 1e-12) || !floats.EqualApprox(outerGrad, grad, 1e-12) {
			t.Errorf("moved inwards to %v, %v; want %v, %v", outer, outerGrad, x, grad)
		}
	}
}

func TestCurvedRidgeIsStraightened(t *testing.T) {
	for seed := range uint64(5) {
		fit := sample(t, banana(), Settings{Seed: seed})
		wantPass(t, fit)
		wantMoments(t, fit.Summaries[0], 0, 1)
		wantMoments(t, fit.Summaries[1], 0.1, math.Sqrt(1+0.02+0.0025))
		if fit.Gradients > 40_000 { // without bends it takes about 270,000
			t.Errorf("seed %d took %d gradients", seed, fit.Gradients)
		}
	}
}
