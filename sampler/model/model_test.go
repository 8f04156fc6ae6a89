package model

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func Example() {
	m, _ := Parse("line.toml", []byte(`
		[parameters]
		slope = "flat()"
		[likelihood]
		y = "normal(slope*x, 1)"`), nil)
	data, _ := m.Bind(&Table{Header: []string{"x", "y"}, Rows: 2, Numbers: map[string][]float64{"x": {1, 2}, "y": {2, 4}}}, nil)
	shard := data.Deal(1, 0)[0]
	density, _ := data.Plan.Density(Part{Chunks: [][]float64{shard.Chunk(0)}})
	grad := make([]float64, density.Dim())
	value, _ := density.LogDensity([]float64{1}, grad)
	fmt.Printf("%v %.3f %.3f\n", data.Plan.Names(), value, grad)
	// Output: [slope] -4.338 [5.000]
}

func homes() *Table {
	nan := math.NaN()
	return tableOf(map[string]any{
		"y": []float64{1, 2, 0, 4, 5}, "x1": []float64{1, 2, 3, 4, -1}, "x2": []float64{0, 1, 0, 1, 1}, "gap": []float64{1, nan, 1, 1, nan},
		"far": []float64{1, 1, math.Inf(1), 1, 1}, "town": []string{"b", "a", "b", "c", "a"}, "ward": []string{"10", "9", "", "9", "10"},
	})
}

func TestMistakesNameTheirPlaceAndCause(t *testing.T) {
	const a, y = `a = "normal(0, 1)"`, `y = "normal(a, 1)"`
	z := a + `; z = { prior = "normal(0, 1)", by = "town" }`
	for _, c := range [][4]string{
		{"", `a = normal(0, 1)`, y, "m.toml line 3: not valid TOML"},
		{"wieghts = 1", a, y, `m.toml line 1: wieghts: unknown key; did you mean "weights"?`},
		{"[priors]", a, y, "m.toml line 1: priors: unknown key (there are: data, where"},
		{`missing = "skip"`, a, y, `line 1: missing: this must be "drop" or "error"`},
		{"", a, y + `; where = "x1 > 0"`, "line 6: where: this must come before the first [section]"},
		{"quadrature_points = 2", a, y, "from 8 to 1024"},
		{"", "", y, "m.toml: there are no [parameters]"},
		{"", a, "", "m.toml: there is no [likelihood]"},
		{"", `a = "Normal(0, 1)"`, y, `line 3: a: unknown distribution "Normal"; did you mean "normal"?`},
		{"", `a = "normal(0)"`, y, "line 3: a: normal(mu, sigma) takes 2 arguments, but normal(0) has 1"},
		{"", `a = "normal(0, 1"`, y, `line 3: a: in "normal(0, 1": expected ")"`},
		{"", `a = 3`, y, "line 3: a: expected a distribution"},
		{"", `a = "poisson(3)"`, y, "parameters must be continuous"},
		{"", `a = { lower = 0 }`, y, "line 3: a: there is no prior"},
		{"", `a = { prior = "flat()", lowr = 0 }`, y, `did you mean "lower"?`},
		{"", `a = "normal(0, -1)"`, y, "line 3: a: y ~ normal(mu, sigma) needs sigma > 0, but sigma is -1"},
		{"", `a = "uniform(2, 1)"`, y, "needs a < b, but a is 2 and b is 1"},
		{"", `a = { prior = "exponential(1)", upper = -1 }`, y, "no value lies between the lower bound 0 and the upper bound -1"},
		{"", `a = { prior = "flat()", lower = 0, init = 0 }`, y, "init must be above the lower bound 0"},
		{"", `a = "normal(b, 1)"; b = "normal(a, 1)"`, y, "line 3: a: this depends on itself: a → b → a"},
		{"", `a = "normal(x1, 1)"`, y, "x1 is a value for each row, but here it must be a single value"},
		{"", a + `; x1 = "flat()"`, y, "line 4: x1: the data has a column of this name"},
		{"[define]; a = 1", a, y, "line 4: a: this name is already in use"},
		{`[define]; m = "a + hieght"`, a, `y = "normal(m, 1)"`, `line 2: m: "hieght" is not a column of the data`},
		{"", a, `y = "normal(a*x1 + X1, 1)"`, `the model uses both x1 and X1, but the data has only a column "x1"`},
		{"", a, `y = "normal(expp(a), 1)"`, `line 5: y: unknown function "expp"; did you mean "exp"?`},
		{"", a, `y = "normal(a*(town == s1), 1)"`, `a label needs quotes, as in town == 's1'`},
		{"", a, `y = "flat()"`, "flat is a prior only"},
		{"", a, `"y - a" = "normal(0, 1)"`, "a is a parameter"},
		{"", a, `y = "normal(x1 > a, 1)"`, "x1 > a compares parameters"},
		{"", a, `y = "normal(a*'b', 1)"`, "can only be compared with a column"},
		{"", a, `y = "normal(a*(town == 'B'), 1)"`, `column "town" of data.csv is never "B"; did you mean "b"?`},
		{"", a, `y = "normal(a[town], 1)"`, `a has no levels; a parameter gets them from by = "town"`},
		{"", a, `y = "normal(dot(a), 1)"`, "dot(a) needs a parameter that has columns"},
		{"", a, `y = "normal(integral(a, a, 0, 1), 1)"`, "must be a new name"},
		{"", a, `y = "normal(integral(integral(integral(a*t*u*v, v, 0, u), u, 0, t), t, 0, y), 1)"`, "at most two deep"},
		{"", a, `y = "binomial(a, 0.5)"`, "the number of trials must be data"},
		{"", z, `y = "normal(z*x1, 1)"`, "z*x1 mixes a value for each town (use it as z[town]) with a value for each row"},
		{"", z, `y = "normal(z, 1)"`, "z is a value for each town (use it as z[town])"},
		{`missing = "drop"`, z, `y = "normal(z[ward], 1)"`, `z has no element "10", which column "ward" holds at data.csv line 2`},
		{"", a + `; z = { prior = "normal(x1, 1)", by = "town" }`, y, `"x1" must be the same throughout each town to be used in this prior, but it changes within b at data.csv line 4`},
		{"", `a = { prior = "flat()", columns = ["q*"] }`, y, `no column matches "q*"`},
		{"", a, `y = "normal(a*gap, 1)"`, `data.csv line 3: column "gap" has no value`},
		{"", a + `; z = { prior = "flat()", by = "ward" }`, y, `data.csv line 4: column "ward" has no value`},
		{`missing = "drop"`, a, `y = "normal(a*far, 1)"`, `data.csv line 4: column "far" is infinite`},
		{`where = "y > 9"`, a, y, "data.csv: no row meets where = y > 9"},
		{`weights = "x1"`, a, y, "line 1: weights: x1 is -1 at data.csv line 6, and must be 0 or more"},
		{"", a, `"log(y)" = "normal(a, 1)"`, "line 5: log(y): log(y) is -Inf at data.csv line 4"},
		{"", a, `y = "bernoulli_logit(a)"`, "needs y == 0 or y == 1, but y is 2 at data.csv line 3"},
		{"", a, `"y/2" = "poisson_log(a)"`, "needs y to be a whole number, but y (y/2) is 0.5 at data.csv line 2"},
		{"", a, `y = "binomial_logit(4, a)"`, "needs y <= n, but n is 4 and y is 5 at data.csv line 6"},
		{"", a, `y = "normal(a, x2)"`, "needs sigma > 0, but sigma (x2) is 0 at data.csv line 2"},
	} {
		if _, err := tryBind(file(c[0], c[1], c[2]), homes()); err == nil || !strings.Contains(err.Error(), c[3]) {
			t.Errorf("%q\n got %v\nwant %s", c[:3], err, c[3])
		}
	}
}

