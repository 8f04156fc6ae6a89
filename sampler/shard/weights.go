package shard

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// relative returns weights scaled so that the largest is 1, or nil if all are 0.
func relative(logWeights []float64) []float64 {
	top := floats.Max(logWeights)
	if !finite(top) {
		return nil
	}
	weights := make([]float64, len(logWeights))
	for i, w := range logWeights {
		weights[i] = math.Exp(w - top)
	}
	return weights
}

// efficiency is the importance sample's effective size as a share of its size.
func efficiency(logWeights []float64) float64 {
	weights := relative(logWeights)
	if weights == nil {
		return 0
	}
	sum := floats.Sum(weights)
	return sum * sum / floats.Dot(weights, weights) / float64(len(weights))
}

// paretoK estimates the shape of the weights' upper tail, as in Pareto smoothed
// importance sampling (Vehtari and others, 2024). The higher it is, the more
// of the target the proposal misses.
func paretoK(logWeights []float64) float64 {
	weights := relative(logWeights)
	n := float64(len(weights))
	size := int(math.Ceil(min(n/5, 3*math.Sqrt(n))))
	if size < 5 {
		return math.Inf(1)
	}
	slices.Sort(weights)
	tail := weights[len(weights)-size:]
	cutoff := weights[len(weights)-size-1]
	floats.AddConst(-cutoff, tail)
	if tail[firstQuartile(size)] == 0 { // ties, or weights that underflowed
		if cutoff > 0.5 {
			return 0
		}
		return math.Inf(1)
	}
	// Ten imagined observations at 0.5 steady the estimate from a short tail.
	return (paretoShape(tail)*float64(size) + 10*0.5) / float64(size+10)
}

func firstQuartile(n int) int { return int(float64(n)/4+0.5) - 1 }

// paretoShape fits a generalised Pareto distribution to sorted excesses by
// Zhang and Stephens' (2009) posterior mean over a grid of rates.
func paretoShape(excess []float64) float64 {
	n := float64(len(excess))
	shapeAt := func(rate float64) (sum float64) {
		for _, x := range excess {
			sum += math.Log1p(-rate * x)
		}
		return sum / n
	}
	rates := make([]float64, 30+int(math.Sqrt(n)))
	profile := make([]float64, len(rates))
	for j := range rates {
		spread := 1 - math.Sqrt(float64(len(rates))/(float64(j)+0.5))
		rates[j] = 1/excess[len(excess)-1] + spread/(3*excess[firstQuartile(len(excess))])
		k := shapeAt(rates[j])
		profile[j] = n * (math.Log(-rates[j]/k) - k - 1)
	}
	weights := relative(profile)
	if weights == nil {
		return math.Inf(1)
	}
	return shapeAt(floats.Dot(weights, rates) / floats.Sum(weights))
}
