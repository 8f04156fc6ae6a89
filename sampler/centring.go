package sampler

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// Family is a run of coordinates, such as a factor's effects, whose spread may be
// set by the exponential of another coordinate. It is only a hint: a wrong
// one costs a little time and leaves the draws exact.
type Family struct{ Scale, First, Count int }

func (f Family) of(v []float64) []float64 { return v[f.First:][:f.Count] }

// centring is a change of variables that multiplies a family's deviations from
// their mean, and that mean, by powers of its scale. Powers of 1 sample a centred
// model as if it were non-centred, and powers of -1 the reverse. This undoes the
// funnels and curved ridges of multilevel models, which no metric can.
type centring struct {
	Family
	Origin               float64 // the log scale at which nothing changes
	Deviations, Location float64 // the powers
}

func (c centring) inverse() centring {
	c.Deviations, c.Location = -c.Deviations, -c.Location
	return c
}

// rescale applies the factors at the given log scale to the family's part of v.
// The map is symmetric, so it carries positions outwards and gradients inwards.
func (c centring) rescale(v []float64, logScale float64) {
	t, part := logScale-c.Origin, c.of(v)
	spread := math.Exp(c.Deviations * t)
	shift := total(part) / float64(c.Count) * (math.Exp(c.Location*t) - spread)
	for i, e := range part {
		part[i] = spread*e + shift
	}
}

// logSlope is the log Jacobian for each unit of log scale.
func (c centring) logSlope() float64 { return c.Deviations*float64(c.Count-1) + c.Location }

// responses are how fast the log density changes as the family's deviations, and
// its mean, are inflated. No centring alters them.
func (f Family) responses(x, grad []float64) (deviations, location float64) {
	location = total(f.of(x)) * total(f.of(grad)) / float64(f.Count)
	return floats.Dot(f.of(x), f.of(grad)) - location, location
}

// moveInwards turns an outer point and its gradient into inner ones.
func (c centring) moveInwards(x, grad []float64) {
	c.inverse().rescale(x, x[c.Scale])
	c.rescale(grad, x[c.Scale])
	c.addScaleGradient(x, grad)
}

// addScaleGradient adds the scale's effect through the family and the Jacobian.
func (c centring) addScaleGradient(x, grad []float64) {
	deviations, location := c.responses(x, grad)
	grad[c.Scale] += c.Deviations*deviations + c.Location*location + c.logSlope()
}

// total adds in an order that, unlike floats.Sum's, does not depend on v's address.
func total(v []float64) float64 {
	var a, b, c, d float64
	for ; len(v) >= 4; v = v[4:] {
		a, b, c, d = a+v[0], b+v[1], c+v[2], d+v[3]
	}
	for _, e := range v {
		a += e
	}
	return a + b + c + d
}

// fitCentring returns the powers that leave the scale's gradient with the least
// variance, by regression on the responses, if they do enough good.
func fitCentring(f Family, draws, gradients [][]float64) (centring, bool) {
	n := len(draws)
	y, u, v, pull := make([]float64, n), make([]float64, n), make([]float64, n), make([]float64, n)
	for i, x := range draws {
		y[i], pull[i] = gradients[i][f.Scale], total(f.of(gradients[i]))
		u[i], v[i] = f.responses(x, gradients[i])
	}
	for _, column := range [][]float64{pull, y, u, v} {
		floats.AddConst(-total(column)/float64(n), column)
	}
	for _, column := range [][]float64{y, u, v} { // what is linear in the gradient is the metric's to fit
		floats.AddScaled(column, -floats.Dot(column, pull)/floats.Dot(pull, pull), pull)
	}
	// The mean's power is seen only faintly, so it is shrunk towards the deviations'.
	floats.Add(u, v)
	uu, uv, uy, vy, yy := floats.Dot(u, u), floats.Dot(u, v), floats.Dot(u, y), floats.Dot(v, y), floats.Dot(y, y)
	vv := floats.Dot(v, v) + (yy-uy*uy/uu)/float64(n)
	determinant := uu*vv - uv*uv
	both, extra := (uv*vy-vv*uy)/determinant, (uv*uy-uu*vy)/determinant
	explained := -(both*uy + extra*vy) / yy
	c := centring{Family: f, Origin: draws[n-1][f.Scale], Deviations: both, Location: both + extra}
	size := max(math.Abs(c.Deviations), math.Abs(c.Location))
	return c, explained > 0.1+7/float64(n) && size > 0.05 && size < 2
}

// recentred is a density seen through centrings, which commute.
type recentred struct {
	Density
	centrings []centring
	x         []float64
}

// outer returns the density's own point for an inner one, and the log Jacobian.
func (r *recentred) outer(inner []float64) (x []float64, logJacobian float64) {
	if len(r.centrings) == 0 {
		return inner, 0
	}
	r.x = append(r.x[:0], inner...)
	for _, c := range r.centrings {
		c.rescale(r.x, inner[c.Scale])
		logJacobian += c.logSlope() * (inner[c.Scale] - c.Origin)
	}
	return r.x, logJacobian
}

func (r *recentred) LogDensity(inner, grad []float64) (float64, error) {
	x, logJacobian := r.outer(inner)
	value, err := r.Density.LogDensity(x, grad)
	if grad == nil {
		return value + logJacobian, err
	}
	for _, c := range r.centrings {
		c.rescale(grad, inner[c.Scale])
	}
	for _, c := range r.centrings {
		c.addScaleGradient(inner, grad)
	}
	return value + logJacobian, err
}

// recentre refits each family's centring to the window's draws from the given one
// on, and moves them and the chain into the new coordinates. It reports whether any changed.
func (c *Chain) recentre(from int) (changed bool) {
	s, w := &c.state, &c.state.Warmup
	for _, f := range s.Settings.Families {
		change, ok := fitCentring(f, w.Draws[from:], w.Gradients[from:])
		i := slices.IndexFunc(s.Centrings, func(c centring) bool { return c.Family == f })
		// Centring opens a funnel at small scales, so it takes strong data to begin.
		if !ok || i < 0 && change.Deviations > -0.6 && change.Deviations < 0.1 {
			continue
		}
		changed = true
		if i >= 0 { // start afresh, so that the origin follows the chain
			old := s.Centrings[i]
			c.moveInwards(old.inverse())
			change.Deviations, change.Location = change.Deviations+old.Deviations, change.Location+old.Location
			s.Centrings = slices.Delete(s.Centrings, i, i+1)
		}
		c.moveInwards(change)
		s.Centrings = append(s.Centrings, change)
	}
	c.view.centrings = s.Centrings
	return changed
}

func (c *Chain) moveInwards(by centring) {
	w := &c.state.Warmup
	for k := range w.Draws { // snapshots share the old rows
		w.Draws[k], w.Gradients[k] = slices.Clone(w.Draws[k]), slices.Clone(w.Gradients[k])
		by.moveInwards(w.Draws[k], w.Gradients[k])
	}
	by.moveInwards(c.z.x, c.z.grad)
	c.z.logDensity += by.logSlope() * (c.z.x[by.Scale] - by.Origin)
}