func TestExplainNamesTheExpressionAndFirstRow(t *testing.T) {
	for likelihood, want := range map[string]string{
		`y = "normal(m, 1)"`:                              "m.toml line 2: m: log(x1) is NaN at data.csv line 6",
		`y = "normal(ifelse(x1 > 0, m, 0), a - x1)"`:      "line 6: y: y ~ normal(mu, sigma) needs sigma > 0, but sigma (a - x1) is 0 at data.csv line 4",
		`y = "poisson(a*x2)"`:                             "poisson(0) gives no finite density to 1 at data.csv line 2",
		`y = "normal(integral(sqrt(t - a), t, 0, y), 1)"`: "sqrt(t - a) is NaN",
		`y = "normal(a, 1)"`:                              "<nil>",
	} {
		d := bind(t, file(`[define]; m = "1 + a*log(x1)"`, `a = "flat()"`, likelihood), homes())
		if got := fmt.Sprint(d.Explain([]float64{3})); !strings.Contains(got, want) {
			t.Errorf("%s\n got %s\nwant %s", likelihood, got, want)
		}
	}
}

func TestChoosingRows(t *testing.T) {
	for _, c := range []struct {
		top     string
		subset  []int32
		rows    []int32
		dropped int
		names   string
	}{
		{`missing = "drop"`, nil, []int32{0, 2, 3}, 2, "z[b] z[c]"},
		{`where = 'town != "a" and y < 4'`, nil, []int32{0, 2}, 0, "z[b]"},
		{`where = "gap > 0"; missing = "drop"; weights = "y"`, nil, []int32{0, 3}, 2, "z[b] z[c]"},
		{"", []int32{3}, []int32{3}, 0, "z[c]"},
	} {
		m, _ := Parse("m.toml", []byte(file(c.top, `z = { prior = "flat()", by = "town" }`, `y = "normal(z[town]*gap, 1)"`)), nil)
		d, err := m.Bind(homes(), c.subset)
		if err != nil {
			t.Fatal(err)
		}
		if names := strings.Join(d.Plan.Names(), " "); !slices.Equal(d.Rows(), c.rows) || d.Dropped != c.dropped || names != c.names {
			t.Errorf("%s: rows %v, %d dropped, names %s", c.top, d.Rows(), d.Dropped, names)
		}
	}
}

