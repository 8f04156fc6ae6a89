package sampler

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// probeLength is the step of a finite difference, in standard deviations.
const probeLength = 0.02

// measure replaces the metric by the inverse of the curvature where the climber
// stands, taking each curvature's magnitude. It reports whether the place is
// plainly concave. Measuring in the old metric's coordinates makes each
// measurement refine the last, so no conditioning is too bad for a few of them.
func (c *climber) measure() (concave bool) {
	if len(c.z.x) > denseLimit {
		return c.measureDiagonal()
	}
	d := len(c.z.x)
	c.metric.whitenGradient(c.z.force, c.z.grad)
	columns, lengths := mat.NewDense(d, d, nil), make([]float64, d)
	for j := range d {
		lengths[j] = c.probe(j, columns.RawRowView(j))
	}
	// Axes are scaled to the probes' lengths, which makes the diagonal about 1.
	values, vectors, ok := eigen(symmetric(d, func(i, j int) float64 {
		return (columns.At(i, j)*lengths[j] + columns.At(j, i)*lengths[i]) / (2 * probeLength * probeLength)
	}))
	if !ok {
		return false
	}
	concave = values[0] > 1e-3*values[d-1] && values[0] > 1e-5
	for k, v := range values {
		values[k] = max(math.Abs(v), 1e-6)
	}
	floats.Scale(1/probeLength, lengths)
	m, ok := c.metric.refined(lengths, scaledColumns(vectors, values, -0.5), 0.002)
	if ok {
		c.metric, c.measured = m, true
	}
	return ok && concave
}

// probe finds a step along whitened axis j of about probeLength standard
// deviations, and returns it with the gradient's fall over it.
func (c *climber) probe(j int, fall []float64) float64 {
	clear(c.z.p)
	c.z.p[j] = 1
	length := probeLength
	for try := range 12 {
		if !finite(c.try(length)) {
			length *= -0.01
			continue
		}
		floats.SubTo(fall, c.z.force, c.trial.force)
		excess := math.Sqrt(math.Abs(fall[j]*length)) / probeLength
		if excess > 0.2 && excess < 5 || try >= 5 {
			return length
		}
		length /= clamp(excess, 0.02, 1e3)
	}
	clear(fall)
	return probeLength
}

// measureDiagonal equilibrates the Hessian from its products with random signs.
// Correlations are left for warm-up to find.
func (c *climber) measureDiagonal() (concave bool) {
	const probes = 3
	scale := append([]float64(nil), c.metric.Scale...)
	c.metric, c.measured = Metric{Scale: scale}, true
	squares := make([]float64, len(scale))
	for range 12 {
		c.metric.whitenGradient(c.z.force, c.z.grad)
		clear(squares)
		concave = true
		for range probes {
			concave = c.probeSigns(squares) && concave
		}
		worst := 0.0
		for i, s := range squares {
			factor := clamp(1/math.Sqrt(math.Sqrt(s/probes)), 1e-3, 10)
			if worst = max(worst, factor, 1/factor); factor > 0.3 && factor < 3 {
				factor = math.Sqrt(factor) // this much may be the probes' noise
			}
			scale[i] *= factor
		}
		if worst < 6 {
			return concave
		}
	}
	return false
}

// probeSigns adds the squares of the Hessian times random signs, and reports
// whether the density is concave in that direction.
func (c *climber) probeSigns(squares []float64) bool {
	for i := range c.z.p {
		c.z.p[i] = float64(c.rng.Uint64()&2) - 1
	}
	if !finite(c.try(probeLength)) {
		floats.AddConst(1e6, squares)
		return false
	}
	fall := floats.SubTo(c.trial.p, c.z.force, c.trial.force)
	for i, f := range fall {
		squares[i] += f * f / (probeLength * probeLength)
	}
	return floats.Dot(fall, c.z.p) > 0
}

// decrement is the distance to the optimum that the metric predicts, in standard deviations.
func (c *climber) decrement() float64 {
	c.metric.whitenGradient(c.z.force, c.z.grad)
	return norm(c.z.force)
}
