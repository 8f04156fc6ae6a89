package model

import (
	"errors"
	"math"

	"github.com/taskfarm-hpc/farm/sampler/model/internal/graph"
	"github.com/taskfarm-hpc/farm/sampler/model/internal/machine"
	"github.com/taskfarm-hpc/farm/sampler/model/internal/vector"
)

// A Reducer combines every member's values with merge, in the members' order, and gives all the result.
// Merge is associative; it may overwrite or extend left, and does not keep right. Lengths differ, and may
// be 0. The result is only read, until the next call.
type Reducer = func(values []float64, merge func(left, right []float64) []float64) ([]float64, error)

// A Part is one member's share of a shard. Members hold consecutive chunks, in order.
type Part struct {
	First      int         // the number of Chunks[0] in its shard
	Chunks     [][]float64 // used in place and only read; there may be none
	PriorPower float64     // the prior and Jacobian are raised to this; 0 means 1
	Width      int         // of the kernels; 0 means Width()
	Reduce     Reducer     // nil when one member holds every chunk
}

// A Density is a shard's log posterior on the unconstrained scale. It belongs to one goroutine.
type Density struct {
	plan    *Plan
	part    Part
	kernels *vector.Set
	chunks  []machine.Chunk
	values  *graph.Evaluator

	totals      []float64        // nil until the members have shared them
	runners     [modes]*runner   // compiled on first use
	constrainer *machine.Machine // likewise
}

// A mode is what a machine computes besides the log density.
type mode int

const (
	valueOnly mode = iota
	withGradient
	withCautiousGradient // slower, for when something overflows on the way, as in 1/(1 + exp(1000))
	modes
)

type runner struct {
	*machine.Machine
	tree  machine.Tree
	merge func(left, right []float64) []float64
	list  []float64
}

// Density returns one member's density.
func (p *Plan) Density(part Part) (*Density, error) {
	kernels, err := vector.ForWidth(part.Width)
	if err != nil {
		return nil, err
	}
	if part.PriorPower == 0 {
		part.PriorPower = 1
	}
	d := &Density{plan: p, part: part, kernels: kernels, values: graph.NewEvaluator(&p.Code.Program, nil)}
	d.chunks = make([]machine.Chunk, len(part.Chunks))
	for i, packed := range part.Chunks {
		if d.chunks[i], err = p.Code.Layout.Open(packed); err != nil {
			return nil, err
		}
	}
	return d, nil
}

// compile returns a machine whose results are the log density and, if asked, each transform's gradient.
func (p *Plan) compile(priorPower float64, kernels *vector.Set, m mode) *machine.Machine {
	g := graph.Open(p.Code.Program)
	roots := []graph.ID{g.Add(p.Code.Likelihood, g.Times(priorPower, p.Code.Prior))}
	if m != valueOnly {
		var inputs []graph.ID
		for _, t := range p.Code.Transforms {
			inputs = append(inputs, t.Input)
		}
		roots = append(roots, g.Gradient(roots[0], inputs, m == withCautiousGradient)...)
	}
	return machine.Compile(g, roots, p.Dim(), p.Code.Layout, kernels)
}

// Dim returns the number of coordinates.
func (d *Density) Dim() int { return d.plan.Dim() }

// LogDensity returns the log density at x, or −Inf outside its support, and fills grad unless that is
// nil. All members must call it together, and get the same bits. An error means that the run must stop.
func (d *Density) LogDensity(x, grad []float64) (float64, error) {
	if grad == nil {
		return d.run(valueOnly, x, nil)
	}
	v, err := d.run(withGradient, x, grad)
	if err == nil && possible(v) && !finite(grad[:d.Dim()]...) {
		_, err = d.run(withCautiousGradient, x, grad)
	}
	return v, err
}

func (d *Density) run(m mode, x, grad []float64) (float64, error) {
	if d.runners[m] == nil {
		if err := d.shareTotals(); err != nil {
			return 0, err
		}
		d.runners[m] = d.newRunner(m)
	}
	r := d.runners[m]
	copy(r.Input, x)
	r.Begin()
	if err := d.sum(r); err != nil {
		return 0, err
	}
	r.Finish()
	d.plan.place(grad, r.Results[1:])
	if v := r.Results[0][0]; possible(v) {
		return v, nil
	}
	return math.Inf(-1), nil
}

// place copies one result for each transform to its coordinates.
func (p *Plan) place(dst []float64, results [][]float64) {
	for i, result := range results {
		if offset := p.Code.Transforms[i].Offset; len(result) == 1 {
			dst[offset] = result[0]
		} else {
			copy(dst[offset:], result)
		}
	}
}

// sum leaves the sums over all the shard's rows in the machine.
func (d *Density) sum(r *runner) (err error) {
	if len(d.chunks) == 1 && d.part.Reduce == nil {
		r.SumChunk(d.chunks)
		return nil
	}
	r.list = r.list[:0]
	for i := range d.chunks {
		r.SumChunk(d.chunks[i:])
		r.list = r.tree.Push(r.list, d.part.First+i, r.Sums)
	}
	all := r.list
	if d.part.Reduce != nil {
		if all, err = d.part.Reduce(r.list, r.merge); err != nil {
			return err
		}
	}
	r.tree.Total(r.Sums, all)
	return nil
}

// shareTotals gets the shard's fixed totals from the member that holds its first chunk.
func (d *Density) shareTotals() (err error) {
	if d.totals != nil {
		return nil
	}
	var totals []float64
	if len(d.chunks) > 0 {
		totals = append(totals, d.chunks[0].Totals...)
	}
	if d.part.Reduce != nil {
		if totals, err = d.part.Reduce(totals, func(left, right []float64) []float64 { return append(left, right...) }); err != nil {
			return err
		}
	}
	size := 0
	for _, n := range d.plan.Code.Totals {
		size += n
	}
	if len(totals) != size {
		return errors.New("the members do not hold the chunks of one shard")
	}
	d.totals = append([]float64{}, totals...)
	return nil
}

func (d *Density) newRunner(wanted mode) *runner {
	m := d.plan.compile(d.part.PriorPower, d.kernels, wanted)
	rest := d.totals
	for i, total := range m.Totals {
		copy(total, rest)
		rest = rest[d.plan.Code.Totals[i]:]
	}
	m.Prepare()
	tree := machine.Tree{Width: len(m.Sums)}
	return &runner{Machine: m, tree: tree, merge: tree.Merge}
}
