package diagnose

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"reflect"
	"slices"
	"testing"
)

// autocorrelated returns Gaussian chains with correlation rho, each draw passed through shape.
func autocorrelated(rng *rand.Rand, chains, draws int, rho float64, shape func(x float64, chain int) float64) [][]float64 {
	out := make([][]float64, chains)
	for c := range out {
		x := rng.NormFloat64()
		for range draws {
			x = rho*x + math.Sqrt(1-rho*rho)*rng.NormFloat64()
			out[c] = append(out[c], shape(x, c))
		}
	}
	return out
}

var shapes = []func(x float64, chain int) float64{
	func(x float64, _ int) float64 { return x },
	func(x float64, _ int) float64 { return math.Round(2 * x) },
	func(x float64, _ int) float64 { return math.Exp(8 * x) },
	func(x float64, _ int) float64 { return 1e6 + 1e-3*x },
	func(x float64, chain int) float64 { return x + float64(chain) },
	func(x float64, chain int) float64 { return x * float64(1+chain) },
}

func one(chains [][]float64) Summary { return Summarize([]string{"x"}, chains)[0] }

func TestAgreesWithArviZ(t *testing.T) {
	python := os.Getenv("TASKFARM_PEERS_PYTHON")
	if python == "" {
		t.Skip("needs ArviZ: set TASKFARM_PEERS_PYTHON")
	}
	rng := rand.New(rand.NewPCG(1, 1))
	var cases [][][]float64
	for _, size := range [][2]int{{2, 1000}, {4, 333}, {1, 200}, {3, 20}, {2, 9}, {2, 4}} {
		for _, rho := range []float64{-0.7, 0, 0.6, 0.995} {
			for _, shape := range shapes {
				if chains := autocorrelated(rng, size[0], size[1], rho, shape); one(chains).SD > 0 && one(chains).Rhat < 1e6 {
					cases = append(cases, chains)
				}
			}
		}
	}
	input, err := json.Marshal(cases)
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.CommandContext(t.Context(), python, "testdata/arviz_summary.py")
	cmd.Stdin, cmd.Stderr = bytes.NewReader(input), t.Output()
	output, err := cmd.Output()
	if err != nil {
		t.Fatal(err)
	}
	var wants []map[string]float64
	if err := json.Unmarshal(output, &wants); err != nil || len(wants) != len(cases) || len(cases) < 130 {
		t.Fatalf("%d answers to %d cases: %v", len(wants), len(cases), err)
	}
	for i, chains := range cases {
		summary := reflect.ValueOf(one(chains))
		for figure, want := range wants[i] {
			if got := summary.FieldByName(figure).Float(); !(math.Abs(got-want) <= 1e-6*math.Abs(want)+1e-15) {
				t.Errorf("case %d, %d × %d: %s is %v, want %v", i, len(chains), len(chains[0]), figure, got, want)
			}
		}
	}
}

func TestESSOfAKnownProcess(t *testing.T) {
	s := one(autocorrelated(rand.New(rand.NewPCG(2, 2)), 4, 20_000, 0.5, shapes[0]))
	if want := 80_000.0 / 3; math.Abs(s.ESSBulk/want-1) > 0.06 || s.Rhat > 1.001 {
		t.Errorf("got %+v, want a bulk ESS of %g", s, want)
	}
}

func TestSortMatchesTheLibrary(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 3))
	for i := range 300 {
		x := autocorrelated(rng, 1, 1+rng.IntN(3000), 0, shapes[i%len(shapes)])[0]
		if i%7 == 0 {
			x[0] = []float64{math.Inf(1), math.Inf(-1), -1e308}[i%3]
		}
		if got := newRanker(len(x), 0).sort(x); !slices.Equal(got, slices.Sorted(slices.Values(x))) {
			t.Fatalf("case %d is out of order", i)
		}
	}
}

func TestUndefinedFigures(t *testing.T) {
	if s := one([][]float64{slices.Repeat([]float64{0.1}, 50)}); s.Mean != 0.1 || s.SD != 0 || s.Q95 != 0.1 || !math.IsNaN(s.Rhat) {
		t.Errorf("a constant: %+v", s)
	}
	if s := one([][]float64{{1, 2, 6}}); s.Mean != 3 || s.Q50 != 2 || !math.IsNaN(s.ESSBulk) {
		t.Errorf("three draws: %+v", s)
	}
	if s := one([][]float64{slices.Repeat([]float64{1}, 50), slices.Repeat([]float64{2}, 50)}); !(s.Rhat > 2) {
		t.Errorf("chains stuck apart: %+v", s)
	}
	for _, chains := range [][][]float64{nil, {{}}, {{1, math.NaN(), 2, 3}}, {{1, math.Inf(1), 2, 3}}} {
		if s := one(chains); !math.IsNaN(s.Mean) {
			t.Errorf("%v: %+v", chains, s)
		}
	}
}

func wide(width, draws int) (names []string, chains [][]float64) {
	for j := range width {
		names = append(names, fmt.Sprint(j))
	}
	return names, autocorrelated(rand.New(rand.NewPCG(4, 4)), 2, width*draws, 0, shapes[0])
}

func TestColumnsAreSummarisedAsIfAlone(t *testing.T) {
	names, chains := wide(37, 101)
	for j, got := range Summarize(names, chains) {
		column := make([][]float64, len(chains))
		for c, chain := range chains {
			for row := range slices.Chunk(chain, len(names)) {
				column[c] = append(column[c], row[j])
			}
		}
		if want := Summarize(names[j:j+1], column)[0]; got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}

func BenchmarkSummarize(b *testing.B) {
	for _, width := range []int{3, 2000} {
		names, chains := wide(width, 1000)
		b.Run(fmt.Sprint(width), func(b *testing.B) {
			for b.Loop() {
				Summarize(names, chains)
			}
		})
	}
}
