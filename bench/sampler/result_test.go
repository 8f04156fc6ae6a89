package main

import (
	"math/rand/v2"
	"testing"
)

func TestDisagreementSeesAWrongMeanOrSpread(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	normal := func(mean, sd float64) *result {
		values := make([]float64, chains*draws)
		for i := range values {
			values[i] = mean + sd*random.NormFloat64()
		}
		return summarizeFit(1, map[string][]float64{"x": values}, 0)
	}
	standard := normal(0, 1)
	if how := disagreement(standard, normal(0, 1)); how != "" {
		t.Error(how)
	}
	if disagreement(standard, normal(0.3, 1)) == "" || disagreement(standard, normal(0, 0.75)) == "" {
		t.Error("a different posterior passed")
	}
}
