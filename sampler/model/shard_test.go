package model

import (
	"errors"
	"math"
	"slices"
	"sync"
	"testing"

	"github.com/fxamacker/cbor/v2"
)

// A meeting is an allreduce among goroutines, which brackets the members' values as it is told.
type meeting struct {
	arrivals []chan []float64
	results  []chan []float64
	split    func(members int) int
}

func (m *meeting) reducer(rank int) Reducer {
	return func(values []float64, merge func(left, right []float64) []float64) ([]float64, error) {
		m.arrivals[rank] <- slices.Clone(values)
		if rank == 0 {
			var fold func(from []chan []float64) []float64
			fold = func(from []chan []float64) []float64 {
				if len(from) == 1 {
					return <-from[0]
				}
				return merge(fold(from[:m.split(len(from))]), fold(from[m.split(len(from)):]))
			}
			all := fold(m.arrivals)
			for _, result := range m.results {
				result <- all
			}
		}
		return <-m.results[rank], nil
	}
}

func TestEveryGroupGivesTheSameBits(t *testing.T) {
	d := bind(t, file("", common, `count = "neg_binomial_2_log(a + dot(w) + z[county], s)"`), assorted(26_000))
	chunks, x := chunksOf(d.Deal(1, 0)[0]), point(d.Plan.Dim(), 1)
	want, wantGrad := evaluate(t, densityOf(t, d, Part{}), x)
	if len(chunks) < 11 {
		t.Fatalf("only %d chunks", len(chunks))
	}
	var plan Plan
	if wire, err := cbor.Marshal(d.Plan); err != nil || cbor.Unmarshal(wire, &plan) != nil {
		t.Fatal("the plan does not survive encoding:", err)
	}
	mailbox := func(int) chan []float64 { return make(chan []float64, 1) }
	for _, size := range []int{1, 2, 3, 5, 7, 20} {
		for _, split := range []func(int) int{func(int) int { return 1 }, func(n int) int { return n / 2 }, func(n int) int { return n - 1 }} {
			m := meeting{column(size, mailbox), column(size, mailbox), split}
			var members sync.WaitGroup
			for rank := range size {
				from, to := rank*len(chunks)/size, (rank+1)*len(chunks)/size
				density, err := plan.Density(Part{First: from, Chunks: chunks[from:to], Reduce: m.reducer(rank)})
				if err != nil {
					t.Fatal(err)
				}
				members.Go(func() {
					grad := make([]float64, len(x))
					if got, err := density.LogDensity(x, grad); got != want || !slices.Equal(grad, wantGrad) {
						t.Errorf("member %d of %d: %v, %v; want %v and the same gradient", rank, size, got, err, want)
					}
				})
			}
			members.Wait()
		}
	}
}

func TestShardsMultiplyToTheWhole(t *testing.T) {
	table := assorted(1003)
	for _, likelihood := range likelihoods {
		d := bind(t, file("", common, likelihood), table)
		x := point(d.Plan.Dim(), 1)
		want, wantGrad := evaluate(t, densityOf(t, d, Part{}), x)
		for _, k := range []int{4, 1010} {
			if k > 4 && likelihood != likelihoods[0] {
				continue
			}
			sum, slope, rows := 0.0, 0.0, 0
			for _, s := range d.Deal(k, 5) {
				v, grad := evaluate(t, densityOf(t, d, Part{Chunks: chunksOf(s), PriorPower: 1 / float64(k)}), x)
				sum, slope, rows = sum+v, slope+grad[0], rows+s.Rows()
				if s.Rows() != 1003/k && s.Rows() != 1003/k+1 {
					t.Errorf("one of %d shards has %d rows", k, s.Rows())
				}
			}
			if rows != 1003 || !near(sum, want, 1e-11) || !near(slope, wantGrad[0], 1e-10) {
				t.Errorf("%s in %d shards: %v with slope %v, want %v and %v", likelihood, k, sum, slope, want, wantGrad[0])
			}
		}
	}
}

