package sampler

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// runawayBounds are magnitudes that no proper posterior near the start would reach.
func runawayBounds(start Start) []float64 {
	bounds := start.Metric.Variances()
	for i, v := range bounds {
		bounds[i] = 1e9*(1+math.Abs(start.Center[i])) + 1e3*math.Sqrt(v)
	}
	return bounds
}

// noteRunaways records the coordinates of x that are out of bounds.
func (s *State) noteRunaways(x []float64) {
	for i, v := range x {
		if math.Abs(v) > s.Bounds[i] && !slices.Contains(s.Runaway, i) {
			s.Runaway = append(s.Runaway, i)
		}
	}
}

// lookAhead tries the density out of bounds, straight outwards and along the
// coordinate that has gone farthest. If it is as high there as here, the chain
// would get there in the end, but only after millions of gradients.
func (c *Chain) lookAhead() {
	x, far := c.z.x, c.spare.x
	floats.DivTo(far, x, c.state.Bounds)
	j := floats.MaxIdx(floats.MulTo(far, far, far))
	factor := 100 * c.state.Bounds[j] / math.Abs(x[j])
	floats.ScaleTo(far, factor, x)
	for range 2 {
		if allFinite(far) && c.at(far, nil) > c.z.logDensity-1 {
			c.state.noteRunaways(far)
		}
		copy(far, x)
		far[j] *= factor
	}
}
