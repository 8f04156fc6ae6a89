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
	running := g.Intern(graph.Node{Op: graph.Cumulative, Axis: r.limits, Args: []graph.ID{stretches}})
	return g.Sub(g.Gather(running, r.to), g.Gather(running, r.from))
}
