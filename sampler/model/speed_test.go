package model

import (
	"fmt"
	"math"
	"testing"
)

// A workload is a model with a point near its posterior, so that kernels meet ordinary values.
type workload struct {
	name, top, parameters, likelihood string
	table                             func() *Table
}

func regressors(n, columns, levels int) func() *Table {
	return func() *Table {
		r := seeded(1)
		all := map[string]any{
			"y":     column(n, func(int) float64 { return r.NormFloat64() }),
			"t":     column(n, func(int) float64 { return 10 * r.Float64() }),
			"flag":  column(n, func(int) float64 { return float64(r.IntN(2)) }),
			"count": column(n, func(int) float64 { return math.Floor(3 * r.ExpFloat64()) }),
			"g":     column(n, func(int) string { return fmt.Sprint(r.IntN(levels)) }),
		}
		for j := range columns {
			all[fmt.Sprint("x", j)] = column(n, func(int) float64 { return r.NormFloat64() / 3 })
		}
		return tableOf(all)
	}
}

func twoTimes(frames, angles int) func() *Table {
	return func() *Table {
		r, n := seeded(1), frames*frames*angles
		return tableOf(map[string]any{
			"t1": column(n, func(i int) float64 { return float64(1+i/angles/frames) / 100 }),
			"t2": column(n, func(i int) float64 { return float64(1+i/angles%frames) / 100 }),
			"q":  column(n, func(i int) float64 { return float64(1+i%angles) / 10 }),
			"c2": column(n, func(int) float64 { return 1 + r.NormFloat64()/10 }),
		})
	}
}

const (
	regression = `a = "normal(0, 5)"; w = { prior = "normal(0, 2)", columns = ["x*"] }; s = "half_normal(2)"`
	curve      = `a = "lognormal(0, 1)"; k = "lognormal(0, 1)"; b = "uniform(0, 2)"; c = "normal(0, 1)"; s = "half_normal(1)"`
	multilevel = regression + `; z = { prior = "normal(0, 1)", by = "g" }`
)

var workloads = []workload{
	{"logistic", "", regression, `flag = "bernoulli_logit(a + dot(w))"`, regressors(100_000, 20, 1)},
	{"logistic-narrow", "", regression, `flag = "bernoulli_logit(a + dot(w))"`, regressors(100_000, 3, 1)},
	{"student", "", regression + `; nu = "gamma(2, 0.1)"`, `y = "student_t(nu, a + dot(w), s)"`, regressors(100_000, 5, 1)},
	{"stretched", "", curve, `y = "normal(c + a*exp(-(t/k)^b), s)"`, regressors(100_000, 0, 1)},
	{"oscillating", "", curve + `; f = "normal(0, 1)"`, `y = "normal(c + a*exp(-t/k)*cos(b*t + f), s)"`, regressors(100_000, 0, 1)},
	{"peak", "", curve, `y = "normal(c + a/(1 + ((t - k)/b)^2), s)"`, regressors(100_000, 0, 1)},
	{"poisson-60", "", multilevel, `count = "poisson_log(a + dot(w) + s*z[g])"`, regressors(100_000, 1, 60)},
	{"poisson-2000", "", multilevel, `count = "poisson_log(a + dot(w) + s*z[g])"`, regressors(100_000, 1, 2000)},
	{"poisson-2000-thin", "", multilevel, `count = "poisson_log(a + dot(w) + s*z[g])"`, regressors(20_000, 1, 2000)},
	{"negative-binomial", "", regression, `count = "neg_binomial_2_log(a + dot(w), s)"`, regressors(100_000, 3, 1)},
	{"binomial", "", regression, `flag = "binomial_logit(1 + count, a + dot(w))"`, regressors(100_000, 3, 1)},
	{"gamma", "", regression, `t = "gamma(s, s/exp(a + dot(w)))"`, regressors(100_000, 3, 1)},
	{"beta", "[define]; m = 'inv_logit(a + dot(w))'", regression, `"t/10" = "beta(m*s, (1 - m)*s)"`, regressors(100_000, 3, 1)},
	{"probit", "", regression, `flag = "bernoulli(0.5 + erf((a + dot(w))/sqrt(2))/2)"`, regressors(100_000, 3, 1)},
	{"broken-stick", "", curve, `y = "normal(c + ifelse(t < k, a, b)*(t - k), s)"`, regressors(100_000, 0, 1)},
	{"correlation", "", curve + `; d = "half_normal(1)"`, `c2 = "normal(c + a*exp(-2*0.1^2*abs(integral(k*t^b + d, t, t1, t2))), s)"`, twoTimes(1000, 1)},
	{"correlation-4q", "", curve + `; d = "half_normal(1)"`, `c2 = "normal(c + a*exp(-2*q^2*abs(integral(k*t^b + d, t, t1, t2))), s)"`, twoTimes(200, 4)},
	{"correlation-closed", "", curve + `; d = "half_normal(1)"`, `c2 = "normal(c + a*exp(-2*q^2*abs(k*(t2^b - t1^b)/b + d*(t2 - t1))), s)"`, twoTimes(200, 4)},
	{"robust-repeats", "", curve, `y = "student_t(4, c + a*exp(-(count/k)^b), s)"`, regressors(100_000, 0, 1)},
	{"linear", "", regression, `y = "normal(a + dot(w), s)"`, regressors(100_000, 20, 1)},
	{"small-curve", "", curve, `y = "normal(c + a*exp(-(t/k)^b), s)"`, regressors(50, 0, 1)},
	{"small-multilevel", "", multilevel, `y = "normal(a + s*z[g], t)"`, regressors(16, 1, 8)},
}

func BenchmarkGradient(b *testing.B) {
	for _, w := range workloads {
		b.Run(w.name, func(b *testing.B) {
			density := densityOf(b, bind(b, file(w.top, w.parameters, w.likelihood), w.table()), Part{})
			x, grad := point(density.Dim(), 1), make([]float64, density.Dim())
			evaluate(b, density, x)
			for b.Loop() {
				if _, err := density.LogDensity(x, grad); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

// BenchmarkPrepare times everything from the table to the first gradient.
func BenchmarkPrepare(b *testing.B) {
	for _, w := range workloads {
		b.Run(w.name, func(b *testing.B) {
			m, err := Parse("m.toml", []byte(file(w.top, w.parameters, w.likelihood)), nil)
			if err != nil {
				b.Fatal(err)
			}
			for table := w.table(); b.Loop(); {
				d, _ := m.Bind(table, nil)
				evaluate(b, densityOf(b, d, Part{}), point(d.Plan.Dim(), 1))
			}
		})
	}
}
