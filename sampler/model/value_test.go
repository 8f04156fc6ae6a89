package model

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/integrate/quad"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/taskfarm-hpc/farm/sampler/model/internal/library"
)

type reference interface {
	LogProb(float64) float64
	Mean() float64
}

// own is a distribution that gonum does not have.
type own struct {
	logProb func(float64) float64
	mean    float64
}

func (o own) LogProb(y float64) float64 { return o.logProb(y) }
func (o own) Mean() float64             { return o.mean }

func folded(d distuv.LogProber, mean float64) own {
	return own{func(y float64) float64 { return math.Ln2 + d.LogProb(y) }, mean}
}

// negativeBinomial is by its definition: a Poisson whose rate is gamma.
func negativeBinomial(mu, phi float64) own {
	return own{func(y float64) float64 {
		return math.Log(quad.Fixed(func(rate float64) float64 {
			return distuv.Poisson{Lambda: rate}.Prob(y) * distuv.Gamma{Alpha: phi, Beta: phi / mu}.Prob(rate)
		}, 0, 80, 400, nil, 0))
	}, mu}
}

// In these, v is a parameter at 0.3.
var references = []struct {
	column, call string
	reference
}{
	{"y", "normal(v, 2)", distuv.Normal{Mu: 0.3, Sigma: 2}},
	{"y", "student_t(10*v, 1, 2)", distuv.StudentsT{Nu: 3, Mu: 1, Sigma: 2}},
	{"y", "cauchy(1, v)", distuv.StudentsT{Nu: 1, Mu: 1, Sigma: 0.3}},
	{"y", "double_exponential(1, v)", distuv.Laplace{Mu: 1, Scale: 0.3}},
	{"y", "uniform(-9, 9 + v)", distuv.Uniform{Min: -9, Max: 9.3}},
	{"pos", "lognormal(v, 0.5)", distuv.LogNormal{Mu: 0.3, Sigma: 0.5}},
	{"pos", "half_normal(v)", folded(distuv.Normal{Sigma: 0.3}, 0.3*math.Sqrt(2/math.Pi))},
	{"pos", "half_cauchy(v)", folded(distuv.StudentsT{Nu: 1, Sigma: 0.3}, 0.3)},
	{"pos", "exponential(v)", distuv.Exponential{Rate: 0.3}},
	{"pos", "gamma(v, 2)", distuv.Gamma{Alpha: 0.3, Beta: 2}},
	{"pos", "inv_gamma(3, v)", distuv.InverseGamma{Alpha: 3, Beta: 0.3}},
	{"pos", "weibull(v, 2)", distuv.Weibull{K: 0.3, Lambda: 2}},
	{"pos", "loguniform(v/10, 30)", own{func(y float64) float64 { return -math.Log(y * math.Log(1000)) }, 29.97 / math.Log(1000)}},
	{"unit", "beta(v, 2)", distuv.Beta{Alpha: 0.3, Beta: 2}},
	{"flag", "bernoulli(v)", distuv.Bernoulli{P: 0.3}},
	{"flag", "bernoulli_logit(logit(v))", distuv.Bernoulli{P: 0.3}},
	{"count", "binomial(12, v)", distuv.Binomial{N: 12, P: 0.3}},
	{"count", "binomial_logit(12, logit(v))", distuv.Binomial{N: 12, P: 0.3}},
	{"count", "poisson(v)", distuv.Poisson{Lambda: 0.3}},
	{"count", "poisson_log(v)", distuv.Poisson{Lambda: math.Exp(0.3)}},
	{"count", "neg_binomial_2(10*v, 4)", negativeBinomial(3, 4)},
	{"count", "neg_binomial_2_log(1, 10*v)", negativeBinomial(math.E, 3)},
}

func TestDistributionsMatchGonum(t *testing.T) {
	if len(references) != len(library.Distributions)-1 {
		t.Error("a distribution other than flat has no reference")
	}
	table, x := assorted(60), []float64{0.3}
	for _, r := range references {
		d := bind(t, file("", `v = "flat()"`, fmt.Sprintf("%s = %q", r.column, r.call)), table)
		want := 0.0
		for _, y := range table.Numbers[r.column] {
			want += r.LogProb(y)
		}
		if got, _ := evaluate(t, densityOf(t, d, Part{}), x); !near(got, want, 1e-11) {
			t.Errorf("%s: log likelihood %v, want %v", r.call, got, want)
		}
		observed, mean := make([]float64, 2), make([]float64, 2)
		d.Pointwise([]int32{5, 9}).Fitted(x, 0, observed, mean)
		if !near(mean[1], r.Mean(), 1e-12) || observed[1] != table.Numbers[r.column][9] {
			t.Errorf("%s: observed %v with mean %v, want mean %v", r.call, observed, mean, r.Mean())
		}
	}
}

