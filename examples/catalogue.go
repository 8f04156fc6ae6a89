package examples

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/stat/distuv"
)

type truth = map[string]float64

// All lists the examples.
func All() []Example {
	counts := truth{"mu": 1.5, "tau": 0.6, "b": 0.3}
	enzyme := truth{"vmax": 12, "km": 1.5, "sigma": 0.5}
	ageing := truth{"offset": 1, "contrast": 0.3, "D0": 400, "alpha": -0.6, "D_offset": 30, "sigma": 0.01}
	return []Example{
		{"stretched", "a stretched exponential decay", 2000,
			truth{"baseline": 0.1, "amplitude": 1.2, "tau": 12, "beta": 0.7, "sigma": 0.05}, "stretched", "t,y", stretched},
		{"oscillation", "a damped oscillation", 2000,
			truth{"baseline": 0.2, "amplitude": 1.5, "rate": 0.25, "omega": 3.1, "phase": 0.4, "sigma": 0.2}, "oscillation", "t,y", oscillation},
		{"logistic", "logistic regression on 20 columns", 5000, withSlopes(truth{"a": -0.5}, 20), "logistic", predictors(20) + "y", logistic},
		{"student", "Student-t regression on 5 columns", 5000,
			withSlopes(truth{"a": 1, "sigma": 0.8, "nu": 4}, 5), "student", predictors(5) + "y", student},
		{"multilevel", "regression with an intercept and a slope for each of 40 farms", 400,
			truth{"a": 6, "b": 0.8, "c": 1.2, "a_spread": 1, "b_spread": 0.4, "sigma": 1}, "multilevel", "farm,fertiliser,irrigated,yield", multilevel},
		{"poisson-60", "counts at 60 sites", 3000, counts, "poisson", "site,x,y", poisson(60)},
		{"poisson-2000", "counts at 2,000 sites", 20000, counts, "poisson", "site,x,y", poisson(2000)},
		{"xpcs", "two-time X-ray photon correlation, with integral()", 5000, ageing, "xpcs", "q,t1,t2,c2", correlation},
		{"xpcs-closed", "the same, with the integral in closed form", 5000, ageing, "xpcs-closed", "q,t1,t2,c2", correlation},
		{"small", "an enzyme's saturation curve", 50, enzyme, "small", "substrate,rate", saturation},
		{"batches", "a saturation curve for every 50 rows, for --each batch", 1000, enzyme, "small", "batch,substrate,rate", batches},
	}
}

func slope(j int) float64 { return math.Round(60*math.Cos(float64(2*j))) / 100 }

func withSlopes(t truth, n int) truth {
	for j := range n {
		t[fmt.Sprintf("beta[x%d]", j+1)] = slope(j)
	}
	return t
}

func predictors(n int) (names string) {
	for j := range n {
		names += fmt.Sprintf("x%d,", j+1)
	}
	return names
}

// linear fills x with standard normals whose neighbours are correlated, and returns the true a + dot(beta).
func (g *generator) linear(x []float64) float64 {
	const correlation = 0.4
	sum, previous := g.truth["a"], g.NormFloat64()
	for j := range x {
		x[j] = correlation*previous + math.Sqrt(1-correlation*correlation)*g.NormFloat64()
		sum, previous = sum+slope(j)*x[j], x[j]
	}
	return sum
}

func (g *generator) noise() float64 { return g.truth["sigma"] * g.NormFloat64() }

func logistic(g *generator, n int) {
	x := make([]float64, 20, 21)
	for range n {
		chance := 1 / (1 + math.Exp(-g.linear(x)))
		g.row("", append(x, distuv.Bernoulli{P: chance, Src: g}.Rand())...)
	}
}

func student(g *generator, n int) {
	x := make([]float64, 5, 6)
	for range n {
		y := distuv.StudentsT{Mu: g.linear(x), Sigma: g.truth["sigma"], Nu: g.truth["nu"], Src: g}.Rand()
		g.row("", append(x, y)...)
	}
}

