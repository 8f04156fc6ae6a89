package sampler

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// maxRank bounds the directions of a low-rank metric.
const maxRank = 48

// cloud holds draws and their gradients as rows, centred and whitened. Under a
// unit Gaussian each gradient is minus its draw, so x + g is what a metric gets
// wrong, and its mean square is the Fisher divergence that fitting minimises.
type cloud struct {
	n, d int
	x, g *mat.Dense
}

func newCloud(m Metric, draws, gradients [][]float64) cloud {
	n, d := len(draws), len(m.Scale)
	c := cloud{n, d, mat.NewDense(n, d, nil), mat.NewDense(n, d, nil)}
	meanX, meanG := mean(draws), mean(gradients)
	for i := range n {
		m.whitenOffset(c.x.RawRowView(i), draws[i], meanX)
		g := floats.SubTo(c.g.RawRowView(i), gradients[i], meanG)
		m.whitenGradient(g, g)
	}
	return c
}

func mean(rows [][]float64) []float64 {
	sum := make([]float64, len(rows[0]))
	for _, row := range rows {
		floats.Add(sum, row)
	}
	floats.Scale(1/float64(len(rows)), sum)
	return sum
}

func (c cloud) residuals() *mat.Dense {
	r := mat.NewDense(c.n, c.d, nil)
	floats.AddTo(r.RawMatrix().Data, c.x.RawMatrix().Data, c.g.RawMatrix().Data)
	return r
}

// divergence is the Fisher divergence, summed over coordinates.
func (c cloud) divergence() float64 {
	r := c.residuals().RawMatrix().Data
	return floats.Dot(r, r) / float64(c.n)
}

// misfit is the Fisher divergence along the worst direction, less what chance
// lends to the worst of many. A variance wrong by a factor v gives v + 1/v - 2.
func (c cloud) misfit() float64 {
	r := c.residuals()
	u, next := make([]float64, c.d), make([]float64, c.d)
	copy(next, r.RawRowView(c.n-1))
	top := 0.0
	for range 8 { // power iteration
		floats.ScaleTo(u, 1/norm(next), next)
		clear(next)
		for i := range c.n {
			floats.AddScaled(next, floats.Dot(r.RawRowView(i), u), r.RawRowView(i))
		}
		if top = norm(next) / float64(c.n); top == 0 {
			return 0
		}
	}
	return top - (c.divergence()-top)/float64(c.n-2)
}

// balance rescales each axis so that draws and gradients vary alike, which is
// the best diagonal fit, and returns the factors.
func (c cloud) balance() []float64 {
	axes, varG := make([]float64, c.d), make([]float64, c.d)
	for i := range c.n {
		g := c.g.RawRowView(i)
		for j, x := range c.x.RawRowView(i) {
			axes[j] += x * x
			varG[j] += g[j] * g[j]
		}
	}
	for j, varX := range axes {
		axes[j] = 1
		if varX > 0 && finite(varX) {
			// Where the density is flat only the draws say how far to grow.
			axes[j] = clamp(math.Sqrt(math.Sqrt(varX/varG[j])), 1e-6, 30+math.Sqrt(varX))
		}
	}
	for i := range c.n {
		floats.Div(c.x.RawRowView(i), axes)
		floats.Mul(c.g.RawRowView(i), axes)
	}
	return axes
}

// solve returns a factor of the Σ with Σ·Cov(g)·Σ = Cov(x). Both covariances
// get ridge draws' worth of the identity, so unexplored directions stay put.
func (c cloud) solve(ridge float64) (*mat.Dense, bool) {
	var covX, covG mat.Cholesky
	if !covG.Factorize(gram(mat.DenseCopyOf(c.g.T()), ridge)) || !covX.Factorize(gram(mat.DenseCopyOf(c.x.T()), ridge)) {
		return nil, false
	}
	// With Cov(x) = UᵀU and Cov(g) = VᵀV, Σ = Uᵀ·(U·VᵀV·Uᵀ)^(-1/2)·U.
	u := mat.DenseCopyOf(covX.RawU())
	var uv, factor mat.Dense
	uv.Mul(u, mat.DenseCopyOf(covG.RawU()).T())
	values, vectors, ok := eigen(gram(&uv, 0))
	if !ok || values[0] <= 0 {
		return nil, false
	}
	factor.Mul(u.T(), scaledColumns(vectors, values, -0.25))
	return &factor, true
}

