package model

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/taskfarm-hpc/farm/sampler/model/internal/vector"
	"gonum.org/v1/gonum/stat/distuv"
)

func TestFarTails(t *testing.T) {
	table := tableOf(map[string]any{"flag": []float64{0, 1, 1}, "count": []float64{0, 0, 2}, "x": []float64{1, 1, 1.5}})
	for _, c := range []struct {
		likelihood      string
		at, want, slope float64
	}{
		{`flag = "bernoulli_logit(v*x)"`, 1e4, -1e4, -1},
		{`flag = "bernoulli_logit(v*x)"`, -1e200, -2.5e200, 2.5},
		{`flag = "bernoulli_logit(v*x)"`, 0, -3 * math.Ln2, 0.75},
		{`flag = "bernoulli(inv_logit(v*x))"`, 1e4, -1e4, -1},
		{`"x > 0" = "bernoulli_logit(v*x)"`, 100, -2 * math.Exp(-100), 2 * math.Exp(-100)},
		{`count = "binomial(2, inv_logit(v*x))"`, 1e4, -4e4, -4},
		{`count = "poisson_log(v*x)"`, -1e4, -3e4 - math.Ln2, 3},
		{`count = "poisson(exp(v*x))"`, -1e4, -3e4 - math.Ln2, 3},
		{`count = "poisson(v*(x - 1))"`, 2, -1 - math.Ln2, 0.5},
		{`count = "neg_binomial_2_log(v*x, 1)"`, 1e4, -3.5e4, -3.5},
	} {
		for _, width := range vector.Widths() {
			got, grad := evaluate(t, densityOf(t, bind(t, file("", `v = "flat()"`, c.likelihood), table), Part{Width: width}), []float64{c.at})
			if !near(got/c.want, 1, 1e-13) || !near(grad[0]/c.slope, 1, 1e-13) {
				t.Errorf("%s at %v: %v with slope %v, want %v and %v", c.likelihood, c.at, got, grad[0], c.want, c.slope)
			}
		}
	}
}

func TestOutsideTheSupportIsMinusInfinity(t *testing.T) {
	table := tableOf(map[string]any{"zero": make([]float64, 40), "one": column(40, func(int) float64 { return 1 }),
		"x": column(40, func(i int) float64 { return float64(1 + i) })})
	for likelihood, at := range map[string]float64{
		`x = "normal(0, v)"`: -1, `x = "normal(0, v + x/100)"`: -1, `zero = "poisson(v*x)"`: -1, `one = "poisson(v*x)"`: 0,
		`one = "bernoulli(v*x)"`: 0.1, `zero = "bernoulli(v*x)"`: -0.1, `x = "uniform(0, v)"`: 39, `x = "gamma(v, 1)"`: -0.5,
		`x = "student_t(v, 0, 1)"`: -3, `one = "poisson_log(v*x)"`: 1e3, `x = "normal(sqrt(v - x), 1)"`: 20,
		`x = "normal(0, 1/v)"`: 0, `x = "normal(v, 1)"`: math.NaN(), `zero = "neg_binomial_2(v, 3)"`: -1,
	} {
		for _, width := range vector.Widths() {
			d := bind(t, file("", `v = "flat()"`, likelihood), table)
			if got, _ := evaluate(t, densityOf(t, d, Part{Width: width}), []float64{at}); !math.IsInf(got, -1) || d.Explain([]float64{at}) == nil {
				t.Errorf("%s at %v is %v, explained as %v", likelihood, at, got, d.Explain([]float64{at}))
			}
		}
	}
}

// drop returns how much lower the log density is at b than at a.
func drop(t *testing.T, d *Data, a, b []float64) float64 {
	density := densityOf(t, d, Part{})
	high, _ := evaluate(t, density, a)
	low, _ := evaluate(t, density, b)
	return high - low
}

