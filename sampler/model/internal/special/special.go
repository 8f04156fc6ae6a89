// Package special wraps special functions for use in a log density: on the log scale, accurate in the
// tails, and NaN outside their domain where gonum would panic.
package special

import (
	"math"

	"gonum.org/v1/gonum/mathext"
)

// Lgamma returns log |Γ(x)|.
func Lgamma(x float64) float64 {
	v, _ := math.Lgamma(x)
	return v
}

// Digamma returns the derivative of Lgamma.
func Digamma(x float64) float64 {
	if x <= 0 {
		return Digamma(1-x) - math.Pi/math.Tan(math.Pi*x)
	}
	sum := 0.0
	for ; x < 12; x++ {
		sum -= 1 / x
	}
	r := 1 / (x * x)
	return sum + math.Log(x) - 0.5/x - r*(1./12-r*(1./120-r*(1./252-r*(1./240-r*(1./132-r*691./32760)))))
}

// LogRising returns Lgamma(a+d) − Lgamma(a). For large a it subtracts Stirling's series term by term,
// since the plain difference is all rounding error.
func LogRising(a, d float64) float64 {
	b := a + d
	if a < 1e3 || b < 1e3 {
		return Lgamma(b) - Lgamma(a)
	}
	tail := func(x float64) float64 { return (1 - 1/(30*x*x)) / (12 * x) }
	return (a-0.5)*math.Log1p(d/a) - d + d*math.Log(b) + tail(b) - tail(a)
}

// LogPhi returns the log of the standard normal distribution function.
func LogPhi(x float64) float64 {
	switch {
	case x > 0:
		return math.Log1p(-math.Erfc(x/math.Sqrt2) / 2)
	case x > -35:
		return math.Log(math.Erfc(-x/math.Sqrt2) / 2)
	}
	r := 1 / (x * x)
	return -x*x/2 - math.Log(-x*math.Sqrt(2*math.Pi)) + math.Log1p(-r*(1-3*r*(1-5*r*(1-7*r*(1-9*r)))))
}

// maxShape bounds the work of gonum's continued fractions.
const maxShape = 1e15

func isShape(a float64) bool { return a > 0 && a < maxShape }

// LogGammaP returns the log of the regularised lower incomplete gamma function.
func LogGammaP(a, x float64) float64 {
	switch {
	case !isShape(a) || !(x >= 0):
		return math.NaN()
	case math.IsInf(x, 1):
		return 0
	}
	return math.Log(mathext.GammaIncReg(a, x))
}

// LogGammaQ returns the log of the regularised upper incomplete gamma function.
func LogGammaQ(a, x float64) float64 {
	switch {
	case !isShape(a) || !(x >= 0):
		return math.NaN()
	case math.IsInf(x, 1):
		return math.Inf(-1)
	}
	return math.Log(mathext.GammaIncRegComp(a, x))
}

// LogBetaI returns the log of the regularised incomplete beta function.
func LogBetaI(a, b, x float64) float64 {
	if !isShape(a) || !isShape(b) || !(x >= 0 && x <= 1) {
		return math.NaN()
	}
	return math.Log(mathext.RegIncBeta(a, b, x))
}

// Slope returns f's derivative at a positive x by fourth-order differences. It serves shape parameters,
// whose derivatives have no closed form; an error here slows a sampler but cannot bias it.
func Slope(f func(float64) float64, x float64) float64 {
	h := 1e-3 * min(x, math.Sqrt(x))
	return (8*(f(x+h)-f(x-h)) - (f(x+2*h) - f(x-2*h))) / (12 * h)
}
