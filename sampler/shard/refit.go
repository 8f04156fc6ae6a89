package shard

import (
	"errors"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// errUnfit marks a refit that could not be made, as opposed to a failure of the target.
var errUnfit = errors.New("the proposal cannot be refitted")

// refit moves g to the weighted mean of its own proposals. It takes their
// covariance too if the weights leave enough points to estimate one.
func (g Gaussian) refit(s weighted) (Gaussian, error) {
	weights := relative(s.logWeights)
	if weights == nil {
		return g, errUnfit
	}
	n, dim := len(weights), len(g.Mean)
	floats.Scale(float64(n)/floats.Sum(weights), weights)
	mean, cov := moments(mat.NewDense(n, dim, s.points), weights)
	if efficiency(s.logWeights)*float64(n) > float64(10*dim*dim) {
		if refitted, err := newGaussian(mean, cov); err == nil {
			return refitted, nil
		}
	}
	return Gaussian{Mean: mean, root: g.root}, nil
}

// newton climbs from g's mean to the target's mode, and returns the Gaussian
// with the curvature there.
func (g Gaussian) newton(target Target) (Gaussian, error) {
	const (
		mostSteps = 12
		settled   = 0.1 // standard deviations
	)
	for range mostSteps {
		precision, slope, err := g.curvature(target)
		if err != nil {
			return g, err
		}
		next, err := g.reshaped(precision, slope)
		if err != nil {
			return g, errUnfit
		}
		if floats.Norm(next.standardise(g.Mean), 2) < settled {
			return next, nil
		}
		if next.Mean, err = bestAlong(target, g.Mean, next.Mean); err != nil {
			return g, err
		}
		g = next
	}
	return g, errUnfit
}

// curvature returns minus the Hessian, and the gradient, at g's mean and in its
// standardised coordinates. One batch of gradients gives both.
func (g Gaussian) curvature(target Target) (*mat.SymDense, []float64, error) {
	const step = 0.05
	dim := len(g.Mean)
	points := make([]float64, (2*dim+1)*dim)
	for i := range 2*dim + 1 {
		z := make([]float64, dim)
		if i < 2*dim {
			z[i/2] = step * float64(1-2*(i%2))
		}
		g.place(points[i*dim:][:dim], z)
	}
	gradients, err := target.Gradients(points)
	if err != nil {
		return nil, nil, err
	}
	var slopes mat.Dense
	slopes.Mul(mat.NewDense(2*dim+1, dim, gradients), g.root)
	change := func(i, j int) float64 { return (slopes.At(2*i+1, j) - slopes.At(2*i, j)) / (2 * step) }
	precision := mat.NewSymDense(dim, nil)
	for i := range dim {
		for j := range i + 1 {
			precision.SetSym(i, j, (change(i, j)+change(j, i))/2)
		}
	}
	return precision, slopes.RawRowView(2 * dim), nil
}

// bestAlong tries the whole step from one point to another, and its halvings.
func bestAlong(target Target, from, to []float64) ([]float64, error) {
	const halvings = 8
	var points []float64
	for i := range halvings {
		for j := range from {
			points = append(points, from[j]+math.Ldexp(to[j]-from[j], -i))
		}
	}
	values, err := logDensities(target, points)
	if err != nil {
		return nil, err
	}
	return points[floats.MaxIdx(values)*len(from):][:len(from)], nil
}
