package vector

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// operands returns fresh Args that suit any kernel, with NaN wherever a kernel must not look.
func operands(n int, seed uint64, draw func(*rand.Rand) float64) *Args {
	rng := rand.New(rand.NewPCG(seed, 0))
	filled := func() []float64 {
		v := slices.Repeat([]float64{math.NaN()}, Room(n))
		for i := range n {
			v[i] = draw(rng)
		}
		return v
	}
	a := &Args{N: n, Dst: make([]float64, Room(n)), X: filled(), Y: filled(), Z: filled(), A: new(1.0), B: new(0.0), Total: new(0.0)}
	for range seed % (MaxDots + 1) {
		a.Terms = append(a.Terms, Term{filled(), new(rng.Float64())})
	}
	rows := make([]int32, n)
	for i := range rows {
		rows[i] = rng.Int32N(int32(n))
		if step := int32(seed % 3); i > 0 && step < 2 && rng.IntN(20) > 0 {
			rows[i] = (rows[i-1] + step) % int32(n)
		}
	}
	a.Index = new(NewIndex(rows))
	return a
}

func results(a *Args) []float64 {
	all := slices.Concat(a.Dst[:a.N], a.Y[:a.N], []float64{*a.Total})
	for _, t := range a.Terms {
		all = append(all, *t.C)
	}
	return all
}

// eachKernel visits every kernel at every width that this processor runs.
func eachKernel(f func(name string, width int, kernel Kernel)) {
	for field := range reflect.TypeFor[Set]().Fields() {
		for _, width := range Widths() {
			f(field.Name, width, reflect.ValueOf(*sets()[width]).FieldByName(field.Name).Interface().(Kernel))
		}
	}
}

func twinOf(name string) Kernel {
	return reflect.ValueOf(twins).FieldByName(name).Interface().(Kernel)
}

var edges = []float64{0, math.Copysign(0, -1), 1, -1, 0.5, 1e-300, -1e-300, 1e-17, 700, -700, 800, -800, 1e12, 1e300, -1e300,
	math.Inf(1), math.Inf(-1), math.NaN()}

var inputs = map[string]func(*rand.Rand) float64{
	"unit":     func(r *rand.Rand) float64 { return r.Float64() },
	"positive": func(r *rand.Rand) float64 { return math.Exp(6 * r.NormFloat64()) },
	"huge":     func(r *rand.Rand) float64 { return math.Exp(7 + 300*r.Float64()) },
	"tiny":     func(r *rand.Rand) float64 { return 1e-20 * r.Float64() },
	"moderate": func(r *rand.Rand) float64 { return 7 * r.Float64() },
	"signed":   func(r *rand.Rand) float64 { return 30 * r.NormFloat64() },
	"edges":    func(r *rand.Rand) float64 { return edges[r.IntN(len(edges))] },
	"rare zero": func(r *rand.Rand) float64 {
		return r.Float64() * Truth(r.IntN(40) > 0)
	},
}

func TestKernelsMatchTheirTwins(t *testing.T) {
	eachKernel(func(name string, width int, kernel Kernel) {
		if width == 1 {
			return // the twin itself
		}
		adds := strings.HasPrefix(name, "Sum") || strings.HasSuffix(name, "Dots") || name == "Linear" || name == "Scatter"
		for kind, draw := range inputs {
			if adds && (kind == "edges" || kind == "signed") {
				continue // cancellation makes the order of addition matter
			}
			for seed, n := range []int{1, 3, 15, 16, 17, 32, 33, 48, 100, 448, 449, 1000} {
				got, want := operands(n, uint64(seed), draw), operands(n, uint64(seed), draw)
				kernel(got)
				twinOf(name)(want)
				relative, absolute := 1e-15, 0x1p-1022
				switch {
				case name == "SumLog":
					relative, absolute = 1e-14, 1e-14*float64(n)
				case adds:
					relative = 1e-14
				case strings.HasSuffix(name, "gamma"):
					absolute = 1e-14
				case name == "SinCos":
					absolute = 1e-20 // the twin's own reduction is no better
				}
				if name == "SumLog1p" {
					clear(got.Dst) // scratch
				}
				g := results(got)
				for i, w := range results(want) {
					if (name == "Exp" || name == "Decay") && i < n {
						relative = 1e-15 + 0x1p-52*min(math.Abs(want.X[i]), 1e3) // one rounding of the argument
					}
					same := g[i] == w || math.IsNaN(g[i]) && math.IsNaN(w)
					if !same && (math.IsInf(w, 0) || !(math.Abs(g[i]-w) <= relative*math.Abs(w)+absolute)) {
						t.Errorf("%s at width %d, of %d %s values: result %d is %v, want %v (x = %v)", name, width, n, kind, i, g[i], w, want.X[min(i, n)])
						return
					}
				}
			}
		}
	})
}

func TestUnaryKernelsScaleShiftAndWorkInPlace(t *testing.T) {
	for _, s := range sets() {
		a := operands(100, 1, inputs["unit"])
		a.X[40] = -1.5
		x := slices.Clone(a.X)
		a.Dst, *a.A, *a.B = a.X, 2, 3
		s.LogOrFloor(a)
		for i, got := range a.Dst[:a.N] {
			if want := LogOrFloor(2*x[i] + 3); !(math.Abs(got-want) < 1e-15) {
				t.Fatalf("value %d is %v, want %v", i, got, want)
			}
		}
	}
}

// The generator hands out registers 16 to 31 when it runs short, and those need AVX-512: the other
// tests would pass on a processor that has it.
func TestAVX2KernelsKeepToSixteenRegisters(t *testing.T) {
	text, err := os.ReadFile("avx2_amd64.s")
	if err != nil {
		t.Fatal(err)
	}
	if found := regexp.MustCompile(`\b([XY](1[6-9]|[23]\d)|[ZK]\d+)\b`).Find(text); found != nil {
		t.Errorf("register %s needs AVX-512", found)
	}
}

func BenchmarkKernels(b *testing.B) {
	eachKernel(func(name string, width int, kernel Kernel) {
		b.Run(fmt.Sprint(name, "/", width), func(b *testing.B) {
			a := operands(448, 3, inputs["unit"])
			for b.Loop() {
				kernel(a)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*a.N), "ns/value")
		})
	})
}