func stretched(g *generator, n int) {
	p := g.truth
	for i := range n {
		t := 100 * float64(i+1) / float64(n)
		g.row("", t, p["baseline"]+p["amplitude"]*math.Exp(-math.Pow(t/p["tau"], p["beta"]))+g.noise())
	}
}

func oscillation(g *generator, n int) {
	p := g.truth
	for i := range n {
		t := 10 * float64(i) / float64(n)
		g.row("", t, p["baseline"]+p["amplitude"]*math.Exp(-p["rate"]*t)*math.Cos(p["omega"]*t+p["phase"])+g.noise())
	}
}

// effects draws one value for each of n levels.
func (g *generator) effects(n int, mean, spread float64) []float64 {
	values := make([]float64, n)
	for i := range values {
		values[i] = mean + spread*g.NormFloat64()
	}
	return values
}

// level gives every level a row, and then picks at random, so that their sizes differ.
func (g *generator) level(row, levels int) int {
	if row < levels {
		return row
	}
	return g.IntN(levels)
}

func multilevel(g *generator, n int) {
	const farms = 40
	p := g.truth
	intercepts, slopes := g.effects(farms, p["a"], p["a_spread"]), g.effects(farms, p["b"], p["b_spread"])
	for i := range n {
		farm, fertiliser, irrigated := g.level(i, farms), g.NormFloat64(), float64(g.IntN(2))
		g.row(fmt.Sprintf("farm-%02d", farm+1), fertiliser, irrigated, intercepts[farm]+slopes[farm]*fertiliser+p["c"]*irrigated+g.noise())
	}
}

func poisson(sites int) func(*generator, int) {
	return func(g *generator, n int) {
		logRates := g.effects(sites, g.truth["mu"], g.truth["tau"])
		for i := range n {
			site, x := g.level(i, sites), g.NormFloat64()
			g.row("", float64(site+1), x, distuv.Poisson{Lambda: math.Exp(logRates[site] + g.truth["b"]*x), Src: g}.Rand())
		}
	}
}

// correlation writes, for three wave vectors, the pairs t1 < t2 of frames taken between 1 and 100 s.
func correlation(g *generator, n int) {
	p, vectors := g.truth, []float64{0.006, 0.012, 0.024}
	frames := int(math.Sqrt(2*float64(n)/float64(len(vectors)))) + 2
	timeOf := func(frame int) float64 { return 1 + 99*float64(frame)/float64(frames-1) }
	antiderivative := func(t float64) float64 { return p["D0"]*math.Pow(t, p["alpha"]+1)/(p["alpha"]+1) + p["D_offset"]*t }
	for first := range frames {
		for second := first + 1; second < frames; second++ {
			t1, t2 := timeOf(first), timeOf(second)
			spread := antiderivative(t2) - antiderivative(t1)
			for _, q := range vectors {
				if n--; n < 0 {
					return
				}
				g.row("", q, t1, t2, p["offset"]+p["contrast"]*math.Exp(-2*q*q*spread)+g.noise())
			}
		}
	}
}

func (g *generator) assay(label string, vmax, km float64) {
	substrate := 0.1 * math.Pow(200, g.Float64())
	g.row(label, substrate, vmax*substrate/(km+substrate)+g.noise())
}

func saturation(g *generator, n int) {
	for range n {
		g.assay("", g.truth["vmax"], g.truth["km"])
	}
}

// batches scatters each batch's own values around the true ones.
func batches(g *generator, n int) {
	for batch := 1; n > 0; batch, n = batch+1, n-50 {
		vmax, km := g.truth["vmax"]*math.Exp(0.3*g.NormFloat64()), g.truth["km"]*math.Exp(0.3*g.NormFloat64())
		for range min(n, 50) {
			g.assay(fmt.Sprint(batch), vmax, km)
		}
	}
}
