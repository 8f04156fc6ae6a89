package diagnose

import (
	"cmp"
	"math"
	"slices"
	"sync/atomic"

	"gonum.org/v1/gonum/mathext"
)

// ranker sorts values and gives each the normal score of its rank.
type ranker struct {
	table             []float64 // the score of each whole and half rank
	sorted, distances []float64
	order, byDistance []int32
	keys, spare       []uint64
}

// newRanker makes room to sort capacity values and to score n.
func newRanker(capacity, n int) *ranker {
	return &ranker{
		table: scoreTable(n), sorted: make([]float64, capacity), order: make([]int32, capacity),
		distances: make([]float64, n), byDistance: make([]int32, n),
		keys: make([]uint64, capacity), spare: make([]uint64, capacity),
	}
}

// lastTable spares a run of many small fits from working out the same scores.
var lastTable atomic.Pointer[[]float64]

func scoreTable(n int) []float64 {
	if t := lastTable.Load(); t != nil && len(*t) == 2*n {
		return *t
	}
	table := make([]float64, 2*n)
	for i := range n {
		score := mathext.NormalQuantile((float64(i)/2 + 1 - 3.0/8) / (float64(n) + 1.0/4))
		table[i], table[2*n-2-i] = score, -score
	}
	lastTable.Store(&table)
	return table
}

// sort returns x's values in order, valid until the next call. It radix-sorts
// them by their place in the range, to 18 bits, and then compares the few that
// share a place. That is several times faster than comparing them all.
func (r *ranker) sort(x []float64) []float64 {
	const bits, mask = 9, 1<<9 - 1
	n := len(x)
	low, high := x[0], x[0]
	for _, v := range x {
		if v < low {
			low = v
		}
		if v > high {
			high = v
		}
	}
	scale := (1<<(2*bits) - 1) / (high - low)
	keys, spare := r.keys[:n], r.spare[:n]
	var starts [2][mask + 1]int32
	for i, v := range x {
		var place uint64
		if p := (v - low) * scale; p < 1<<(2*bits) { // false for NaN, from a range of 0 or Inf
			place = uint64(int64(p))
		}
		keys[i] = place<<32 | uint64(i)
		starts[0][place&mask]++
		starts[1][place>>bits&mask]++
	}
	for pass := range starts {
		start, at := &starts[pass], int32(0)
		for digit, count := range start {
			start[digit], at = at, at+count
		}
		shift := uint(32+pass*bits) & 63
		for _, key := range keys {
			digit := key >> shift & mask
			spare[start[digit]] = key
			start[digit]++
		}
		keys, spare = spare, keys
	}
	r.sorted, r.order = r.sorted[:n], r.order[:n]
	for i := 0; i < n; i++ {
		if i+1 < n && keys[i]>>32 == keys[i+1]>>32 && keys[i]>>32 != keys[max(i, 1)-1]>>32 || i == 0 {
			sortPlace(keys[i:], x)
		}
		r.order[i] = int32(uint32(keys[i]))
		r.sorted[i] = x[uint32(keys[i])]
	}
	return r.sorted
}

// sortPlace sorts by value the leading keys that share a place.
func sortPlace(keys []uint64, x []float64) {
	n := 1
	for n < len(keys) && keys[n]>>32 == keys[0]>>32 {
		n++
	}
	slices.SortFunc(keys[:n], func(a, b uint64) int { return cmp.Compare(x[uint32(a)], x[uint32(b)]) })
}

// scores sets dst to the scores of the values last sorted.
func (r *ranker) scores(dst []float64) { r.assign(dst, r.sorted, r.order) }

// foldedScores sets dst to the scores of their distances from the median, which
// it puts in order by merging outwards.
func (r *ranker) foldedScores(dst []float64) {
	sorted := r.sorted
	n := len(sorted)
	median := (sorted[n/2-1] + sorted[n/2]) / 2
	below, above := n/2-1, n/2
	for i := range n {
		next := above
		if below >= 0 && above < n {
			var nearer int
			if median-sorted[below] < sorted[above]-median {
				nearer = 1
			}
			next -= nearer * (above - below)
			below, above = below-nearer, above+1-nearer
		} else if below >= 0 {
			next, below = below, below-1
		} else {
			above++
		}
		r.distances[i], r.byDistance[i] = math.Abs(sorted[next]-median), r.order[next]
	}
	r.assign(dst, r.distances, r.byDistance)
}

// assign gives tied values the score of their mean rank.
func (r *ranker) assign(dst, sorted []float64, order []int32) {
	for first := 0; first < len(sorted); {
		last := first
		for last+1 < len(sorted) && sorted[last+1] == sorted[first] {
			last++
		}
		for score := r.table[first+last]; first <= last; first++ {
			dst[order[first]] = score
		}
	}
}
