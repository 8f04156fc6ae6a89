// Package shard turns draws from subposteriors into draws from the full posterior.
//
// A shard is a random part of the rows, and its subposterior is its likelihood
// times the prior to the power 1/K, so that the K of them multiply to the
// posterior. Multiplying their Gaussian approximations is exact only for
// Gaussians, so here the product is never the answer. It shapes a proposal,
// which is weighed against the full density and fed to independence Metropolis
// chains. The trade: a few more passes over the data, which need no
// communication, buy draws whose R-hat and effective sample size mean what they
// usually do.
//
// Everything is on the unconstrained scale, and nothing here does I/O. Sets of
// points are flat slices, one point after another.
package shard

import (
	"errors"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

var errSingular = errors.New("the covariance is singular")

// Gaussian approximates a posterior or a subposterior.
type Gaussian struct {
	Mean []float64
	root *mat.TriDense // lower triangular; the covariance is root·rootᵀ
}

// Fit returns the Gaussian with the mean and full covariance of draws.
func Fit(draws []float64, dim int) (Gaussian, error) {
	n := len(draws) / dim
	if n <= dim+2 {
		return Gaussian{}, errors.New("there are too few draws for a covariance of so many parameters")
	}
	return newGaussian(moments(mat.NewDense(n, dim, draws), nil))
}

// moments takes weights that sum to the number of points, or nil.
func moments(points *mat.Dense, weights []float64) ([]float64, *mat.SymDense) {
	_, dim := points.Dims()
	mean := make([]float64, dim)
	for j := range mean {
		mean[j] = stat.Mean(mat.Col(nil, j, points), weights)
	}
	var cov mat.SymDense
	stat.CovarianceMatrix(&cov, points, weights)
	return mean, &cov
}

func newGaussian(mean []float64, cov mat.Symmetric) (Gaussian, error) {
	var chol mat.Cholesky
	if !chol.Factorize(cov) {
		return Gaussian{}, errSingular
	}
	g := Gaussian{Mean: mean, root: &mat.TriDense{}}
	chol.LTo(g.root)
	if !finite(floats.Sum(mean) + mat.Sum(g.root)) {
		return Gaussian{}, errSingular
	}
	return g, nil
}

func finite(x float64) bool { return !math.IsNaN(x) && !math.IsInf(x, 0) }

// Covariance returns the full matrix, row by row.
func (g Gaussian) Covariance() []float64 {
	var cov mat.Dense
	cov.Mul(g.root, g.root.T())
	return cov.RawMatrix().Data
}

// place sets x to the point whose standardised coordinates are z.
func (g Gaussian) place(x, z []float64) {
	root := g.root.RawTriangular()
	for i := range x {
		x[i] = g.Mean[i] + floats.Dot(root.Data[i*root.Stride:][:i+1], z[:i+1])
	}
}

// standardise is the inverse of place.
func (g Gaussian) standardise(x []float64) []float64 {
	root := g.root.RawTriangular()
	z := make([]float64, len(x))
	for i := range z {
		row := root.Data[i*root.Stride:]
		z[i] = (x[i] - g.Mean[i] - floats.Dot(row[:i], z[:i])) / row[i]
	}
	return z
}

// reshaped returns the Gaussian whose mean and precision are given in g's
// standardised coordinates. Working there keeps every matrix well conditioned,
// however far apart the parameters' scales are.
func (g Gaussian) reshaped(precision *mat.SymDense, pull []float64) (Gaussian, error) {
	var chol mat.Cholesky
	var cov mat.SymDense
	if !chol.Factorize(precision) || chol.InverseTo(&cov) != nil {
		return Gaussian{}, errSingular
	}
	var mean mat.VecDense
	mean.MulVec(&cov, mat.NewVecDense(len(pull), pull))
	inner, err := newGaussian(mean.RawVector().Data, &cov)
	if err != nil {
		return Gaussian{}, err
	}
	outer := Gaussian{Mean: make([]float64, len(pull)), root: &mat.TriDense{}}
	g.place(outer.Mean, inner.Mean)
	outer.root.MulTri(g.root, inner.root)
	return outer, nil
}

// Combine multiplies Gaussians: precisions add, and weigh the means.
func Combine(parts []Gaussian) (Gaussian, error) {
	frame, dim := parts[0], len(parts[0].Mean)
	precision := mat.NewSymDense(dim, nil)
	pull := make([]float64, dim)
	for _, part := range parts {
		// Row j of factor is the frame's axis j in this part's coordinates.
		factor := mat.NewDense(dim, dim, nil)
		centred := Gaussian{Mean: make([]float64, dim), root: part.root}
		offset := part.standardise(frame.Mean)
		for j := range dim {
			axis := centred.standardise(mat.Col(nil, j, frame.root))
			factor.SetRow(j, axis)
			pull[j] -= floats.Dot(axis, offset)
		}
		precision.SymRankK(precision, 1, factor)
	}
	return frame.reshaped(precision, pull)
}

// Outlier returns the index of a part that lies too far from the combination
// to be explained by the dealing of rows, or -1. Importance weights cannot see
// a mode that the proposal misses, but shards that found different modes can.
func Outlier(parts []Gaussian, combined Gaussian) int {
	// A model that understates the noise spreads honest shards more widely
	// than their own covariances say; separate modes lie much further apart.
	const misfit = 4
	limit := misfit * distuv.ChiSquared{K: float64(len(combined.Mean))}.Quantile(1-1e-3/float64(len(parts)))
	worst := -1
	for k, part := range parts {
		z := part.standardise(combined.Mean)
		if distance := floats.Dot(z, z); distance > limit {
			worst, limit = k, distance
		}
	}
	return worst
}