// The terms of these densities are 10¹⁶ in all, and one standard deviation changes their sum by ½.
func TestCountsInTheBillions(t *testing.T) {
	const n, rate = 100_000, 4e9
	exposure := column(n, func(i int) float64 { return 1 + float64(i)/n })
	table := tableOf(map[string]any{"e": exposure, "y": column(n, func(i int) float64 { return math.Round(rate * exposure[i]) })})
	total := rate * 1.5 * n
	for likelihood, c := range map[string]struct{ best, information float64 }{
		"poisson_log(v + log(e))":              {math.Log(rate), total},
		"poisson(e*exp(v))":                    {math.Log(rate), total},
		"binomial_logit(2*y, v*e)":             {0, rate * n * 3.75 / 2},
		"neg_binomial_2_log(v + log(e), 4e18)": {math.Log(rate), total},
	} {
		d := bind(t, file("", `v = "flat()"`, fmt.Sprintf("y = %q", likelihood)), table)
		for _, sds := range []float64{-1, 1, 2} {
			if got := drop(t, d, []float64{c.best}, []float64{c.best + sds/math.Sqrt(c.information)}); !(math.Abs(got-sds*sds/2) < 0.03) {
				t.Errorf("%s: %v standard deviations out, the log density drops by %v", likelihood, sds, got)
			}
		}
	}
}

// Sums of squares and products would lose every digit here: the intercept and slope correlate to 1 − 10⁻¹².
func TestCondensingKeepsDigitsUnderLargeOffsets(t *testing.T) {
	const n = 5000
	r := seeded(1)
	x := column(n, func(i int) float64 { return 1e9 + float64(i) })
	noise := column(n, func(int) float64 { return math.Round(1024*r.NormFloat64()) / 1024 })
	table := tableOf(map[string]any{"x": x, "y": column(n, func(i int) float64 { return 7 + 2*x[i] + noise[i] })})
	d := bind(t, file("", `a = "flat()"; b = "flat()"`, `y = "normal(a + b*x, 1)"`), table)
	want := 0.0
	for _, e := range noise {
		want += distuv.UnitNormal.LogProb(e)
	}
	if got, _ := evaluate(t, densityOf(t, d, Part{}), []float64{7, 2}); math.Abs(got-want) > 1e-3 {
		t.Errorf("log density %v, want %v", got, want)
	}
}

func TestScalesFarApart(t *testing.T) {
	table := assorted(600)
	d := bind(t, file("", `a = "lognormal(-46, 1)"; b = "lognormal(46, 1)"; s = "loguniform(1e-30, 1e-10)"`,
		`"y*1e-20" = "student_t(3, a*exp(-(1e20*time/b)^1.5), s*(1 + unit))"`), table)
	checkAt(t, d, []float64{-46, 46, -23})
}

func TestStudentTendsToNormal(t *testing.T) {
	table := assorted(600)
	want := logLikelihood(bind(t, file("", `v = "flat()"`, `y = "normal(0, 1)"`), table), []float64{0})
	d := bind(t, file("", `v = { prior = "flat()", lower = 0 }`, `y = "student_t(v, 0, 1)"`), table)
	for _, logNu := range []float64{25, 40, 300} {
		if got, _ := evaluate(t, densityOf(t, d, Part{}), []float64{logNu}); !near(got-logNu, want, 1e-9) {
			t.Errorf("with exp(%v) degrees of freedom: %v, want %v", logNu, got-logNu, want)
		}
	}
}

// At 50 on the logit scale a probability rounds to 1, and beta(0.1, 0.1) still has mass there.
func TestDensityBesideABound(t *testing.T) {
	d := bind(t, file("", `p = "beta(0.1, 0.1)"`, `y = "normal(0, 1)"`), assorted(1))
	for _, side := range []float64{-1, 1} {
		if got := drop(t, d, []float64{50 * side}, []float64{60 * side}); !near(got, 1, 1e-12) {
			t.Errorf("the log density drops by %v, want 1", got)
		}
	}
}

func TestAConstantZeroSwitchesOffAnUndefinedTerm(t *testing.T) {
	table := tableOf(map[string]any{"x": []float64{-1, 0, 2}, "y": []float64{1, 2, 3}})
	x := []float64{0.5}
	for _, form := range []string{"normal(%s, 1)", "cauchy(%s, 1)", "poisson_log(%s)"} {
		model := func(mean string) *Data {
			return bind(t, file("[constants]; k = 0", `a = "flat()"`, `y = "`+strings.Replace(form, "%s", mean, 1)+`"`), table)
		}
		for _, mean := range []string{"a + 0*log(x)", "a + k*a*log(x)", "a + a*log(x)*k", "a + k*log(k)"} {
			d := model(mean)
			if got, want := logLikelihood(d, x), logLikelihood(model("a"), x); !near(got, want, 1e-14) {
				t.Errorf("%s of %s: log likelihood %v, want %v", form, mean, got, want)
			}
			checkAt(t, d, x)
		}
	}
}