// fitMetric returns the metric that best explains draws and their gradients.
// It keeps only the directions that stand out from the noise of so few draws,
// and so chooses its own form.
func fitMetric(old Metric, draws, gradients [][]float64) Metric {
	if len(old.Scale) > denseLimit {
		return fitLowRank(old.Scale, draws, gradients)
	}
	c := newCloud(old, draws, gradients)
	axes := c.balance()
	divergence := min(c.divergence(), float64(c.d))
	if inner, ok := c.solve(1 + divergence/2); ok {
		noise := min(0.5*math.Sqrt(divergence/float64(c.n)), 0.2)
		if m, ok := old.refined(axes, inner, noise); ok {
			return m
		}
	}
	return fitLowRank(old.Scale, draws, gradients)
}

// fitLowRank fits a diagonal, and then a dense metric within the few directions
// that the diagonal gets most wrong.
func fitLowRank(scale []float64, draws, gradients [][]float64) Metric {
	c := newCloud(Metric{Scale: scale}, draws, gradients)
	m := Metric{Scale: c.balance()}
	floats.Mul(m.Scale, scale)
	basis, worst := c.worstDirections()
	if worst > 10 {
		// A long ridge inflates every scale that it touches, so fit them again without it.
		floats.Mul(m.Scale, c.without(basis).balance())
		c = newCloud(m, draws, gradients)
		basis, _ = c.worstDirections()
	}
	if basis == nil {
		return m
	}
	rank, _ := basis.Dims()
	within := cloud{c.n, rank, new(mat.Dense), new(mat.Dense)}
	within.x.Mul(c.x, basis.T())
	within.g.Mul(c.g, basis.T())
	factor, ok := within.solve(0.01)
	if !ok {
		return m
	}
	values, vectors, _ := eigen(gram(factor, 0))
	for k, value := range values {
		if value > 0 && math.Abs(math.Log(value)) > 0.45 {
			var directions mat.Dense
			directions.Mul(vectors.ColView(k).T(), basis)
			m.Directions = append(m.Directions, directions.RawRowView(0))
			m.Stretch = append(m.Stretch, math.Sqrt(value))
		}
	}
	return m
}

// without projects the basis out of the cloud, in place.
func (c cloud) without(basis *mat.Dense) cloud {
	rank, _ := basis.Dims()
	for k := range rank {
		u := basis.RawRowView(k)
		for i := range c.n {
			for _, row := range [][]float64{c.x.RawRowView(i), c.g.RawRowView(i)} {
				floats.AddScaled(row, -floats.Dot(row, u), u)
			}
		}
	}
	return c
}

// worstDirections returns, as orthonormal rows, the principal axes of the
// residuals that rise above their bulk, or nil, and the variance along the first.
func (c cloud) worstDirections() (*mat.Dense, float64) {
	r := c.residuals()
	values, vectors, ok := eigen(gram(r, 0))
	if !ok {
		return nil, 0
	}
	edge := 1 + math.Sqrt(float64(c.n)/float64(c.d)) // of pure noise's singular values
	floor := max(1.3*edge*edge*values[c.n-1-min(c.n, c.d)/2], 0.05*float64(c.n), 1e-10*values[c.n-1])
	rank := 0
	for rank < min(maxRank, c.n/3, c.d) && values[c.n-1-rank] > floor {
		rank++
	}
	if rank == 0 {
		return nil, 0
	}
	var basis mat.Dense
	basis.Mul(vectors.Slice(0, c.n, c.n-rank, c.n).T(), r)
	for k := range rank { // Gram-Schmidt, to clear rounding error
		u := basis.RawRowView(k)
		for j := range k {
			floats.AddScaled(u, -floats.Dot(u, basis.RawRowView(j)), basis.RawRowView(j))
		}
		floats.Scale(1/norm(u), u)
	}
	return &basis, values[c.n-1] / float64(c.n)
}
