package model

import (
	"math"

	"github.com/taskfarm-hpc/farm/sampler/model/internal/graph"
)

// A grid integrates between every two neighbouring limits that the data has. Running sums then give each
// row's integral as a difference.
type grid struct {
	limits         graph.Axis
	nodes, weights graph.ID
	ends           graph.ID // for each node, the limit that closes its stretch
	from, to       graph.ID // for each row, its limits' places
	adjacent       bool     // every row's limits are neighbours, as in a histogram
}

type gridKey struct {
	from, to graph.ID
	points   int
}

// grid returns nil unless the limits are data with few distinct values.
func (b *builder) grid(from, to graph.ID, points int) *grid {
	key, g := gridKey{from, to, points}, b.g
	if found, ok := b.grids[key]; ok || g.Varies(from) || g.Varies(to) || max(g.AxisOf(from), g.AxisOf(to)) != graph.Rows {
		return found
	}
	b.grids[key] = nil
	limits := b.distinct(maxTabulated, from, to)
	if len(limits) < 2 {
		return nil
	}
	var nodes, weights, ends []float64
	unitNodes, unitWeights := legendre(points / 4)
	for i := 1; i < len(limits); i++ {
		panels(limits[i-1], limits[i], (limits[len(limits)-1]-limits[0])/64, func(start, width float64) {
			for j, s := range unitNodes {
				nodes, weights, ends = append(nodes, start+s*width), append(weights, unitWeights[j]*width), append(ends, float64(i))
			}
		})
	}
	axis, table := g.NewAxis(len(nodes)), g.Table(g.NewAxis(len(limits)), limits)
	place := func(limit graph.ID) graph.ID { return b.position(g.Spread(graph.Rows, limit), table) }
	r := &grid{g.AxisOf(table), g.Table(axis, nodes), g.Table(axis, weights), g.Table(axis, ends), place(from), place(to), true}
	b.scan(g.Sub(r.to, r.from), func(_ int32, span float64) bool {
		r.adjacent = span == 1
		return r.adjacent
	})
	b.grids[key] = r
	return r
}

// panels cuts a stretch into pieces no wider than widest, which narrow towards 0 from above.
func panels(a, b, widest float64, emit func(start, width float64)) {
	const ratio, nearest = 4, 0x1p-80
	middle := a + (b-a)/2
	switch {
	case a == 0 && b > nearest*widest:
		middle = b / ratio
	case a > 0 && b > ratio*a:
		middle = math.Sqrt(a) * math.Sqrt(b)
	case b-a <= widest || middle == a || middle == b:
		emit(a, b-a)
		return
	}
	panels(a, middle, widest, emit)
	panels(middle, b, widest, emit)
}

func (r *grid) integrate(g *graph.Graph, f graph.ID) graph.ID {
	stretches := g.Scatter(r.limits, g.Mul(r.weights, f), r.ends)
	if r.adjacent {
		return g.Gather(stretches, r.to)
	}
	between := func(running graph.ID) graph.ID { return g.Sub(g.Gather(running, r.to), g.Gather(running, r.from)) }
	if !hasSteepTails(g, f) {
		return between(cumulative(g, stretches))
	}
	// A difference keeps its digits only if the sums start in the nearer tail, and a peak has two.
	n := g.Lengths[r.limits]
	below := r.sumInOrder(g, stretches, func(i int) int { return i + 1 }, 0)
	above := r.sumInOrder(g, stretches, func(i int) int { return n + 1 - i }, -1)
	lowerTail := g.Apply(graph.Less, g.Apply(graph.Abs, below), g.Apply(graph.Abs, above))
	return g.Apply(graph.Select, g.Gather(lowerTail, r.from), between(below), g.Neg(between(above)))
}

func cumulative(g *graph.Graph, x graph.ID) graph.ID {
	return g.Intern(graph.Node{Op: graph.Cumulative, Axis: g.AxisOf(x), Args: []graph.ID{x}})
}

// sumInOrder moves each stretch to a place, takes running sums, and reads them at an offset from that place.
// No stretch may go before place 2: sums start at the smaller end, and the zeros make that the first.
func (r *grid) sumInOrder(g *graph.Graph, stretches graph.ID, place func(i int) int, offset int) graph.ID {
	n := g.Lengths[r.limits]
	to, from := make([]float64, n), make([]float64, n)
	for i := range n {
		to[i], from[i] = float64(place(i)), float64(place(i)+offset)
	}
	moved := g.Scatter(g.NewAxis(n+2), stretches, g.Table(r.limits, to))
	return g.Gather(cumulative(g, moved), g.Table(r.limits, from))
}

// hasSteepTails reports whether an integrand can fall off faster than a power of its variable.
func hasSteepTails(g *graph.Graph, f graph.ID) (steep bool) {
	g.Walk(func(id graph.ID) bool {
		if n := g.Nodes[id]; n.Axis != graph.Scalar && (n.Op == graph.Exp || n.Op == graph.InvLogit) {
			_, v := g.Split(n.Args[0])
			steep = steep || g.Varies(v) || g.Nodes[v].Op != graph.LogOrFloor
		}
		return !steep
	}, f)
	return steep
}
