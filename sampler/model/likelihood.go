package model

import (
	"maps"

	"github.com/taskfarm-hpc/farm/sampler/model/internal/graph"
	"github.com/taskfarm-hpc/farm/sampler/model/internal/library"
	"github.com/taskfarm-hpc/farm/sampler/model/internal/spec"
)

// A response is a line of the likelihood.
type response struct {
	statement
	mean     graph.ID
	weighted graph.ID // each row's term of the log likelihood
}

// maxCounts is the total of counts up to which the terms of a discrete density can be summed separately.
// They are each about count·log(count), and cancel; beyond it that must happen within each row.
const maxCounts = 1e9

// likelihood builds the responses and returns the log likelihood.
func (b *builder) likelihood(weight graph.ID) graph.ID {
	sum := b.g.Const(0)
	for _, from := range b.spec.Responses {
		r := b.response(from)
		r.weighted = b.g.Mul(weight, r.density)
		sum = b.g.Add(sum, b.g.WeightedSum(graph.Rows, weight, r.density))
		b.responses = append(b.responses, r)
	}
	return sum
}

func (b *builder) response(from *spec.Response) (r response) {
	y := b.data(&from.Entry, from.Observed)
	if b.g.AxisOf(y) != graph.Rows {
		fail(&from.Entry, "the left side must be a column, or an expression of columns")
	}
	b.scan(y, func(row int32, v float64) bool {
		if !finite(v) {
			fail(&from.Entry, "%s is %v at %s", from.Name, v, b.table.locate(row))
		}
		return true
	})
	b.state(&r.statement, newScope(&from.Entry, &r.trace), graph.Rows)
	r.subject, r.variables["y"] = from.Name, y
	r.density = b.g.Const(0)
	b.require(&r.statement, r.dist.Needs)
	b.require(&r.statement, r.dist.Support)

	r.density = b.g.Add(r.density, b.rowDensity(&r.statement))
	r.mean = b.formula(r.at, r.dist.Mean, r.variables)
	return r
}

// rowDensity builds a response's density. With huge counts it rounds each argument once, and keeps the
// terms of each row together, so that their errors cancel as they do.
func (b *builder) rowDensity(st *statement) graph.ID {
	if st.dist.Count == "" {
		return b.formula(st.at, st.dist.Density, st.variables)
	}
	count := b.formula(st.at, st.dist.Count, st.variables)
	if b.g.Varies(count) {
		fail(st.at, "the number of trials must be data, not a parameter")
	}
	if _, most := b.extent(count); most*float64(len(b.rows)) <= maxCounts {
		return b.formula(st.at, st.dist.Density, st.variables)
	}
	keep := func(id graph.ID) graph.ID {
		if !b.g.Varies(id) || b.g.AxisOf(id) != graph.Rows {
			return id
		}
		return b.g.Intern(graph.Node{Op: graph.Keep, Axis: graph.Rows, Args: []graph.ID{id}})
	}
	kept := maps.Clone(st.variables)
	for _, name := range library.Names(st.dist.Signature) {
		kept[name] = keep(kept[name])
	}
	return keep(b.formula(st.at, st.dist.Density, kept))
}

// Responses returns the left sides of the likelihood, as written.
func (d *Data) Responses() []string {
	names := make([]string, len(d.responses))
	for i := range names {
		names[i] = d.responses[i].subject
	}
	return names
}

// A Pointwise evaluates the model row by row. It belongs to one goroutine. Its methods take unconstrained
// parameters, and fill slices with one value for each of its rows.
type Pointwise struct {
	rows   []int32
	data   *Data
	values *graph.Evaluator
}

// Pointwise returns an evaluator of some of Data.Rows, or of all for nil.
func (d *Data) Pointwise(rows []int32) *Pointwise {
	if len(rows) == 0 {
		rows = d.rows
	}
	return &Pointwise{rows, d, d.evaluator()}
}

// LogLik gives each row's log likelihood: weighted, and summed over the responses.
func (p *Pointwise) LogLik(x, dst []float64) {
	p.values.SetInput(x)
	clear(dst)
	for i := range p.data.responses {
		p.add(dst, p.data.responses[i].weighted)
	}
}

// Fitted gives what each row observed of one response, and the mean that the model has for it.
func (p *Pointwise) Fitted(x []float64, response int, observed, mean []float64) {
	p.values.SetInput(x)
	clear(observed)
	clear(mean)
	p.add(observed, p.data.responses[response].variables["y"])
	p.add(mean, p.data.responses[response].mean)
}

func (p *Pointwise) add(dst []float64, id graph.ID) {
	p.values.Batches(p.rows, func(offset int, rows []int32) bool {
		values := p.values.Value(id)
		for i := range rows {
			dst[offset+i] += graph.At(values, i)
		}
		return true
	})
}
