package model

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/taskfarm-hpc/farm/sampler/model/internal/graph"
	"github.com/taskfarm-hpc/farm/sampler/model/internal/spec"
)

// An integral is kept with what it takes to check it.
type integral struct {
	at          *spec.Entry
	source      string
	points      int
	used, finer graph.ID // finer has twice the points
	swept       graph.ID
}

// CheckIntegrals returns an error if, at the unconstrained point x, an integral changes when its rule is
// refined: a little for many rows, or a lot for a few. It takes milliseconds.
func (d *Data) CheckIntegrals(x []float64) error {
	for _, in := range d.integrals {
		if err := cmp.Or(d.refine(in, x), d.sweep(in, x)); err != nil {
			return err
		}
	}
	return nil
}

// someRows returns up to n rows, spread through the data.
func (d *Data) someRows(n int) (rows []int32) {
	for few := range slices.Chunk(d.rows, (len(d.rows)+n-1)/n) {
		rows = append(rows, few[len(rows)*7919%len(few)])
	}
	return rows
}

func (d *Data) refine(in integral, x []float64) (err error) {
	const tolerance = 1e-6
	values := d.evaluator()
	values.SetInput(x)
	values.Batches(d.someRows(20_000), func(_ int, rows []int32) bool {
		used, finer := values.Value(in.used), values.Value(in.finer)
		// An integrand that changes sign can leave next to nothing, so errors are also set against the largest.
		floor := 1e-6 * max(slices.Max(finer), -slices.Min(finer), 0)
		if math.IsNaN(floor) {
			floor = 0
		}
		for i, want := range finer {
			if got := graph.At(used, i); math.Abs(got-want) > tolerance*max(math.Abs(want), floor) {
				err = in.inaccurate(got, want, "twice the", d.table.locate(rows[min(i, len(rows)-1)]))
			}
		}
		return err == nil
	})
	return err
}

// sweep finds a peak so narrow that it falls between the points of both rules, which then agree.
func (d *Data) sweep(in integral, x []float64) (err error) {
	const tolerance, panelsPerPoint = 1e-3, 32
	nodes, weights := legendre(8)
	values, input := d.evaluator(), append(slices.Clone(x), 0)
	values.SetInput(input)
	values.Batches(d.someRows(8), func(_ int, rows []int32) bool {
		used := slices.Clone(values.Value(in.used))
		n := max(len(used), len(values.Value(in.swept)))
		sums, sizes, points := make([]float64, n), make([]float64, n), 0
		panels(0, 1, 1/float64(panelsPerPoint*in.points), func(start, width float64) {
			for j, s := range nodes {
				input[len(x)], points = start+s*width, points+1
				values.SetInput(input)
				for i := range n {
					term := weights[j] * width * graph.At(values.Value(in.swept), i)
					sums[i], sizes[i] = sums[i]+term, sizes[i]+math.Abs(term)
				}
			}
		})
		floor := 1e-12 * slices.MaxFunc(sizes, cmp.Compare) // which passes over NaN
		for i, want := range sums {
			if got := graph.At(used, i); math.Abs(got-want) > max(tolerance*sizes[i], floor) {
				err = in.inaccurate(got, want, fmt.Sprint(points), d.table.locate(rows[min(i, len(rows)-1)]))
			}
		}
		return false
	})
	return err
}

func (in integral) inaccurate(got, want float64, points, place string) error {
	return in.at.Errorf("%s is not accurate: it is %.8g, but %.8g with %s points, for %s; "+
		"raise quadrature_points at the top of the model, or split the integral where its integrand is not smooth",
		in.source, got, want, points, place)
}
