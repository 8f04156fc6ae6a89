package model

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/taskfarm-hpc/farm/sampler/model/internal/library"
)

const common = `a = "normal(0, 1)"; b = "normal(0, 2)"; s = "lognormal(0, 1)"; k = "gamma(2, 2)"; p = "beta(2, 3)"; ` +
	`z = { prior = "normal(0, 1)", by = "county" }; w = { prior = "normal(0, s)", columns = ["x*"] }`

var likelihoods = []string{
	`y = "normal(a + dot(w), s)"`,
	`y = "normal(a + s*z[county] + b*x1*x2 + (count == 2)*k, pos)"`,
	`y = "normal(z[county]*x1 + z[other] + z['c1'], exp(a + b*x2))"`,
	`y = "normal(a*exp(-k*dose) + b*x1, s)"`,
	`y = "normal(a, exp(z[county]))"`,
	`y = "normal(a, 3 + b*unit)"`,
	`y = "normal(dot(s*w), 1)"; count = "poisson(k*pos)"`,
	`y = "student_t(1 + k, a + dot(w), s)"`,
	`y = "student_t(4 + b*unit, a, s*pos)"`,
	`y = "cauchy(a*x1, s)"`,
	`y = "cauchy(a*exp(-(dose/k)^p) + sin(b*count)*x1 + ifelse(x2 > 0, exp(-k/dose), (count*0.1 > 0.3)*exp(a*count)), s)"`,
	`y = "double_exponential(a*x1, s)"`,
	`y = "uniform(-9 - k, 9 + s*pos)"`,
	`pos = "loguniform(p/20, 50 + k)"`,
	`pos = "lognormal(a + b*x1, s)"`,
	`pos = "half_normal(s + unit)"`,
	`pos = "half_cauchy(s*unit)"`,
	`pos = "exponential(exp(a*x1))"`,
	`pos = "gamma(k, k/exp(a + b*x1))"`,
	`pos = "inv_gamma(k + unit, s)"`,
	`pos = "weibull(k, exp(a + b*x1))"`,
	`unit = "beta(s*inv_logit(a*x1), s*(1 - inv_logit(a*x1)))"`,
	`flag = "bernoulli(p)"`,
	`flag = "bernoulli(0.1 + p*inv_logit(a*x1)/2)"`,
	`flag = "bernoulli(inv_logit(a + b*dose))"`,
	`flag = "bernoulli_logit(a + dot(w) + z[county])"`,
	`count = "binomial(9 + dose, p^pos)"`,
	`count = "binomial_logit(9, a + b*x1)"`,
	`count = "poisson(k + s*unit)"`,
	`count = "poisson(pos*exp(a + z[county]))"`,
	`count = "poisson_log(a + b*x1 + s*z[county])"`,
	`"1e8*count" = "poisson_log(20 + a*x1)"`,
	`count = "neg_binomial_2(k + unit, s)"`,
	`count = "neg_binomial_2_log(a + z[county] + b*x1, s)"`,
	`count = "neg_binomial_2_log(a, s*pos)"`,
}

var means = []string{
	"abs(a + x1) + sqrt(s + pos) + log(k + pos) + log1p(p*pos) + log10(s*pos)",
	"sin(a*x1 + b) * cos(k*x2) + tan(p*unit)",
	"expm1(a*x1) + tanh(b*x2) + erf(a*x3) + lgamma(k + pos)",
	"inv_logit(a*x1) + log1p_exp(b*x2) + logit(p*unit)",
	"a*exp(-k*pos)*cos(b*pos + s) + exp(a*x1)*exp(b*x2)",
	"min(a, x1) + max(b*x2, a*x3) + max(0, b - x1)",
	"(a + x1)^3 + (s + pos)^-2 + (s + pos)^1.7 + pos^b + pow(k, x1) + (s + unit)^(a*x1) + (a*pi)^dose",
	"ifelse(x1 < a, b*(x1 - a), k*(x1 - a)^2)",
	"ifelse(county == 'c2' or not flag, a, b*x1)",
	"integral(k*t^p + a, t, dose, dose + count)",
	"integral(x1*exp(-k*t)/pos - z[county]*t, t, 0, dose)",
	"integral(exp(-k*t*pos), t, time, 5) + integral(cos(t*a), t, 0, k)",

	// Each of these has a finite value where a careless gradient is NaN.
	"time^k + (time/s)^k + (a^2*time + s*time)^p",
	"sqrt(s*time) + sqrt(time*(k + unit))",
	"sinc(k*time)",
	"a/(1 + exp(2000*k*(dose - 1.5))) + exp(-exp(900*flag + b*x1))",
	"exp(-k/time) + 1/(1 + (s/time)^k)",
	"ifelse(time > 0, log(s*time) + a/time, b)",
	"ifelse(x1 > a, sqrt(x1 - a)^3, 0) + ifelse(x2 > 0, b*log(x2), s)",
	"ifelse(pos < 0, sqrt(-s)*log(-k*pos), a)",
}

func TestGradientsOfLikelihoods(t *testing.T) {
	all := likelihoods
	for _, mean := range means {
		all = append(all, fmt.Sprintf(`y = "normal(%s, 2)"`, mean))
	}
	tables := []*Table{assorted(37), assorted(1100)}
	for _, likelihood := range all {
		t.Run(likelihood, func(t *testing.T) {
			for i, top := range []string{"", "", `weights = "pos"`} {
				d := bind(t, file(top, common, likelihood), tables[min(i, 1)])
				checkAt(t, d, point(d.Plan.Dim(), uint64(i)))
			}
		})
	}
}

