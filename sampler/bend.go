package sampler

import (
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

const (
	bendLimit = 24 // coordinates
	maxBends  = 8
	maxTerms  = 10
	thinRidge = 0.4 // the stretch below which a direction may be bent
)

// bend is a change of variables that straightens a curved ridge, such as the
// parameters of a nonlinear fit trade off along. It shifts each point across the
// ridge by a polynomial in its distances along wider directions. The shift leaves
// those distances alone, so the Jacobian is 1.
type bend struct {
	Center, Across []float64
	Along          [][]float64 // distance k is Along[k]·(x - Center)
	Terms          []term
}

// term is a product of three distances, of which the last may be absent.
type term struct {
	Coefficient float64
	I, J, K     int
}

// absent indexes a distance that is always 1.
const absent = bendLimit

// shift moves x outwards for a sign of 1 and inwards for -1. It returns the
// polynomial's slope in each distance.
func (b bend) shift(x []float64, sign float64) (slopes [absent + 1]float64) {
	t := [absent + 1]float64{absent: 1}
	for k, along := range b.Along {
		for i, a := range along {
			t[k] += a * (x[i] - b.Center[i])
		}
	}
	value := 0.0
	for _, m := range b.Terms {
		value += m.Coefficient * t[m.I] * t[m.J] * t[m.K]
		slopes[m.I] += m.Coefficient * t[m.J] * t[m.K]
		slopes[m.J] += m.Coefficient * t[m.I] * t[m.K]
		slopes[m.K] += m.Coefficient * t[m.I] * t[m.J]
	}
	floats.AddScaled(x, sign*value, b.Across)
	return slopes
}

// moveInwards turns an outer point and its gradient into inner ones.
func (b bend) moveInwards(x, grad []float64) (logJacobian float64) {
	slopes, force := b.shift(x, -1), floats.Dot(b.Across, grad)
	for k, along := range b.Along {
		floats.AddScaled(grad, slopes[k]*force, along)
	}
	return 0
}

// fitBend bends direction k of a dense metric, whose directions run from thin to
// wide, if the draws plainly curve that way.
func fitBend(m Metric, k int, draws, gradients [][]float64) (bend, bool) {
	c := newCloud(m, draws, gradients)
	part := func(rows *mat.Dense, u []float64) []float64 {
		column := make([]float64, c.n)
		for i := range column {
			column[i] = floats.Dot(rows.RawRowView(i), u)
		}
		return column
	}
	b := bend{Center: mean(draws), Across: floats.MulTo(make([]float64, c.d), m.Directions[k], m.Scale)}
	floats.Scale(m.Stretch[k], b.Across)
	// The gradients across the ridge have mean zero all along it, and soak up nearly all the noise.
	known := [][]float64{filled(c.n, 1)}
	var distances [][]float64
	for j, u := range m.Directions {
		if j <= k {
			known = append(known, part(c.g, u))
			continue
		}
		along := floats.DivTo(make([]float64, c.d), u, m.Scale)
		floats.Scale(1/m.Stretch[j], along)
		b.Along, distances = append(b.Along, along), append(distances, part(c.x, u))
	}
	terms, columns := monomials(distances)
	chosen, coefficients := selectColumns(part(c.x, m.Directions[k]), slices.Concat(known, distances), columns)
	for i, j := range chosen {
		terms[j].Coefficient = coefficients[i]
		b.Terms = append(b.Terms, terms[j])
	}
	return b, len(b.Terms) > 0
}

// monomials returns the products of two distances, and of a square with a
// distance, with their values at each draw.
func monomials(distances [][]float64) (terms []term, columns [][]float64) {
	for i, a := range distances {
		for j, b := range distances {
			product := floats.MulTo(make([]float64, len(a)), a, b)
			if i <= j {
				terms, columns = append(terms, term{I: i, J: j, K: absent}), append(columns, product)
			}
			terms, columns = append(terms, term{I: i, J: j, K: i}), append(columns, floats.MulTo(make([]float64, len(a)), product, a))
		}
	}
	return terms, columns
}

// selectColumns regresses y on the known columns and, by forward selection, on
// those candidates that explain a useful amount, and far more than chance would.
// It returns their indices and coefficients.
func selectColumns(y []float64, known, candidates [][]float64) (chosen []int, coefficients []float64) {
	n := len(y)
	// What the columns taken so far leave of every column, and of y.
	left := slices.Concat(candidates, known, [][]float64{y})
	for i := range left {
		left[i] = slices.Clone(left[i])
	}
	take := func(j int) {
		u := floats.ScaleTo(make([]float64, n), 1/norm(left[j]), left[j])
		for _, v := range left {
			floats.AddScaled(v, -floats.Dot(u, v), u)
		}
	}
	for j := range known {
		take(len(candidates) + j)
	}
	for miss := left[len(left)-1]; len(chosen) < min(maxTerms, (n-len(known))/5); {
		best, most := -1, max(0.002*float64(n), 12*floats.Dot(miss, miss)/float64(n))
		for j, v := range left[:len(candidates)] {
			p, size := floats.Dot(v, miss), floats.Dot(v, v)
			if size > 1e-3*float64(n) && p*p/size > most {
				best, most = j, p*p/size
			}
		}
		if best < 0 {
			break
		}
		chosen, known = append(chosen, best), append(known, candidates[best])
		take(best)
	}
	var solution mat.VecDense
	design := mat.NewDense(len(known), n, slices.Concat(known...))
	if len(chosen) == 0 || solution.SolveVec(design.T(), mat.NewVecDense(n, y)) != nil {
		return nil, nil
	}
	return chosen, solution.RawVector().Data[len(known)-len(chosen):]
}
