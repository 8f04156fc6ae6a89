package sampler

import (
	"math"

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

func (c centring) logJacobian(x []float64) float64 { return c.logSlope() * (x[c.Scale] - c.Origin) }

// responses are how fast the log density changes as the family's deviations, and
// its mean, are inflated. No centring alters them.
func (f Family) responses(x, grad []float64) (deviations, location float64) {
	location = total(f.of(x)) * total(f.of(grad)) / float64(f.Count)
	return floats.Dot(f.of(x), f.of(grad)) - location, location
}

// moveInwards turns an outer point and its gradient into inner ones.
func (c centring) moveInwards(x, grad []float64) (logJacobian float64) {
	c.inverse().rescale(x, x[c.Scale])
	c.rescale(grad, x[c.Scale])
	c.addScaleGradient(x, grad)
	return c.logJacobian(x)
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
