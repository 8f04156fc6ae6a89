package sampler

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
)

// divergentError is the energy error that marks a divergence, as in Stan.
const divergentError = 1000

// point is a position and its momentum. The momentum and the force, which is
// the gradient, are in whitened coordinates.
type point struct {
	x, grad, force, p []float64
	logDensity        float64
}

func newPoint(d int) point {
	all := make([]float64, 4*d)
	return point{x: all[:d:d], grad: all[d : 2*d : 2*d], force: all[2*d : 3*d : 3*d], p: all[3*d:]}
}

func (z *point) set(from *point) {
	copy(z.x, from.x)
	copy(z.grad, from.grad)
	copy(z.force, from.force)
	copy(z.p, from.p)
	z.logDensity = from.logDensity
}

// energy is the Hamiltonian, or +Inf at a rejected point.
func (z *point) energy() float64 {
	if h := floats.Dot(z.p, z.p)/2 - z.logDensity; finite(h) {
		return h
	}
	return math.Inf(1)
}

// stride holds the two coefficients of a leapfrog step.
type stride struct{ kick, drift float64 }

// tunedStride agrees to second order with the textbook's e/2 and e, but turns a unit Gaussian
// through the angle e with no energy error at all. So the step is limited by how
// far the posterior is from Gaussian, and not by its dimension. Any coefficients
// give a reversible step that keeps volume, so the draws stay exact.
func tunedStride(e float64) stride { return stride{math.Tan(e / 2), math.Sin(e)} }

func (s stride) reversed() stride { return stride{-s.kick, -s.drift} }

// dynamics moves points over a target.
type dynamics struct {
	target
	metric Metric
	rng    *rand.Rand
	work   []float64
}

// refresh draws a new momentum.
func (h *dynamics) refresh(z *point) {
	for i := range z.p {
		z.p[i] = h.rng.NormFloat64()
	}
}

// leapfrog sets to, which may be from, to the point one step on.
func (h *dynamics) leapfrog(to, from *point, s stride) {
	floats.AddScaledTo(to.p, from.p, s.kick, from.force)
	h.metric.move(to.x, from.x, s.drift, to.p, h.work)
	to.logDensity = h.at(to.x, to.grad)
	h.metric.whitenGradient(to.force, to.grad)
	floats.AddScaled(to.p, s.kick, to.force)
}

// transition describes one move of the chain.
type transition struct {
	accept, energy   float64
	depth, leapfrogs int
	divergent        bool
}

// glide is a transition of a fixed number of steps, whose end is accepted or
// refused. About a quarter turn takes a Gaussian to an independent point, which
// a tree finds out only by going twice as far and then picks only by chance.
func (h *dynamics) glide(z, end *point, s stride, steps int) transition {
	h.refresh(z)
	t := transition{energy: z.energy(), depth: 1}
	for from := z; t.leapfrogs < steps && finite(from.logDensity); from = end {
		h.leapfrog(end, from, s)
		t.leapfrogs++
	}
	energy := end.energy()
	t.accept, t.divergent = math.Exp(min(0, t.energy-energy)), energy-t.energy > divergentError
	if h.rng.Float64() < t.accept {
		*z, *end = *end, *z
		t.energy = energy
	}
	return t
}