func TestFunctionsMatchGo(t *testing.T) {
	const v = 0.3
	lgamma, _ := math.Lgamma(v)
	for text, want := range map[string]float64{
		"-v^2": -0.09, "2^-1*v": 0.15, "abs(-v)": v, "cos(v)": math.Cos(v), "sin(v)": math.Sin(v), "tan(v)": math.Tan(v),
		"erf(v)": math.Erf(v), "exp(v)": math.Exp(v), "expm1(v)": math.Expm1(v), "inv_logit(v)": 1 / (1 + math.Exp(-v)),
		"lgamma(v)": lgamma, "log(v)": math.Log(v), "log10(v)": math.Log10(v), "log1p(v)": math.Log1p(v),
		"log1p_exp(v)": math.Log1p(math.Exp(v)), "max(v, 1) + 10*min(v, 1)": 4, "pow(v, v)": math.Pow(v, v),
		"sinc(v) + sinc(0)": math.Sin(v)/v + 1, "sqrt(v)": math.Sqrt(v), "tanh(v)": math.Tanh(v), "pi*v": math.Pi * v,
		"ifelse(v >= 0.3 and v != 1, 1, 2) + ifelse(v > 0.3 or not v, 10, 20)": 21, "(-v)^(2 + flag*0)": 0.09,
		"v*(3/10 == 0.3) + (1 <= 1) + (2 < 1)": 1.3,
	} {
		d := bind(t, file("", `v = "flat()"`, fmt.Sprintf(`y = "normal(%s, 1)"`, text)), assorted(1))
		mean := []float64{0}
		if d.Pointwise(nil).Fitted([]float64{v}, 0, []float64{0}, mean); !near(mean[0], want, 1e-14) {
			t.Errorf("%s is %v, want %v", text, mean[0], want)
		}
	}
}

// Integrating a bounded parameter out must leave the others' prior as it was stated.
func TestBoundedPriorsAreNormalised(t *testing.T) {
	const hyper = `a = "flat()"; s = { prior = "flat()", lower = 0 }; k = { prior = "flat()", lower = 0 }; p = "uniform(0, 1)"`
	table := assorted(1)
	for _, prior := range priors {
		for _, bound := range bounds {
			d := bind(t, file("", fmt.Sprintf("%s; q = { prior = %q%s }", hyper, prior, bound), `y = "normal(0, 1)"`), table)
			density := densityOf(t, d, Part{})
			for _, x := range [][]float64{{0.3, -0.2, 0.5, 0, 0}, {-1.5, 0.7, 0.1, 0, 0}} {
				rest := x[1] + x[2] + math.Log(0.25) + distuv.UnitNormal.LogProb(table.Numbers["y"][0])
				mass := 0.0
				const step = 0.01
				for u := -17.0; u < 17; u += step {
					x[4] = math.Sinh(u)
					v, _ := density.LogDensity(x, nil)
					mass += math.Exp(v-rest) * math.Cosh(u) * step
				}
				if !near(mass, 1, 1e-5) {
					t.Errorf("%s%s at %v has mass %v", prior, bound, x[:4], mass)
				}
			}
		}
	}
}

func TestStartDrawsFromThePrior(t *testing.T) {
	for _, r := range references {
		if library.Distributions[strings.Split(r.call, "(")[0]].Draw == nil {
			continue
		}
		d := bind(t, file("", fmt.Sprintf(`q = %q; v = { prior = "flat()", lower = 0, init = 0.3 }`, r.call), `y = "normal(0, 1)"`), assorted(1))
		density, rng := densityOf(t, d, Part{}), seeded(2)
		x, values := make([]float64, 2), make([]float64, 2)
		draws := column(4000, func(int) float64 {
			density.Start(rng, x)
			density.Constrain(x, values)
			return values[0]
		})
		if !near(values[1], 0.3, 1e-15) {
			t.Errorf("%s: init 0.3 starts at %v", r.call, values[1])
		}
		slices.Sort(draws)
		low, high := stat.Quantile(0.3, stat.Empirical, draws, nil), stat.Quantile(0.8, stat.Empirical, draws, nil)
		if mass := quad.Fixed(func(y float64) float64 { return math.Exp(r.LogProb(y)) }, low, high, 200, nil, 0); math.Abs(mass-0.5) > 0.03 {
			t.Errorf("%s: half the draws lie where it has mass %.3f", r.call, mass)
		}
	}
}

func TestStartFallsBackWhereThePriorCannotServe(t *testing.T) {
	d := bind(t, file("", `a = "flat()"; b = { prior = "normal(0, 1)", lower = 50 }`, `y = "normal(a, b)"`), assorted(1))
	density, rng, x := densityOf(t, d, Part{}), seeded(1), make([]float64, 2)
	for range 50 {
		if density.Start(rng, x); !(math.Abs(x[0]) <= 2 && math.Abs(x[1]) <= 2) || x[0] == x[1] {
			t.Fatalf("started at %v", x)
		}
	}
}
