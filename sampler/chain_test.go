package sampler

import (
	"math"
	"reflect"
	"slices"
	"testing"

	"github.com/fxamacker/cbor/v2"
	"gonum.org/v1/gonum/floats"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func newChain(p posterior, s Settings) *Chain {
	s.Families = p.families
	return must(NewChain(p, must(FindStart(p, p.prior, s.Seed)), s))
}

func TestResumedChainGivesTheSameDraws(t *testing.T) {
	for name, p := range map[string]posterior{
		"trees": eightSchools(), "glides": standardNormal(3), "bent": banana(), "recentred": multilevel(12, 500, false), "low rank": multilevel(200, 50, true),
	} {
		whole, broken := newChain(p, Settings{Seed: 5}), newChain(p, Settings{Seed: 5})
		for i := range 500 {
			if i%17 == 0 {
				snapshot := broken.State()
				for range 12 { // these must leave the snapshot alone
					must(broken.Step())
				}
				var state State
				if err := cbor.Unmarshal(must(cbor.Marshal(snapshot)), &state); err != nil {
					t.Fatal(err)
				}
				broken = must(Resume(p, state))
			}
			if want, got := must(whole.Step()), must(broken.Step()); !reflect.DeepEqual(got, want) {
				t.Fatalf("%s, iteration %d: got %+v, want %+v", name, i, got, want)
			}
		}
		if broken.Gradients() != whole.Gradients() || broken.Warmups() != whole.Warmups() {
			t.Errorf("%s: the counts differ", name)
		}
	}
}

func TestSeedsAndChainsDiffer(t *testing.T) {
	var seen []float64
	for seed := range uint64(3) {
		for chain := range 3 {
			x := must(newChain(standardNormal(1), Settings{Seed: seed, Chain: chain}).Step()).X[0]
			if slices.Contains(seen, x) {
				t.Errorf("seed %d, chain %d repeats another", seed, chain)
			}
			seen = append(seen, x)
		}
	}
}

func TestSettingsAndStatistics(t *testing.T) {
	for _, p := range []posterior{eightSchools(), standardNormal(4), banana(), multilevel(12, 500, false)} {
		c := newChain(p, Settings{Warmup: 300, MaxDepth: 4, TargetAccept: 0.95})
		accept := 0.0
		for i := range 800 {
			draw := must(c.Step())
			if lp := must(p.LogDensity(draw.X, nil)); draw.Warmup != (i < 300) || draw.TreeDepth > 4 || math.Abs(lp-draw.LogDensity) > 1e-6 {
				t.Fatalf("iteration %d: %+v, where the log density is %g", i, draw, lp)
			}
			if !draw.Warmup {
				accept += draw.AcceptStat / 500
				if draw.StepSize > c.StepSize() {
					t.Fatalf("the step size grew after warm-up")
				}
			}
		}
		if accept < 0.91 || c.Warmups() != 300 {
			t.Errorf("mean acceptance %g after %d warm-up iterations", accept, c.Warmups())
		}
	}
}

func TestSamplingAllocatesNothing(t *testing.T) {
	for _, p := range []posterior{eightSchools(), standardNormal(4), banana(), multilevel(12, 500, false)} {
		c := newChain(p, Settings{})
		for must(c.Step()).Warmup {
		}
		if n := testing.AllocsPerRun(200, func() { must(c.Step()) }); n > 0 {
			t.Errorf("%g allocations a draw", n)
		}
	}
}

// One long direction among hundreds, as an intercept makes with a factor's effects.
func TestLowRankMetricFindsARidge(t *testing.T) {
	const d, length = 300, 30.0
	ridge := posterior{dim: d, f: func(x, g []float64) float64 {
		shift := total(x) / d * (1 - 1/(length*length))
		for i := range x {
			g[i] = shift - x[i]
		}
		return floats.Dot(x, g) / 2
	}}
	c := newChain(ridge, Settings{Seed: 1})
	for must(c.Step()).Warmup {
	}
	along := filled(d, 1/math.Sqrt(d))
	c.Metric().whitenGradient(along, along)
	if got, rank := norm(along), len(c.Metric().Directions); math.Abs(math.Log(got/length)) > 0.4 || rank > 10 {
		t.Errorf("a metric of rank %d puts the ridge's length at %g, want %g", rank, got, length)
	}
}

func BenchmarkDraw(b *testing.B) {
	for name, p := range map[string]posterior{"10": eightSchools(), "62": multilevel(60, 500, true), "2002": multilevel(2000, 50, true)} {
		c := newChain(p, Settings{})
		for must(c.Step()).Warmup {
		}
		b.Run(name, func(b *testing.B) {
			before := c.Gradients()
			for b.Loop() {
				must(c.Step())
			}
			b.ReportMetric(float64(c.Gradients()-before)/float64(b.N), "gradients/op")
		})
	}
}
