// Package diagnose summarises Markov chains and says whether to trust them.
//
// The estimators are those of Vehtari, Gelman, Simpson, Carpenter and Bürkner
// (2021), as ArviZ computes them. Chains are split in halves. Bulk figures use
// the normal scores of the draws' ranks; folded ones, those of their distances
// from the median. Each quantity is sorted once, and the rest is linear.
package diagnose

import (
	"math"
	"runtime"
	"sync"
	"sync/atomic"
)

// Summary describes one quantity. A figure that is undefined, such as a
// constant's R-hat, is NaN.
type Summary struct {
	Name                                                     string
	Mean, SD, MCSEMean, Q5, Q50, Q95, ESSBulk, ESSTail, Rhat float64
}

const (
	leastDraws = 4 // in a chain, for R-hat and ESS
	block      = 8 // columns gathered together: one cache line
)

// Summarize describes each named quantity. Each chain holds one draw after
// another, of len(names) values each; longer chains are cut to the shortest.
// Large inputs use all cores, and give the same result on any number.
func Summarize(names []string, chains [][]float64) []Summary {
	width := len(names)
	if width == 0 {
		return nil
	}
	draws := 0
	for i, chain := range chains {
		if n := len(chain) / width; i == 0 || n < draws {
			draws = n
		}
	}
	summaries := make([]Summary, width)
	var next atomic.Int64
	work := func() {
		s := newSummarizer(len(chains), draws)
		columns := make([]float64, min(block, width)*s.total)
		for first := int(next.Add(block)) - block; first < width; first = int(next.Add(block)) - block {
			n := min(block, width-first)
			gather(columns, chains, draws, width, first, n)
			for j := range n {
				summaries[first+j] = s.summarize(names[first+j], columns[j*s.total:(j+1)*s.total])
			}
		}
	}
	var helpers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), width/block) - 1 {
		helpers.Go(work)
	}
	work()
	helpers.Wait()
	return summaries
}

// gather copies n columns, from first on, each into a run of its own.
func gather(columns []float64, chains [][]float64, draws, width, first, n int) {
	total := len(chains) * draws
	for c, chain := range chains {
		for i := range draws {
			for j, v := range chain[i*width+first:][:n] {
				columns[j*total+c*draws+i] = v
			}
		}
	}
}

// summarizer holds the scratch space for quantities of one shape.
type summarizer struct {
	chains, draws, total int
	ranker               *ranker
	series               *series
	split                []float64
}

func newSummarizer(chains, draws int) *summarizer {
	n := 2 * chains * (draws / 2)
	return &summarizer{
		chains: chains, draws: draws, total: chains * draws,
		ranker: newRanker(chains*draws, n), series: newSeries(2*chains, draws/2), split: make([]float64, n),
	}
}

func (s *summarizer) summarize(name string, x []float64) Summary {
	nan := math.NaN()
	out := Summary{name, nan, nan, nan, nan, nan, nan, nan, nan, nan}
	if len(x) == 0 {
		return out
	}
	if out.Mean, out.SD = meanAndSD(x); math.IsNaN(out.Mean) {
		return out
	}
	sorted := s.ranker.sort(x)
	out.Q5, out.Q50, out.Q95 = quantile(sorted, 0.05), quantile(sorted, 0.5), quantile(sorted, 0.95)
	if sorted[0] == sorted[len(x)-1] {
		out.Mean, out.SD = sorted[0], 0
		return out
	}
	if s.draws < leastDraws {
		return out
	}
	if s.draws%2 == 1 {
		x = s.withoutMiddles(x)
		s.ranker.sort(x)
	}
	series := s.series
	s.ranker.scores(series.values)
	out.Rhat, out.ESSBulk = series.center().rhat(), series.ess()
	s.ranker.foldedScores(series.values)
	if folded := series.center().rhat(); folded > out.Rhat {
		out.Rhat = folded
	}
	out.ESSTail = min(series.below(x, out.Q5).ess(), series.below(x, out.Q95).ess())
	for i, v := range x {
		series.values[i] = (v - out.Mean) / out.SD
	}
	out.MCSEMean = out.SD / math.Sqrt(series.center().ess())
	return out
}

// withoutMiddles drops the middle draw of each chain of odd length.
func (s *summarizer) withoutMiddles(x []float64) []float64 {
	half := s.draws / 2
	for c := range s.chains {
		chain := x[c*s.draws:][:s.draws]
		copy(s.split[2*c*half:], chain[:half])
		copy(s.split[(2*c+1)*half:], chain[half+1:])
	}
	return s.split
}

func meanAndSD(x []float64) (mean, sd float64) {
	n := float64(len(x))
	mean = sum(x) / n
	var offset, squares float64
	for _, v := range x {
		offset += v - mean
		squares += (v - mean) * (v - mean)
	}
	return mean + offset/n, math.Sqrt(max(0, squares-offset*offset/n) / (n - 1))
}

// sum adds in an order that, unlike floats.Sum's, does not depend on x's address.
func sum(x []float64) float64 {
	var a, b, c, d float64
	for ; len(x) >= 4; x = x[4:] {
		a, b, c, d = a+x[0], b+x[1], c+x[2], d+x[3]
	}
	for _, v := range x {
		a += v
	}
	return a + b + c + d
}

// quantile interpolates linearly, as NumPy and R do by default.
func quantile(sorted []float64, p float64) float64 {
	whole, part := math.Modf(p * float64(len(sorted)-1))
	i := int(whole)
	if part == 0 {
		return sorted[i]
	}
	return sorted[i] + part*(sorted[i+1]-sorted[i])
}
