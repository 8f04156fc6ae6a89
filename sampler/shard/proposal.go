package shard

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
)

// The proposal is a mixture of the Gaussian and a Student-t of the same scale.
// The t bounds the weights in the tails; alone, it would waste most draws once
// there are tens of parameters.
const (
	heavyShare   = 0.25
	heavyDegrees = 4
)

// propose draws n points from the heavy-tailed version of g. It also returns
// their log densities, up to a constant.
func (g Gaussian) propose(n int, rng *rand.Rand) (points, logDensity []float64) {
	dim := len(g.Mean)
	points, logDensity = make([]float64, n*dim), make([]float64, n)
	z := make([]float64, dim)
	for i := range n {
		stretch := 1.0
		if rng.Float64() < heavyShare {
			stretch = math.Sqrt(heavyDegrees / chiSquared(heavyDegrees, rng))
		}
		for j := range z {
			z[j] = stretch * rng.NormFloat64()
		}
		g.place(points[i*dim:][:dim], z)
		logDensity[i] = mixtureLogDensity(floats.Dot(z, z), float64(dim))
	}
	return points, logDensity
}

func chiSquared(degrees int, rng *rand.Rand) (sum float64) {
	for range degrees {
		z := rng.NormFloat64()
		sum += z * z
	}
	return sum
}

func mixtureLogDensity(radiusSquared, dim float64) float64 {
	top, _ := math.Lgamma((heavyDegrees + dim) / 2)
	bottom, _ := math.Lgamma(heavyDegrees / 2)
	heavy := top - bottom - dim/2*math.Log(heavyDegrees*math.Pi) - (heavyDegrees+dim)/2*math.Log1p(radiusSquared/heavyDegrees)
	light := -dim/2*math.Log(2*math.Pi) - radiusSquared/2
	return floats.LogSumExp([]float64{math.Log(heavyShare) + heavy, math.Log(1-heavyShare) + light})
}