func TestAWeightRepeatsItsRow(t *testing.T) {
	const parameters, likelihood = `a = "flat()"; s = "exponential(1)"`, `y = "student_t(4, a*x, s)"`
	weighted := bind(t, file(`weights = "n"`, parameters, likelihood), tableOf(map[string]any{"y": []float64{1, 5}, "x": []float64{2, 3}, "n": []float64{1, 3}}))
	repeated := bind(t, file("", parameters, likelihood), tableOf(map[string]any{"y": []float64{1, 5, 5, 5}, "x": []float64{2, 3, 3, 3}}))
	got, _ := evaluate(t, densityOf(t, weighted, Part{}), []float64{1, 1})
	if want, _ := evaluate(t, densityOf(t, repeated, Part{}), []float64{1, 1}); !near(got, want, 1e-14) {
		t.Errorf("weighted %v, repeated %v", got, want)
	}
}

func TestColumnsAndNames(t *testing.T) {
	m, err := Parse("m.toml", []byte(file(`where = 'town != "c"'; missing = "drop"; [define]; unused = "absent"; f = "k*t"`,
		`w = { prior = "flat()", columns = ["x2", "*"] }; k = "exponential(1)"; z = { prior = "normal(0, 1)", by = "ward" }; `+
			`tau = "half_normal(1)"; u = { prior = "normal(k, sd)", by = "town" }; sd = "half_normal(1)"`,
		`Y = "normal(dot(w) + tau*z[ward] + u[town] + integral(f, t, 0, pi), k)"`)), nil)
	if err != nil {
		t.Fatal(err)
	}
	table := homes()
	table.Header = []string{"y", "x1", "x2", "town", "ward"}
	numbers, labels, err := m.Columns(table.Header)
	if got := fmt.Sprint(numbers, labels, err); got != "[y x2 x1] [town ward] <nil>" {
		t.Errorf("columns are %s", got)
	}
	d, err := m.Bind(table, nil)
	if err != nil {
		t.Fatal(err)
	}
	if got := fmt.Sprint(d.Plan.Names(), d.Plan.Scales, d.Responses()); got != "[w[x2] w[x1] k z[9] z[10] tau u[a] u[b] sd] [5 8] [Y]" {
		t.Errorf("names, scales and responses are %s", got)
	}
}

func TestLoadWithConstants(t *testing.T) {
	path := filepath.Join(t.TempDir(), "m.toml")
	text := file(`data = "d.csv"; [constants]; c = 1; least = 0; [parameters.a]; prior = "flat()"; lower = "least"`, "", `y = "normal(c*a, 1)"`)
	if err := os.WriteFile(path, []byte("\ufeff"+strings.ReplaceAll(strings.Replace(text, "[parameters]", "", 1), "\n", "\r\n")), 0o600); err != nil {
		t.Fatal(err)
	}
	m, err := Load(path, map[string]float64{"c": 10, "least": 2})
	if err != nil || m.DataPath() != filepath.Join(filepath.Dir(path), "d.csv") {
		t.Fatal(m, err)
	}
	d, _ := m.Bind(homes(), []int32{0})
	mean := []float64{0}
	if d.Pointwise(nil).Fitted([]float64{0}, 0, []float64{0}, mean); mean[0] != 30 {
		t.Errorf("the mean is %v, want 10·(2 + exp(0))", mean[0])
	}
	if _, err := Load(path, map[string]float64{"a": 1}); err == nil || !strings.Contains(err.Error(), "--set a: there is no such name under [constants]") {
		t.Errorf("setting a parameter gives %v", err)
	}
}

// No file may crash the compiler.
func FuzzModel(f *testing.F) {
	for _, likelihood := range likelihoods[:6] {
		f.Add(file(`where = "pos > 0"; weights = "unit"; [constants]; c = 2; [define]; m = "c*a"`, common, likelihood))
	}
	for _, mean := range means {
		f.Add(file("", `a = "flat()"; b = "flat()"; s = "flat()"; k = "flat()"; p = "beta(1, k)"`, `y = "normal(`+mean+`, 1)"`))
	}
	table := assorted(40)
	f.Fuzz(func(t *testing.T, text string) {
		if d, err := tryBind(text, table); err == nil {
			density, x := densityOf(t, d, Part{}), make([]float64, d.Plan.Dim())
			density.Start(seeded(1), x)
			evaluate(t, density, x)
			_, _ = d.Explain(x), d.CheckIntegrals(x)
		}
	})
}
