package sampler

import (
	"cmp"
	"errors"
	"math"
	"slices"
)

const (
	searchRound = 4
	maxSearches = firstSearches + 14*searchRound
	rivalMass   = 0.01 // relative to the main mode
)

// ErrNoFinitePoint means that the density or its gradient was infinite or NaN wherever it was tried.
var ErrNoFinitePoint = errors.New("found no point where the log density and its gradient are finite")

// Start is where chains begin.
type Start struct {
	Center    []float64
	Metric    Metric
	Converged bool      // Center is a mode and Metric its inverse curvature
	Modes     []Optimum // distinct, heaviest first
	Gradients int       // evaluations spent
}

// FindStart runs every search in turn and combines them.
func FindStart(d Density, prior Prior, seed uint64) (Start, error) {
	var found []Optimum
	for round := NextSearches(seed, nil); len(round) > 0; round = NextSearches(seed, found) {
		for _, s := range round {
			o, err := s.Run(d, prior)
			if err != nil {
				return Start{}, err
			}
			found = append(found, o)
		}
	}
	return NewStart(found)
}

// NextSearches returns the next round of searches, given the results of all
// earlier ones in order, or nothing when there have been enough. Searches that
// agree are few; ones that disagree go on until the best has stood for a while.
func NextSearches(seed uint64, found []Optimum) []Search {
	n, modes := len(found), distinctModes(found)
	size := searchRound
	switch {
	case n == 0: // alone, so that the others can stop when they reach its peak
		size = 1
	case n < firstSearches:
		size = firstSearches - n
	case searchedEnough(found, modes):
		return nil
	}
	round := make([]Search, size)
	for i := range round {
		round[i] = Search{Seed: seed, Index: n + i}
		if len(modes) > 0 {
			round[i].Best = &modes[0]
		}
		if n >= firstSearches && len(modes) > 0 && i > 0 {
			round[i].Scan = disputed(found, modes[0])
		}
	}
	return round
}

func searchedEnough(found, modes []Optimum) bool {
	n := len(found)
	if len(modes) == 0 { // with few coordinates, more searches are cheap and more likely to help
		return n >= firstSearches+2*searchRound || len(found[0].X) > 10
	}
	if n >= maxSearches {
		return true
	}
	first, hits := n, 0
	for i, o := range found {
		if o.Converged && sameMode(o, modes[0]) {
			first = min(first, i)
			if i < firstSearches {
				hits++
			}
		}
	}
	switch {
	case hits >= firstSearches-1 || len(modes) == 1 && (hits >= firstSearches/2 || len(modes[0].X) > 10):
		return true
	case len(modes) > 1 && modes[0].LogMass-modes[1].LogMass < 10:
		return n-first > 6*searchRound // peaks in noise look like this
	}
	return n-first > 2*searchRound
}

// disputed returns the few coordinates in which searches ended farthest from the best.
func disputed(found []Optimum, best Optimum) []int {
	variances := best.Metric.Variances()
	dispute, order := make([]float64, len(variances)), make([]int, len(variances))
	for j, v := range variances {
		order[j] = j
		for _, o := range found {
			if o.X != nil {
				dispute[j] += math.Log1p(math.Abs(o.X[j]-best.X[j]) / math.Sqrt(v))
			}
		}
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(dispute[b], dispute[a]) })
	n := 1
	for n < min(3, len(order)) && dispute[order[n]] > 0.7*dispute[order[0]] {
		n++
	}
	return order[:n]
}

func heaviestFirst(a, b Optimum) int { return cmp.Compare(b.LogMass, a.LogMass) }

func sameMode(a, b Optimum) bool {
	return a.near(b.X) || b.near(a.X)
}

func distinctModes(found []Optimum) []Optimum {
	var modes []Optimum
	for _, o := range slices.SortedStableFunc(slices.Values(found), heaviestFirst) {
		if o.Converged && !slices.ContainsFunc(modes, func(m Optimum) bool { return sameMode(m, o) }) {
			modes = append(modes, o)
		}
	}
	return modes
}

// NewStart combines searches. It chooses the heaviest mode, unless a search that
// did not converge passed through far more mass.
func NewStart(found []Optimum) (Start, error) {
	start := Start{Modes: distinctModes(found)}
	var best Optimum
	for _, o := range found {
		start.Gradients += o.Gradients
		if o.X != nil && (best.X == nil || o.temperedMass() > best.temperedMass()) {
			best = o
		}
	}
	if best.X == nil {
		return Start{}, ErrNoFinitePoint
	}
	if len(start.Modes) > 0 && start.Modes[0].temperedMass() > best.temperedMass()-20-2*float64(len(best.X)) {
		best = start.Modes[0]
	} else {
		start.Modes = nil
	}
	start.Center, start.Metric, start.Converged = best.X, best.Metric, best.Converged
	return start, nil
}

// Rivals returns the other modes that hold at least 1% of the main mode's mass.
func (s Start) Rivals() []Optimum {
	var rivals []Optimum
	for i, m := range s.Modes {
		if i > 0 && m.LogMass-s.Modes[0].LogMass > math.Log(rivalMass) {
			rivals = append(rivals, m)
		}
	}
	return rivals
}

// Farthest returns the coordinate in which o is the most standard deviations from the centre.
func (s Start) Farthest(o Optimum) int {
	farthest, most := 0, 0.0
	for j, v := range s.Metric.Variances() {
		if z := math.Abs(o.X[j]-s.Center[j]) / math.Sqrt(v); z > most {
			farthest, most = j, z
		}
	}
	return farthest
}