func TestDealingIsRandomAndSeeded(t *testing.T) {
	d := bind(t, file("", common, `y = "cauchy(a, s)"`), assorted(4000))
	first := d.Deal(2, 1)[0].rows
	early, _ := slices.BinarySearch(first, 2000)
	if !slices.Equal(first, d.Deal(2, 1)[0].rows) || slices.Equal(first, d.Deal(2, 2)[0].rows) || math.Abs(float64(early)-1000) > 80 {
		t.Errorf("the first shard has %d rows of the first half, or does not follow the seed", early)
	}
}

func TestRowsAreCondensedWhereThatIsExact(t *testing.T) {
	for likelihood, want := range map[string]int{
		`y = "normal(a + dot(w), s*pos)"`:             5,
		`y = "normal(z[county] + b*x1, s)"`:           6 + 2,
		`y = "normal(a*exp(-k*dose), s)"`:             4 + 1,
		`flag = "bernoulli_logit(a + b*dose)"`:        4 * 2,
		`count = "poisson_log(z[county] + b*dose)"`:   6 * 4,
		`count = "poisson(pos*exp(a + s*z[county]))"`: 1,
		`y = "normal(a*exp(-k*pos), s)"`:              3000,
	} {
		if got := len(bind(t, file("", common, likelihood), assorted(3000)).Deal(1, 0)[0].rows); got != want {
			t.Errorf("%s leaves %d rows, want %d", likelihood, got, want)
		}
	}
}

func TestGradientsDoNotAllocateOrWriteToChunks(t *testing.T) {
	for _, likelihood := range append(likelihoods, `y = "student_t(3, 1e9*log(s*time + unit)*sin(1e10*a*x1), 1)"`) {
		d := bind(t, file("", common, likelihood), assorted(2500))
		shard := d.Deal(1, 0)[0]
		chunks := chunksOf(shard)
		density, x := densityOf(t, d, Part{Chunks: chunks}), point(d.Plan.Dim(), 1)
		_, grad := evaluate(t, density, x)
		if n := testing.AllocsPerRun(2, func() { _, _ = density.LogDensity(x, grad) }); n > 0 {
			t.Errorf("%s allocates %v times", likelihood, n)
		}
		if !slices.Equal(chunks[0], shard.Chunk(0)) {
			t.Errorf("%s changes its chunk", likelihood)
		}
	}
}

func TestOperationsFollowTheWork(t *testing.T) {
	cost := func(likelihood string, rows int) float64 {
		return bind(t, file("", common, likelihood), assorted(rows)).Deal(1, 0)[0].Operations()
	}
	const curve = `y = "normal(sin(a*x1), s)"`
	if one := cost(curve, 1000); !near(cost(curve, 3000), 3*one, 1e-9) || cost(`y = "normal(a*x1, s)"`, 3000) > one/100 {
		t.Error("the estimate should grow with the rows, unless they are condensed")
	}
}

func TestWrongPartsAreRefused(t *testing.T) {
	d := bind(t, file("", common, `y = "cauchy(a*x1, s)"`), assorted(5000))
	chunks, x := chunksOf(d.Deal(1, 0)[0]), point(d.Plan.Dim(), 1)
	for _, part := range []Part{{Width: 3}, {Chunks: [][]float64{chunks[0][:100]}}} {
		if _, err := d.Plan.Density(part); err == nil {
			t.Errorf("width %d with %d chunks is accepted", part.Width, len(part.Chunks))
		}
	}
	if _, err := densityOf(t, d, Part{First: 1, Chunks: chunks[1:]}).LogDensity(x, nil); err == nil {
		t.Error("a density without its first chunk gives a value")
	}
	lost := errors.New("a member is gone")
	broken := func([]float64, func(_, _ []float64) []float64) ([]float64, error) { return nil, lost }
	if _, err := densityOf(t, d, Part{Reduce: broken}).LogDensity(x, nil); !errors.Is(err, lost) {
		t.Errorf("the reducer's error became %v", err)
	}
}
