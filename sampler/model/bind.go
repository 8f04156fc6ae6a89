package model

import (
	"fmt"
	"math"
	"slices"

	"github.com/taskfarm-hpc/farm/sampler/model/internal/graph"
	"github.com/taskfarm-hpc/farm/sampler/model/internal/spec"
)

// Data is a model bound to the rows of a table. Any number of goroutines may use it.
type Data struct {
	Plan    *Plan
	Dropped int // rows left out for a missing cell

	table     *Table
	rows      []int32
	g         *graph.Graph
	sources   []graph.Source
	indexes   map[graph.ID]graph.Axis // the nodes whose values are elements of an axis
	priors    []*prior                // each after those it uses
	responses []response
	integrals []integral
	recipe    recipe
}

// Rows returns the rows of the table that are in use. The caller must not change them.
func (d *Data) Rows() []int32 { return d.rows }

func (d *Data) evaluator() *graph.Evaluator { return graph.NewEvaluator(&d.g.Program, &d.sources) }

// A fault is a user's mistake, on its way from deep in an expression up to Bind.
type fault struct{ error }

// Bind checks the given rows of a table, or all for nil, and compiles the model for them. The result
// reads the table's columns in place.
func (m *Model) Bind(t *Table, subset []int32) (d *Data, err error) {
	usage, err := m.spec.Usage(t.Header)
	if err != nil {
		return nil, err
	}
	if err := t.has(usage.Columns); err != nil {
		return nil, err
	}
	d = &Data{table: t.respelled(usage.Spelled), rows: slices.Clone(subset), g: graph.New(), indexes: map[graph.ID]graph.Axis{}}
	if subset == nil {
		d.rows = make([]int32, t.Rows)
		for i := range d.rows {
			d.rows[i] = int32(i)
		}
	}
	defer func() {
		switch r := recover().(type) {
		case nil:
		case fault:
			d, err = nil, r.error
		default:
			panic(r)
		}
	}()
	b := newBuilder(d, m.spec, usage)
	weight := b.selectRows()
	d.g.Least = b.least
	b.declare()
	d.Plan = b.plan(b.likelihood(weight))
	d.g.Least = nil // so that the builder can be collected
	return d, nil
}

// selectRows applies where, missing and weights, and returns the weight. Rows that where leaves out may
// lack any other cell.
func (b *builder) selectRows() graph.ID {
	b.requireRows("there are no rows")
	if where := b.spec.Where; where != nil {
		b.requireCells(b.usage.Where)
		b.keep(where, b.data(where, where.Expr), "true or false", func(v float64) bool { return !math.IsNaN(v) })
		b.requireRows("no row meets where = " + where.Expr.Source)
	}
	b.requireCells(b.usage.Columns)
	b.requireRows("every row has a missing cell")
	weights := b.spec.Weights
	if weights == nil {
		return b.g.Const(1)
	}
	weight := b.data(weights, weights.Expr)
	b.keep(weights, weight, "0 or more", func(v float64) bool { return v >= 0 && !math.IsInf(v, 0) })
	b.requireRows("every weight is 0")
	return weight
}

func (b *builder) requireRows(otherwise string) {
	if len(b.rows) == 0 {
		panic(fault{fmt.Errorf("%s: %s", b.table.Name, otherwise)})
	}
}

func (b *builder) requireCells(columns spec.Columns) {
	kept, err := b.table.complete(b.rows, columns, b.spec.DropMissing)
	if err != nil {
		panic(fault{err})
	}
	b.rows, b.Dropped = kept, b.Dropped+len(b.rows)-len(kept)
}

// keep leaves out the rows at which a node is 0.
func (b *builder) keep(at *spec.Entry, id graph.ID, wanted string, valid func(float64) bool) {
	kept := b.rows[:0]
	b.scan(id, func(row int32, v float64) bool {
		if !valid(v) {
			fail(at, "%s is %v at %s, and must be %s", at.Expr.Source, v, b.table.locate(row), wanted)
		}
		if v != 0 {
			kept = append(kept, row)
		}
		return true
	})
	b.rows = kept
}

// scan calls f with each row and a fixed node's value there, until it returns false.
func (b *builder) scan(id graph.ID, f func(row int32, v float64) bool) {
	b.values.Batches(b.rows, func(_ int, rows []int32) bool {
		values := b.values.Value(id)
		for i, row := range rows {
			if !f(row, graph.At(values, i)) {
				return false
			}
		}
		return true
	})
}

// extent returns the least and greatest values of a fixed node; both are NaN if any value is.
func (b *builder) extent(id graph.ID) (least, greatest float64) {
	known, ok := b.extents[id]
	if !ok {
		known = [2]float64{math.Inf(1), math.Inf(-1)}
		b.values.Batches(b.rows, func(int, []int32) bool {
			values := b.values.Value(id)
			known = [2]float64{min(known[0], slices.Min(values)), max(known[1], slices.Max(values))}
			return b.g.AxisOf(id) == graph.Rows
		})
		b.extents[id] = known
	}
	return known[0], known[1]
}

func (b *builder) least(id graph.ID) float64 {
	least, _ := b.extent(id)
	return least
}

// distinct returns the sorted values that some fixed nodes take, or nil if there are more than limit.
func (b *builder) distinct(limit int, ids ...graph.ID) []float64 {
	var values []float64
	seen := map[float64]bool{}
	for _, id := range ids {
		last := math.NaN()
		b.scan(id, func(_ int32, v float64) bool {
			if v != last && !seen[v] {
				seen[v], values = true, append(values, v)
			}
			last = v
			return len(values) <= limit
		})
	}
	if len(values) > limit || !finite(values...) {
		return nil
	}
	slices.Sort(values)
	return values
}
