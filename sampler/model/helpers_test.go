package model

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/taskfarm-hpc/farm/sampler/model/internal/graph"
	"github.com/taskfarm-hpc/farm/sampler/model/internal/vector"
)

func seeded(seed uint64) *rand.Rand { return rand.New(rand.NewPCG(seed, 1)) }

// tableOf takes columns of []float64 or []string, in which "" is missing.
func tableOf(columns map[string]any) *Table {
	t := &Table{
		Name: "data.csv", Header: slices.Sorted(maps.Keys(columns)), Numbers: map[string][]float64{}, Labels: map[string]Factor{},
		Locate: func(row int) string { return fmt.Sprintf("data.csv line %d", row+2) },
	}
	for name, column := range columns {
		switch column := column.(type) {
		case []float64:
			t.Numbers[name], t.Rows = column, len(column)
		case []string:
			var f Factor
			codes := map[string]int32{"": -1}
			for _, label := range column {
				if _, ok := codes[label]; !ok {
					codes[label], f.Levels = int32(len(f.Levels)), append(f.Levels, label)
				}
				f.Codes = append(f.Codes, codes[label])
			}
			t.Labels[name], t.Rows = f, len(column)
		}
	}
	return t
}

func column[T any](n int, f func(i int) T) []T {
	values := make([]T, n)
	for i := range values {
		values[i] = f(i)
	}
	return values
}

// assorted has a column of every kind that a likelihood can take.
func assorted(n int) *Table {
	r := seeded(uint64(n))
	real := func(int) float64 { return r.NormFloat64() }
	whole := func(below int) []float64 { return column(n, func(int) float64 { return float64(r.IntN(below)) }) }
	county := column(n, func(i int) int { return (i + i/7) % 6 })
	return tableOf(map[string]any{
		"y": column(n, real), "x1": column(n, real), "x2": column(n, real), "x3": column(n, real),
		"pos":  column(n, func(int) float64 { return 0.1 + r.ExpFloat64() }),
		"time": column(n, func(i int) float64 { return float64(i%5) * r.Float64() }),
		"unit": column(n, func(int) float64 { return 0.01 + 0.98*r.Float64() }),
		"flag": whole(2), "count": whole(9), "dose": whole(4),
		"county":  column(n, func(i int) string { return fmt.Sprint("c", county[i]) }),
		"other":   column(n, func(int) string { return fmt.Sprint("c", r.IntN(6)) }),
		"state":   column(n, func(i int) string { return fmt.Sprint("s", county[i]/2) }),
		"uranium": column(n, func(i int) float64 { return math.Sin(float64(county[i])) }),
	})
}

// file writes a model from parts whose entries are separated by semicolons.
func file(top, parameters, likelihood string) string {
	text := fmt.Sprintf("%s\n[parameters]\n%s\n[likelihood]\n%s\n", top, parameters, likelihood)
	return strings.ReplaceAll(text, "; ", "\n")
}

func tryBind(text string, table *Table) (*Data, error) {
	m, err := Parse("m.toml", []byte(text), nil)
	if err != nil {
		return nil, err
	}
	return m.Bind(table, nil)
}

func bind(t testing.TB, text string, table *Table) *Data {
	t.Helper()
	d, err := tryBind(text, table)
	if err != nil {
		t.Fatal(err)
	}
	return d
}

func chunksOf(s *Shard) [][]float64 { return column(s.Chunks(), s.Chunk) }

func densityOf(t testing.TB, d *Data, part Part) *Density {
	t.Helper()
	if part.Chunks == nil {
		part.Chunks = chunksOf(d.Deal(1, 0)[0])
	}
	density, err := d.Plan.Density(part)
	if err != nil {
		t.Fatal(err)
	}
	return density
}

func evaluate(t testing.TB, d *Density, x []float64) (float64, []float64) {
	t.Helper()
	grad := slices.Repeat([]float64{math.NaN()}, len(x))
	v, err := d.LogDensity(x, grad)
	if err != nil {
		t.Fatal(err)
	}
	return v, grad
}

// logPrior and logLikelihood add up terms one by one: no hoisting, condensing, chunks or kernels.
func logPrior(d *Data, x []float64) (sum float64) {
	values := d.evaluator()
	values.SetInput(x)
	for _, p := range d.priors {
		for i := range p.size() {
			sum += graph.At(values.Value(p.density), i)
		}
	}
	return sum
}

func logLikelihood(d *Data, x []float64) (sum float64) {
	terms := make([]float64, len(d.Rows()))
	d.Pointwise(nil).LogLik(x, terms)
	for _, term := range terms {
		sum += term
	}
	return sum
}

func near(got, want, tolerance float64) bool {
	return math.Abs(got-want) <= tolerance*(1+math.Abs(want))
}

func point(dim int, seed uint64) []float64 {
	r := seeded(seed)
	return column(dim, func(int) float64 { return r.Float64() - 0.5 })
}

// checkAt compares the compiled density at each width with the plain sum, and its gradient with finite
// differences of that.
func checkAt(t *testing.T, d *Data, x []float64) {
	t.Helper()
	plain := func(i int, step float64) float64 {
		moved := slices.Clone(x)
		moved[i] += step
		return logPrior(d, moved) + logLikelihood(d, moved)
	}
	const h = 1e-6
	want := plain(0, 0)
	slopes := column(len(x), func(i int) float64 { return (plain(i, h) - plain(i, -h)) / (2 * h) })
	for _, width := range vector.Widths() {
		density := densityOf(t, d, Part{Width: width})
		evaluate(t, density, point(len(x), 99)) // leaves something behind, if anything can be
		got, grad := evaluate(t, density, x)
		alone, _ := density.LogDensity(x, nil)
		if !near(got, want, 1e-11) || !near(alone, want, 1e-11) {
			t.Fatalf("width %d: log density %v, and %v without gradient; want %v", width, got, alone, want)
		}
		for i, name := range d.Plan.Names() {
			if !(math.Abs(grad[i]-slopes[i]) <= 1e-6*(1+math.Abs(slopes[i]))+1e-8*math.Abs(want)) {
				t.Fatalf("width %d: gradient in %s is %v, want %v", width, name, grad[i], slopes[i])
			}
		}
	}
}
