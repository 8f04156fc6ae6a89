package sampler

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// eigen returns a's eigenvalues, ascending, and its eigenvectors as columns.
func eigen(a *mat.SymDense) (values []float64, vectors *mat.Dense, ok bool) {
	var e mat.EigenSym
	if !allFinite(a.RawSymmetric().Data) || !e.Factorize(a, true) {
		return nil, nil, false
	}
	vectors = new(mat.Dense)
	e.VectorsTo(vectors)
	return e.Values(nil), vectors, true
}

// unitDiagonal divides a's rows and columns by the roots of its diagonal's
// magnitudes, which it also returns.
func unitDiagonal(a *mat.SymDense) (*mat.SymDense, []float64) {
	roots := make([]float64, a.SymmetricDim())
	for i := range roots {
		roots[i] = math.Sqrt(math.Abs(a.At(i, i)))
	}
	return symmetric(len(roots), func(i, j int) float64 { return a.At(i, j) / roots[i] / roots[j] }), roots
}

func symmetric(n int, entry func(i, j int) float64) *mat.SymDense {
	a := mat.NewSymDense(n, nil)
	for i := range n {
		for j := i; j < n; j++ {
			a.SetSym(i, j, entry(i, j))
		}
	}
	return a
}

// gram returns the inner products of a's rows, with ridge added to the diagonal.
func gram(a *mat.Dense, ridge float64) *mat.SymDense {
	n, _ := a.Dims()
	g := symmetric(n, func(i, j int) float64 { return floats.Dot(a.RawRowView(i), a.RawRowView(j)) })
	for i := range n {
		g.SetSym(i, i, g.At(i, i)+ridge)
	}
	return g
}

// scaledColumns returns a copy of vectors with column k times values[k]^power.
func scaledColumns(vectors *mat.Dense, values []float64, power float64) *mat.Dense {
	factors := make([]float64, len(values))
	for k, v := range values {
		factors[k] = math.Pow(v, power)
	}
	scaled := mat.DenseCopyOf(vectors)
	for i := range values {
		floats.Mul(scaled.RawRowView(i), factors)
	}
	return scaled
}
