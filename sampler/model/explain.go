package model

import (
	"fmt"
	"math"
	"strings"

	"github.com/taskfarm-hpc/farm/sampler/model/internal/graph"
)

// impossible is the log density below which only a logarithm of zero can lie.
const impossible = -1e290

func possible(logDensity float64) bool { return logDensity > impossible && logDensity < math.Inf(1) }

func finite(values ...float64) bool {
	for _, v := range values {
		if !(math.Abs(v) <= math.MaxFloat64) {
			return false
		}
	}
	return true
}

// Explain says why the density is not finite at the unconstrained point x: it names the expression and
// the first row at fault. It returns nil if every term is finite.
func (d *Data) Explain(x []float64) error {
	values := d.evaluator()
	values.SetInput(x)
	for _, p := range d.priors {
		for i, v := range values.Value(p.density) {
			if place := ""; !possible(v) {
				if p.Labels != nil {
					place = " for " + p.Labels[i]
				}
				return d.blame(&p.statement, values, p.axis, i, place)
			}
		}
	}
	var err error
	values.Batches(d.rows, func(_ int, rows []int32) bool {
		for i, row := range rows {
			for j := range d.responses {
				if st := &d.responses[j].statement; !possible(graph.At(values.Value(st.density), i)) {
					err = d.blame(st, values, graph.Rows, i, " at "+d.table.locate(row))
					return false
				}
			}
		}
		return true
	})
	return err
}

// blame finds why element i of a statement is impossible: the innermost expression that is not finite,
// or else a need that fails, or else the values themselves.
func (d *Data) blame(st *statement, values *graph.Evaluator, axis graph.Axis, i int, place string) error {
	for _, t := range st.trace {
		elements := values.Value(t.id)
		if d.g.AxisOf(t.id) == axis {
			elements = elements[i : i+1]
		}
		for _, v := range elements {
			if !finite(v) {
				return t.at.Errorf("%s is %v%s", t.expr.Source, v, place)
			}
		}
	}
	for _, n := range st.needs {
		if graph.At(values.Value(n.holds), i) == 0 {
			return st.unmet(n, values, i, place)
		}
	}
	args := make([]string, len(st.args))
	for j, arg := range st.args {
		args[j] = fmt.Sprintf("%.6g", graph.At(values.Value(arg), i))
	}
	return st.at.Errorf("%s(%s) gives no finite density to %.6g%s",
		st.name, strings.Join(args, ", "), graph.At(values.Value(st.variables["y"]), i), place)
}
