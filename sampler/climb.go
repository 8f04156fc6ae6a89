package sampler

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

const (
	climbMemory = 12   // pairs that L-BFGS remembers
	climbGain   = 1e-5 // expected gain in log density at which a climb ends
)

// climber goes uphill by L-BFGS in the whitened coordinates of a metric.
// Unlike gonum's optimisers it steps back from rejected points.
type climber struct {
	dynamics
	z, trial point // p is the direction of the line search
	pairs    []secant
	measured bool // the metric is a measured curvature, so a whole Newton step is worth trying
}

// secant is a step and the fall in the gradient over it.
type secant struct {
	step, fall      []float64
	product, weight float64
}

func newClimber(d Density, m Metric) *climber {
	n := d.Dim()
	return &climber{dynamics: dynamics{target: target{density: d}, metric: m, work: make([]float64, n)}, z: newPoint(n), trial: newPoint(n)}
}

// place puts the climber at x, and reports whether the density is finite there.
func (c *climber) place(x []float64) bool {
	copy(c.z.x, x)
	c.z.logDensity = c.at(c.z.x, c.z.grad)
	return finite(c.z.logDensity)
}

// climb takes at most the given number of steps, and calls visit after each
// until it returns false. It reports whether there was nothing more to gain.
func (c *climber) climb(steps int, visit func() bool) (level bool) {
	c.pairs = c.pairs[:0]
	c.metric.whitenGradient(c.z.force, c.z.grad)
	for range steps {
		slope := c.aim()
		if len(c.pairs) > 0 && slope < climbGain || !(slope > 0) || !c.lineSearch(slope) {
			return true
		}
		if !visit() {
			break
		}
	}
	return false
}

// aim sets the direction by the two-loop recursion, and returns the slope along it.
func (c *climber) aim() float64 {
	direction := c.z.p
	copy(direction, c.z.force)
	for i := range slices.Backward(c.pairs) {
		s := &c.pairs[i]
		s.weight = floats.Dot(s.step, direction) / s.product
		floats.AddScaled(direction, -s.weight, s.fall)
	}
	if n := len(c.pairs); n > 0 {
		s := c.pairs[n-1]
		floats.Scale(s.product/floats.Dot(s.fall, s.fall), direction)
	} else if !c.measured {
		floats.Scale(1/max(1, floats.Norm(direction, math.Inf(1))), direction)
	}
	for _, s := range c.pairs {
		floats.AddScaled(direction, s.weight-floats.Dot(s.fall, direction)/s.product, s.step)
	}
	return floats.Dot(direction, c.z.force)
}

// lineSearch moves to a point that meets the weak Wolfe conditions, or else to
// the best that it saw. It reports whether it moved.
func (c *climber) lineSearch(slope float64) bool {
	low, high, length := 0.0, math.Inf(1), 1.0
	for try := 0; try < 40 && (low == 0 || high-low > 0.1*low); try++ {
		gain := c.try(length)
		switch {
		case !(gain > 1e-4*length*slope):
			high = length
			peak := slope * length / (2 * (slope*length - gain)) // of the parabola through what is known
			length = low + (high-low)*clamp(peak, 0.1/float64(1+try), 0.5)
			if low > 0 {
				length = (low + high) / 2
			} else if length*slope < climbGain/100 {
				return false
			}
		case floats.Dot(c.trial.force, c.z.p) > 0.7*slope:
			low, length = length, min(4*length, (length+high)/2)
		default:
			c.accept(length)
			return true
		}
	}
	if low > 0 && c.try(low) > 0 {
		c.accept(low)
		return true
	}
	return false
}

// try evaluates a point along the direction, and returns the gain.
func (c *climber) try(length float64) float64 {
	c.metric.move(c.trial.x, c.z.x, length, c.z.p, c.work)
	c.trial.logDensity = c.at(c.trial.x, c.trial.grad)
	c.metric.whitenGradient(c.trial.force, c.trial.grad)
	return c.trial.logDensity - c.z.logDensity
}

func (c *climber) accept(length float64) {
	var s secant
	if len(c.pairs) == climbMemory {
		s = c.pairs[0]
		c.pairs = slices.Delete(c.pairs, 0, 1)
	} else {
		s = secant{step: make([]float64, len(c.work)), fall: make([]float64, len(c.work))}
	}
	floats.ScaleTo(s.step, length, c.z.p)
	floats.SubTo(s.fall, c.z.force, c.trial.force)
	if s.product = floats.Dot(s.step, s.fall); s.product > 0 && finite(s.product) {
		c.pairs = append(c.pairs, s)
	}
	c.z, c.trial = c.trial, c.z
}
