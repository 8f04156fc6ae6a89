package model

import (
	"encoding/binary"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/taskfarm-hpc/farm/sampler/model/internal/condense"
	"github.com/taskfarm-hpc/farm/sampler/model/internal/graph"
)

// condense looks for fewer rows that give the same likelihood. It returns the nodes to use in place of
// those that they change.
func (b *builder) condense(likelihood graph.ID) map[graph.ID]graph.ID {
	g, replacements := b.g, map[graph.ID]graph.ID{}
	var sums, weights, rests []graph.ID // each sum over rows is of a fixed weight times the rest
	g.Walk(func(id graph.ID) bool {
		if g.Varies(id) && g.SumsRows(id) {
			weight, rest := g.Ones(graph.Rows), g.Nodes[id].Args[0]
			if n := g.Nodes[rest]; n.Op == graph.Mul && b.isData(n.Args[0]) {
				weight, rest = n.Args[0], n.Args[1]
			}
			sums, weights, rests = append(sums, id), append(weights, weight), append(rests, rest)
		}
		return g.Varies(id)
	}, likelihood)

	// mix adds a mixed column. Until it is replaced, it poses as a parameter, so that nothing absorbs it.
	mix := func(from graph.ID) graph.ID {
		b.recipe.mixed = append(b.recipe.mixed, from)
		column := g.Leaf(graph.Input, graph.Rows, len(b.recipe.mixed))
		replacements[column] = g.Leaf(graph.Column, graph.Rows, len(b.recipe.mixed)-1)
		return column
	}
	if len(sums) == 1 && g.Nodes[rests[0]].Op == graph.Square && b.least(weights[0]) >= 0 {
		if sum, ok := b.factorise(weights[0], g.Nodes[rests[0]].Args[0], mix); ok {
			replacements[sums[0]] = sum
			return replacements
		}
	}
	if key := b.dataIn(rests...); b.fewGroups(key, len(b.rows)/3) {
		for i, sum := range sums {
			replacements[sum] = g.Sum(graph.Rows, g.Mul(mix(weights[i]), rests[i]))
		}
		b.recipe.key, b.recipe.condenser = key, func() condense.Condenser { return condense.Sums(len(sums)) }
	}
	return replacements
}

// factorise condenses Σ weight·residual², by writing the residual as a sum of data times coefficients.
// For a linear model one row for each term is left; a coefficient that differs between groups of rows,
// such as a level's effect or a curve's value at a repeated x, leaves one for each group.
func (b *builder) factorise(weight, residual graph.ID, mix func(graph.ID) graph.ID) (graph.ID, bool) {
	g := b.g
	var local, shared []graph.ID
	coefficients := map[graph.ID]graph.ID{}
	for _, t := range g.Terms(graph.Rows, g.Const(1), residual) {
		c := t.Coefficient
		if g.Varies(t.Rest) {
			c = g.Mul(c, t.Rest)
		}
		if earlier, ok := coefficients[t.Data]; ok {
			c = g.Add(earlier, c)
		} else {
			shared = append(shared, t.Data)
		}
		coefficients[t.Data] = c
	}
	var varying []graph.ID
	shared = slices.DeleteFunc(shared, func(data graph.ID) bool {
		if g.AxisOf(coefficients[data]) == graph.Rows {
			local, varying = append(local, data), append(varying, coefficients[data])
			return true
		}
		return false
	})
	key := b.dataIn(varying...)
	if !b.fewGroups(key, (len(b.rows)/3-len(shared))/max(1, len(local))) {
		return 0, false
	}
	residual = g.Const(0)
	for _, data := range slices.Concat(local, shared) {
		column := mix(g.Mul(g.Apply(graph.Sqrt, weight), data))
		residual = g.Add(residual, g.Mul(coefficients[data], column))
	}
	b.recipe.key = key
	b.recipe.condenser = func() condense.Condenser { return condense.Squares(len(local)+len(shared), len(local)) }
	return g.Sum(graph.Rows, g.Apply(graph.Square, residual)), true
}

// dataIn returns the fixed nodes along the rows that the roots are made of.
func (b *builder) dataIn(roots ...graph.ID) (found []graph.ID) {
	b.g.Walk(func(id graph.ID) bool {
		if b.isData(id) {
			found = append(found, id)
		}
		return b.g.Varies(id) && b.g.AxisOf(id) == graph.Rows
	}, roots...)
	return found
}

// maxGroups bounds the time and memory spent on finding that rows do not repeat.
const maxGroups = 1 << 17

// fewGroups reports whether a key has at most limit values. If it has, some rows of a sample the size of
// a few √limit are all but sure to be alike, so most data is turned down after a glance.
func (b *builder) fewGroups(key []graph.ID, limit int) bool {
	if limit = min(limit, maxGroups); limit < 1 || len(key) == 0 {
		return limit >= 1
	}
	atMost := func(limit int, rows []int32) bool {
		groups := grouper{key: key, values: b.values}
		b.values.Batches(rows, func(_ int, rows []int32) bool {
			groups.assign(rows)
			return len(groups.first) <= limit
		})
		return len(groups.first) <= limit
	}
	sample, rng := make([]int32, 8*int(math.Sqrt(float64(limit)))), rand.New(rand.NewPCG(0, 0))
	for i := range sample {
		sample[i] = b.rows[rng.IntN(len(b.rows))]
	}
	slices.Sort(sample)
	sample = slices.Compact(sample)
	return atMost(len(sample)-1, sample) && atMost(limit, b.rows)
}

// A grouper numbers the distinct values of a key, which it tells apart by a 128-bit hash.
type grouper struct {
	key     []graph.ID
	values  *graph.Evaluator
	numbers map[xxh3.Uint128]int32
	first   []int32 // a row of each group
}

// assign returns the groups of the rows that the evaluator is at.
func (g *grouper) assign(rows []int32) []int32 {
	if g.numbers == nil {
		g.numbers = map[xxh3.Uint128]int32{}
	}
	columns := valuesOf(g.values, g.key)
	groups, bytes := make([]int32, len(rows)), make([]byte, 8*len(columns))
	for i, row := range rows {
		if len(columns) == 0 && len(g.first) > 0 {
			break
		}
		for j, column := range columns {
			binary.LittleEndian.PutUint64(bytes[8*j:], math.Float64bits(column[i]))
		}
		hash := xxh3.Hash128(bytes)
		number, ok := g.numbers[hash]
		if !ok {
			number = int32(len(g.first))
			g.numbers[hash], g.first = number, append(g.first, row)
		}
		groups[i] = number
	}
	return groups
}

func valuesOf(values *graph.Evaluator, ids []graph.ID) [][]float64 {
	columns := make([][]float64, len(ids))
	for i, id := range ids {
		columns[i] = values.Value(id)
	}
	return columns
}
