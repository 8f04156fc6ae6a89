package machine

import (
	"slices"

	"github.com/taskfarm-hpc/farm/sampler/model/internal/graph"
	"github.com/taskfarm-hpc/farm/sampler/model/internal/vector"
)

// emitRows compiles the loop over rows. Each sum is taken as soon as its terms exist, and each buffer is
// used again as soon as it is free, so that few are in the cache at a time.
func (c *compiler) emitRows() {
	var values []graph.ID
	sumsAfter := map[graph.ID][]graph.ID{}
	pending := make([]int, len(c.g.Nodes)) // uses that are still to come
	for _, id := range c.order {
		if c.stages[id] != during {
			continue
		}
		for _, arg := range c.g.Nodes[id].Args {
			pending[arg]++
		}
		if c.g.SumsRows(id) {
			last := c.lastComputed(c.g.Nodes[id].Args)
			sumsAfter[last] = append(sumsAfter[last], id)
		} else if c.isTemporary(id) {
			values = append(values, id)
		}
	}

	var free [][]float64
	release := func(user graph.ID) {
		for _, arg := range c.g.Nodes[user].Args {
			if pending[arg]--; pending[arg] == 0 && c.isTemporary(arg) {
				free = append(free, c.vectors[arg])
			}
		}
	}
	c.emitSums(none, sumsAfter[none])
	for _, id := range values {
		release(id)
		if len(free) == 0 {
			free = append(free, aligned(vector.Room(c.Block)))
		}
		c.vectors[id], free = free[len(free)-1], free[:len(free)-1]
		c.call(id, c.arguments(id))
		c.emitSums(id, sumsAfter[id])
		for _, sum := range sumsAfter[id] {
			release(sum)
		}
	}
}

const none graph.ID = -1

func (c *compiler) isTemporary(id graph.ID) bool {
	n := c.g.Nodes[id]
	return c.stages[id] == during && n.Axis == graph.Rows && len(n.Args) > 0
}

func (c *compiler) lastComputed(ids []graph.ID) graph.ID {
	last := none
	for _, id := range ids {
		if c.isTemporary(id) {
			last = max(last, id)
		}
	}
	return last
}

// emitSums takes the sums that were waiting for one value; its dot products share passes.
func (c *compiler) emitSums(value graph.ID, sums []graph.ID) {
	var dots []graph.ID
	for _, id := range sums {
		if value != none && c.g.Nodes[id].Op == graph.Dot {
			dots = append(dots, id)
		} else {
			c.call(id, c.arguments(id))
		}
	}
	for few := range slices.Chunk(dots, vector.MaxDots) {
		c.call(few[0], c.dots(value, few))
	}
}

func (c *compiler) call(id graph.ID, args *vector.Args) {
	chosen := c.choose(&c.g.Nodes[id])
	c.rows = append(c.rows, call{chosen.kernel, args})
	c.cost += chosen.cost * float64(max(1, len(args.Terms)))
}
