package graph

import "math"

// fromEnd reports whether running sums of x should start at its end. Starting where it is smaller keeps
// the digits of the differences there, for anything that grows or decays. The first element is always 0.
func fromEnd(x []float64) bool { return math.Abs(x[len(x)-1]) < math.Abs(x[1]) }

// Accumulate computes Cumulative: it fills dst so that dst[i] − dst[i−1] = x[i].
func Accumulate(dst, x []float64) {
	sum := 0.0
	if fromEnd(x) {
		for i := len(x) - 1; i >= 0; i-- {
			dst[i] = sum
			sum -= x[i]
		}
		return
	}
	for i, v := range x {
		sum += v
		dst[i] = sum
	}
}

// AccumulateBack computes Remaining: the adjoint of x, from that of its running sums.
func AccumulateBack(dst, adjoint, x []float64) {
	sum := 0.0
	if fromEnd(x) {
		for i, v := range adjoint {
			dst[i] = sum
			sum -= v
		}
		return
	}
	for i := len(x) - 1; i >= 0; i-- {
		sum += adjoint[i]
		dst[i] = sum
	}
}