func TestEveryNameHasAGradientTest(t *testing.T) {
	text := strings.Join(append(means, likelihoods...), " ")
	for name := range library.Distributions {
		if name != "flat" && !strings.Contains(text, `"`+name+"(") {
			t.Errorf("no likelihood uses %s", name)
		}
	}
	for name, f := range library.Functions {
		if !f.Hidden && name > "a" && !strings.Contains("and or not negate", name) && !strings.Contains(text, name+"(") {
			t.Errorf("no expression uses %s", name)
		}
	}
}

// priors depend on the common parameters, and their support includes 0.2 to 0.7.
var priors = []string{
	"normal(a, s)", "student_t(1 + k, a, s)", "student_t(k, 3 + a, s)", "cauchy(a, s)", "double_exponential(a, s)", "lognormal(a, s)",
	"half_normal(s)", "half_cauchy(s)", "exponential(s)", "gamma(k, s)", "inv_gamma(k, s)", "weibull(k, s)",
	"beta(k, s)", "uniform(-k, 1 + s)", "loguniform(p/10, 1 + s)",
}

var bounds = []string{"", ", lower = 0", ", lower = 0.2", ", upper = 0.7", ", lower = 0.2, upper = 0.7", `, lower = "p/5", upper = "0.5 + p/2"`}

func TestGradientsOfPriors(t *testing.T) {
	table := assorted(20)
	for _, prior := range append(priors, "flat()") {
		for _, bound := range bounds {
			t.Run(prior+bound, func(t *testing.T) {
				entries := fmt.Sprintf(`; q = { prior = %q%s }; r = { prior = %[1]q, by = "state"%s }`, prior, bound)
				d := bind(t, file("", common+entries, `y = "normal(q + r[state], 1)"`), table)
				checkAt(t, d, point(d.Plan.Dim(), 3))
			})
		}
	}
}

func TestGradientOfNestedLevels(t *testing.T) {
	d := bind(t, file(`[define]; effect = "u + z"`, common+`; m = { prior = "normal(a, 1)", by = "state" }; `+
		`u = { prior = "normal(m[state] + b*uranium + z, s + uranium^2)", by = "county", lower = -3 }`,
		`y = "normal(effect[county], k)"`), assorted(300))
	checkAt(t, d, point(d.Plan.Dim(), 1))
}

// A sketch is an expression together with what it means, in plain Go.
type sketch struct {
	text  string
	value func(names map[string]float64) float64
}

func randomSketch(r *rand.Rand, depth int) sketch {
	if depth == 0 || r.IntN(8) == 0 {
		leaves := []string{"a", "b", "s", "k", "p", "x1", "dose", "pos", "z[county]", "z[other]", "2", "1", "0"}
		name := leaves[r.IntN(len(leaves))]
		return sketch{name, func(names map[string]float64) float64 { return names[name] }}
	}
	forms := []struct {
		text  string
		value func(x, y float64) float64
	}{
		{"(X + Y)", func(x, y float64) float64 { return x + y }},
		{"(X - Y)", func(x, y float64) float64 { return x - y }},
		{"(X * Y)", func(x, y float64) float64 { return x * y }},
		{"(X * Y - X)", func(x, y float64) float64 { return x*y - x }},
		{"(X / exp(sin(Y)))", func(x, y float64) float64 { return x / math.Exp(math.Sin(y)) }},
		{"(-X^2 / (1 + Y^2))", func(x, y float64) float64 { return -x * x / (1 + y*y) }},
		{"log(inv_logit(X) * exp(cos(-Y)))", func(x, y float64) float64 { return math.Cos(y) - math.Log1p(math.Exp(-x)) }},
		{"((1 + X^2)^tanh(Y))", func(x, y float64) float64 { return math.Pow(1+x*x, math.Tanh(y)) }},
		{"(abs(-2*X) + sqrt(3*exp(sin(Y))))", func(x, y float64) float64 { return 2*math.Abs(x) + math.Sqrt(3*math.Exp(math.Sin(y))) }},
		{"(X * Y + Y * X)", func(x, y float64) float64 { return 2 * x * y }},
	}
	form, x, y := forms[r.IntN(len(forms))], randomSketch(r, depth-1), randomSketch(r, depth-1)
	return sketch{strings.NewReplacer("X", x.text, "Y", y.text).Replace(form.text), func(names map[string]float64) float64 {
		return form.value(x.value(names), y.value(names))
	}}
}

// Whatever the compiler rearranges, a random expression must still mean what it says.
func TestRandomExpressions(t *testing.T) {
	table, r := assorted(150), seeded(7)
	for i := range 240 {
		e := randomSketch(r, 1+i%3)
		t.Run(e.text, func(t *testing.T) {
			d := bind(t, file("", common, fmt.Sprintf(`y = "normal(%s, 3)"`, e.text)), table)
			x, values := point(d.Plan.Dim(), uint64(i)), make([]float64, d.Plan.Dim())
			checkAt(t, d, x)
			densityOf(t, d, Part{}).Constrain(x, values)
			names := map[string]float64{"2": 2, "1": 1}
			for j, name := range d.Plan.Names() {
				names[name] = values[j]
			}
			observed, mean := make([]float64, table.Rows), make([]float64, table.Rows)
			d.Pointwise(nil).Fitted(x, 0, observed, mean)
			for row, got := range mean {
				for name, cells := range table.Numbers {
					names[name] = cells[row]
				}
				for name, f := range table.Labels {
					names["z["+name+"]"] = names["z["+f.Levels[f.Codes[row]]+"]"]
				}
				if want := e.value(names); !near(got, want, 1e-10) || observed[row] != names["y"] {
					t.Fatalf("row %d: mean %v, want %v", row, got, want)
				}
			}
		})
	}
}
