package special

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/integrate/quad"
)

func check(t *testing.T, name string, x, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tolerance*(1+math.Abs(want))) {
		t.Errorf("%s at %v is %v, want %v", name, x, got, want)
	}
}

func TestDigamma(t *testing.T) {
	const euler = 0.5772156649015329
	check(t, "Digamma", 0.5, Digamma(0.5), -euler-2*math.Ln2, 1e-15)
	check(t, "Digamma", -0.5, Digamma(-0.5), 2-euler-2*math.Ln2, 1e-15)
	for n, harmonic := 1.0, 0.0; n < 40; n, harmonic = n+1, harmonic+1/n {
		check(t, "Digamma", n, Digamma(n), harmonic-euler, 1e-15)
	}
}

func TestLogRisingIsTheLogOfAProduct(t *testing.T) {
	for _, a := range []float64{0.1, 7, 999, 1001, 1e8, 1e17, 1e300} {
		check(t, "LogRising", a, LogRising(a, 3), math.Log(a)+math.Log(a+1)+math.Log(a+2), 1e-13)
	}
}

// Φ(x) = φ(x)·∫ exp(x·u − u²/2) du over u > 0, in which nothing underflows.
func TestLogPhiInTheTail(t *testing.T) {
	for _, x := range []float64{-3, -34.9, -35.1, -1000} {
		ratio := quad.Fixed(func(u float64) float64 { return math.Exp(x*u - u*u/2) }, 0, -40/x, 100, nil, 0)
		check(t, "LogPhi", x, LogPhi(x), math.Log(ratio)-x*x/2-math.Log(2*math.Pi)/2, 1e-14)
	}
}

func TestOutsideTheDomainIsNaN(t *testing.T) {
	for i, v := range []float64{LogGammaP(-1, 1), LogGammaQ(1, -1), LogGammaP(math.NaN(), 1), LogBetaI(1, 0, 0.5), LogBetaI(1, 1, 2)} {
		if !math.IsNaN(v) {
			t.Errorf("case %d is %v", i, v)
		}
	}
}
