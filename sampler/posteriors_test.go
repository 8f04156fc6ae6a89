package sampler

import (
	"math"
	"math/rand/v2"
)

// posterior is a test density. Its function adds to a gradient that starts at zero.
type posterior struct {
	dim      int
	f        func(x, g []float64) float64
	prior    Prior
	families []Family
}

func (p posterior) Dim() int { return p.dim }

func (p posterior) LogDensity(x, grad []float64) (float64, error) {
	if grad == nil {
		grad = make([]float64, p.dim)
	}
	clear(grad)
	return p.f(x, grad), nil
}

// normalTerm adds the gradient of coordinate i's normal prior, and returns its value.
func normalTerm(x, g []float64, i int, mean, sd float64) float64 {
	z := (x[i] - mean) / sd
	g[i] -= z / sd
	return -z * z / 2
}

func normalPrior(sd float64) Prior {
	return func(rng *rand.Rand, x []float64) {
		for i := range x {
			x[i] = sd * rng.NormFloat64()
		}
	}
}

// autoregressive is a Gaussian whose neighbouring coordinates have correlation rho.
func autoregressive(means, sds []float64, rho float64) posterior {
	return posterior{dim: len(means), f: func(x, g []float64) float64 {
		value := normalTerm(x, g, 0, means[0], sds[0])
		for i := 1; i < len(x); i++ {
			r := (x[i]-means[i])/sds[i] - rho*(x[i-1]-means[i-1])/sds[i-1]
			w := r / (1 - rho*rho)
			value -= r * w / 2
			g[i] -= w / sds[i]
			g[i-1] += w * rho / sds[i-1]
		}
		return value
	}}
}

func standardNormal(d int) posterior { return autoregressive(filled(d, 0), filled(d, 1), 0) }

// logGamma is the logarithm of a gamma variate: skewed, with one steep side.
func logGamma(shape float64) posterior {
	return posterior{dim: 1, f: func(x, g []float64) float64 {
		g[0] = shape - math.Exp(x[0])
		return shape*x[0] - math.Exp(x[0])
	}}
}

// eightSchools has mu, log tau and the schools' standardised effects.
func eightSchools() posterior {
	y, sigma := []float64{28, 8, -3, 7, -1, 1, 18, 12}, []float64{15, 10, 16, 11, 9, 11, 10, 18}
	return posterior{dim: 10, families: []Family{{1, 2, 8}}, f: func(x, g []float64) float64 {
		tau := math.Exp(x[1])
		value := normalTerm(x, g, 0, 0, 5) + x[1] - math.Log1p(tau*tau/25)
		g[1] = 1 - 2*tau*tau/(25+tau*tau)
		for j := range y {
			r := (y[j] - x[0] - tau*x[2+j]) / sigma[j]
			value += normalTerm(x, g, 2+j, 0, 1) - r*r/2
			g[0] += r / sigma[j]
			g[1] += r / sigma[j] * tau * x[2+j]
			g[2+j] += r / sigma[j] * tau
		}
		return value
	}}
}

// multilevel is Poisson counts with an intercept, a log scale and an effect for each level.
func multilevel(levels int, exposure float64, centred bool) posterior {
	rng := rand.New(rand.NewPCG(1, 2))
	counts := make([]float64, levels)
	for j := range counts {
		rate := exposure * math.Exp(1+0.5*rng.NormFloat64())
		counts[j] = max(0, math.Round(rate+math.Sqrt(rate)*rng.NormFloat64()))
	}
	return posterior{dim: levels + 2, families: []Family{{1, 2, levels}}, prior: normalPrior(1), f: func(x, g []float64) float64 {
		tau := math.Exp(x[1])
		value := normalTerm(x, g, 0, 0, 5) + x[1] - tau*tau/2
		g[1] = 1 - tau*tau
		for j, count := range counts {
			u, factor := x[2+j], tau
			if centred {
				factor = 1
				value += normalTerm(x, g, 2+j, 0, tau) - x[1]
				g[1] += u*u/(tau*tau) - 1
			} else {
				value += normalTerm(x, g, 2+j, 0, 1)
			}
			eta := x[0] + factor*u
			rate := exposure * math.Exp(eta)
			value += count*eta - rate
			g[0] += count - rate
			g[2+j] += (count - rate) * factor
			if !centred {
				g[1] += (count - rate) * tau * u
			}
		}
		return value
	}}
}

// logistic is a regression with normal priors of the given sd, which may be infinite.
func logistic(rows [][]float64, outcomes []bool, sd float64) posterior {
	return posterior{dim: len(rows[0]), f: func(x, g []float64) float64 {
		value := 0.0
		for j := range x {
			value += normalTerm(x, g, j, 0, sd)
		}
		for i, row := range rows {
			sign, eta := -1.0, 0.0
			if outcomes[i] {
				sign = 1
			}
			for j, v := range row {
				eta += sign * v * x[j]
			}
			value += min(eta, 0) - math.Log1p(math.Exp(-math.Abs(eta)))
			slope := sign / (1 + math.Exp(eta))
			for j, v := range row {
				g[j] += slope * v
			}
		}
		return value
	}}
}

// simulateLogistic makes rows with an intercept, and their outcomes.
func simulateLogistic(rng *rand.Rand, n int, beta []float64) (rows [][]float64, outcomes []bool) {
	for range n {
		row, eta := filled(len(beta), 1), beta[0]
		for j := 1; j < len(beta); j++ {
			row[j] = rng.NormFloat64()
			eta += row[j] * beta[j]
		}
		rows, outcomes = append(rows, row), append(outcomes, rng.Float64() < 1/(1+math.Exp(-eta)))
	}
	return rows, outcomes
}

// oscillation fits a·sin(ωt) + b·cos(ωt), with ω among about a hundred peaks.
func oscillation(omega float64) posterior {
	rng := rand.New(rand.NewPCG(3, 4))
	times, y := make([]float64, 200), make([]float64, 200)
	for i := range times {
		times[i] = 60 * rng.Float64()
		y[i] = 2*math.Sin(omega*times[i]+0.7) + 0.5*rng.NormFloat64()
	}
	prior := func(rng *rand.Rand, x []float64) {
		x[0], x[1], x[2] = 3*rng.NormFloat64(), 3*rng.NormFloat64(), 1+0.7*rng.NormFloat64()
	}
	return posterior{dim: 3, prior: prior, f: func(x, g []float64) float64 {
		value := normalTerm(x, g, 0, 0, 3) + normalTerm(x, g, 1, 0, 3) + normalTerm(x, g, 2, 1, 0.7)
		w := math.Exp(x[2])
		for i, t := range times {
			sin, cos := math.Sincos(w * t)
			r := y[i] - x[0]*sin - x[1]*cos
			value -= 2 * r * r
			g[0] += 4 * r * sin
			g[1] += 4 * r * cos
			g[2] += 4 * r * (x[0]*cos - x[1]*sin) * w * t
		}
		return value
	}}
}

// banana is a thin curved ridge: x[0] is a unit normal, and x[1] is within 0.05 of x[0] + x[0]²/10.
func banana() posterior {
	return posterior{dim: 2, f: func(x, g []float64) float64 {
		value := normalTerm(x, g, 1, x[0]+x[0]*x[0]/10, 0.05)
		g[0] = -g[1] * (1 + x[0]/5)
		return value + normalTerm(x, g, 0, 0, 1)
	}}
}
