package sampler

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// denseLimit is the most coordinates for which whole matrices are factorised.
const denseLimit = 160

// Metric is a covariance L·Lᵀ, the inverse of HMC's mass matrix. L stretches
// along orthonormal directions and then scales each coordinate. With no
// directions it is diagonal, with a few low-rank, and with all of them dense.
// Its slices are never changed in place.
type Metric struct {
	Scale      []float64
	Directions [][]float64
	Stretch    []float64 // one factor for each direction
}

// stretch multiplies v by the stretches, or by their inverses, in place.
func (m Metric) stretch(v []float64, invert bool) {
	for k, u := range m.Directions {
		s := m.Stretch[k]
		if invert {
			s = 1 / s
		}
		floats.AddScaled(v, (s-1)*floats.Dot(u, v), u)
	}
}

// move sets dst to x + L·step·y, using work as scratch.
func (m Metric) move(dst, x []float64, step float64, y, work []float64) {
	if len(m.Directions) > 0 {
		copy(work, y)
		m.stretch(work, false)
		y = work
	}
	dst, x, y = dst[:len(m.Scale)], x[:len(m.Scale)], y[:len(m.Scale)]
	for i, s := range m.Scale {
		dst[i] = x[i] + step*s*y[i]
	}
}

// whitenGradient sets dst to Lᵀ·grad.
func (m Metric) whitenGradient(dst, grad []float64) {
	floats.MulTo(dst, m.Scale, grad)
	m.stretch(dst, false)
}

// whitenOffset sets dst to L⁻¹·(x - center).
func (m Metric) whitenOffset(dst, x, center []float64) {
	floats.SubTo(dst, x, center)
	floats.Div(dst, m.Scale)
	m.stretch(dst, true)
}

// distance is the number of standard deviations between two points.
func (m Metric) distance(a, b []float64) float64 {
	y := make([]float64, len(a))
	m.whitenOffset(y, a, b)
	return norm(y)
}

func norm(v []float64) float64 { return math.Sqrt(floats.Dot(v, v)) }

// logVolume is log det L.
func (m Metric) logVolume() float64 {
	sum := 0.0
	for _, s := range slices.Concat(m.Scale, m.Stretch) {
		sum += math.Log(s)
	}
	return sum
}

// Variances returns the diagonal of the covariance.
func (m Metric) Variances() []float64 {
	v := filled(len(m.Scale), 1)
	for k, u := range m.Directions {
		for i, e := range u {
			v[i] += (m.Stretch[k]*m.Stretch[k] - 1) * e * e
		}
	}
	for i, s := range m.Scale {
		v[i] *= s * s
	}
	return v
}

// factor returns L.
func (m Metric) factor() *mat.Dense {
	d := len(m.Scale)
	l := mat.NewDense(d, d, nil)
	for i, s := range m.Scale {
		row := l.RawRowView(i)
		row[i] = s
		m.stretch(row, false)
	}
	return l
}

// refined returns the metric with factor L·diag(axes)·inner, or false if that
// is not finite. Stretches within a factor exp(±negligible) of 1 are dropped.
func (m Metric) refined(axes []float64, inner mat.Matrix, negligible float64) (Metric, bool) {
	l := m.factor()
	for i := range axes {
		floats.Mul(l.RawRowView(i), axes)
	}
	var product mat.Dense
	product.Mul(l, inner)
	var cov mat.SymDense
	cov.SymOuterK(1, &product)
	return metricOf(&cov, negligible)
}

// metricOf splits a covariance into scales and the axes of its correlation matrix.
func metricOf(cov *mat.SymDense, negligible float64) (Metric, bool) {
	correlation, scale := unitDiagonal(cov)
	values, vectors, ok := eigen(correlation)
	if !ok {
		return Metric{}, false
	}
	m := Metric{Scale: scale}
	for k, value := range values {
		if s := math.Sqrt(max(value, 1e-15)); math.Abs(math.Log(s)) > negligible {
			m.Directions = append(m.Directions, mat.Col(nil, k, vectors))
			m.Stretch = append(m.Stretch, s)
		}
	}
	return m, true
}
