package model

import (
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/taskfarm-hpc/farm/sampler/model/internal/graph"
	"github.com/taskfarm-hpc/farm/sampler/model/internal/machine"
	"github.com/taskfarm-hpc/farm/sampler/model/internal/vector"
)

// A Shard is a share of the rows, from which chunks are made on demand. Any number of goroutines may use it.
type Shard struct {
	data      *Data
	dealt     int
	rows      []int32     // of the table, one for each row of the chunks
	mixed     [][]float64 // their condensed columns
	totals    []float64
	chunkRows int
}

// Deal divides the rows among k shards at random, in numbers that differ by at most one.
func (d *Data) Deal(k int, seed uint64) []*Shard {
	if k == 1 {
		return []*Shard{d.shard(d.rows)}
	}
	owners := make([]int32, len(d.rows))
	for i := range owners {
		owners[i] = int32(i % k)
	}
	rand.New(rand.NewPCG(seed, uint64(k))).Shuffle(len(owners), func(i, j int) { owners[i], owners[j] = owners[j], owners[i] })
	rows := sortedBy(d.rows, owners, k)
	shards := make([]*Shard, k)
	for i := range shards {
		size := (len(d.rows) + k - 1 - i) / k
		shards[i], rows = d.shard(rows[:size]), rows[size:]
	}
	return shards
}

// sortedBy returns the items in the order of their keys, which are below n, and otherwise as they were.
func sortedBy[T any](items []T, keys []int32, n int) []T {
	starts := make([]int, n+1)
	for _, key := range keys {
		starts[key+1]++
	}
	for i := range n {
		starts[i+1] += starts[i]
	}
	sorted := make([]T, len(items))
	for i, key := range keys {
		sorted[starts[key]] = items[i]
		starts[key]++
	}
	return sorted
}

func (d *Data) shard(rows []int32) *Shard {
	s := &Shard{data: d, dealt: len(rows), rows: rows}
	values := d.evaluator()
	s.total(values)
	if d.recipe.condenser != nil && len(rows) > 0 {
		s.condense(values)
	}
	s.sortByLevel(values)

	// A chunk costs a little for each sum that it returns, and a few hundred share out evenly enough.
	const block = machine.Block
	s.chunkRows = (max(2000, 16*d.recipe.levels, len(s.rows)/256+1) + block - 1) / block * block
	return s
}

func (s *Shard) total(values *graph.Evaluator) {
	for _, size := range s.data.Plan.Code.Totals {
		s.totals = append(s.totals, make([]float64, size)...)
	}
	values.Batches(s.rows, func(int, []int32) bool {
		rest := s.totals
		for _, part := range valuesOf(values, s.data.recipe.totals) {
			floats.Add(rest[:len(part)], part)
			rest = rest[len(part):]
		}
		return true
	})
}

func (s *Shard) condense(values *graph.Evaluator) {
	r := &s.data.recipe
	condenser, groups := r.condenser(), grouper{key: r.key, values: values}
	values.Batches(s.rows, func(_ int, rows []int32) bool {
		condenser.Add(valuesOf(values, r.mixed), groups.assign(rows))
		return true
	})
	s.mixed, s.rows = condenser.Rows()
	for i, group := range s.rows {
		s.rows[i] = groups.first[group]
	}
}

// sortByLevel makes long runs in the two indexes that have most levels: rows with the same element in
// the first and, among those, the same or consecutive ones in the second.
func (s *Shard) sortByLevel(values *graph.Evaluator) {
	indexes := slices.Clone(s.data.recipe.indexes)
	levels := func(index graph.ID) int { return s.data.g.Lengths[s.data.indexes[index]] }
	slices.SortStableFunc(indexes, func(a, b graph.ID) int { return levels(b) - levels(a) })
	if len(indexes) == 0 {
		return
	}
	if len(indexes) > 1 {
		s.sort(s.elements(values, indexes[1]), levels(indexes[1]))
		if turns := takeTurns(s.elements(values, indexes[0]), s.elements(values, indexes[1]), levels(indexes[0])); turns != nil {
			s.sort(turns, vector.Granule)
		}
	}
	s.sort(s.elements(values, indexes[0]), levels(indexes[0]))
}

// takeTurns numbers the rows within each pair of elements, given in the order of the second. It returns
// nil if no pair repeats, or one has so many rows that they make a good run as they are.
func takeTurns(first, second []int32, levels int) []int32 {
	type pair struct{ second, turn int32 }
	last, repeats := slices.Repeat([]pair{{second: -1}}, levels), false
	for i, element := range first {
		p := &last[element]
		if p.second != second[i] {
			*p = pair{second[i], 0}
		} else if p.turn, repeats = p.turn+1, true; p.turn == vector.Granule {
			return nil
		}
		first[i] = p.turn
	}
	if !repeats {
		return nil
	}
	return first
}

func (s *Shard) elements(values *graph.Evaluator, index graph.ID) []int32 {
	elements := make([]int32, 0, len(s.rows))
	values.Batches(s.rows, func(int, []int32) bool {
		for _, element := range values.Value(index) {
			elements = append(elements, int32(element))
		}
		return true
	})
	return elements
}

func (s *Shard) sort(keys []int32, n int) {
	s.rows = sortedBy(s.rows, keys, n)
	for i, column := range s.mixed {
		s.mixed[i] = sortedBy(column, keys, n)
	}
}

// Rows returns the number of rows that the shard was dealt.
func (s *Shard) Rows() int { return s.dealt }

// Chunks returns the number of chunks, which is at least 1 and depends only on the data.
func (s *Shard) Chunks() int { return max(1, (len(s.rows)+s.chunkRows-1)/s.chunkRows) }

// Chunk makes chunk i. It must travel bit for bit, and runs fastest when it starts on a 64-byte boundary.
func (s *Shard) Chunk(i int) []float64 {
	start, totals := i*s.chunkRows, s.totals
	if i > 0 {
		totals = nil
	}
	values, copied := s.data.evaluator(), slices.Concat(s.data.recipe.columns, s.data.recipe.indexes)
	return s.data.Plan.Code.Layout.Pack(min(s.chunkRows, len(s.rows)-start), totals, func(from, to int, fields [][]float64) {
		for j, column := range s.mixed {
			copy(fields[j], column[start+from:])
		}
		values.Batches(s.rows[start+from:start+to], func(offset int, _ []int32) bool {
			for j, id := range copied {
				copy(fields[len(s.mixed)+j][offset:], values.Value(id))
			}
			return true
		})
	})
}

// Operations estimates the work in one gradient that a group can share, in nanoseconds of one core.
func (s *Shard) Operations() float64 {
	return machine.Cost(&s.data.Plan.Code.Program) * float64(len(s.rows))
}
