package shard

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/diff/fd"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/mathext"
	"gonum.org/v1/gonum/stat"
)

func gaussian(t *testing.T, mean []float64, cov ...float64) Gaussian {
	t.Helper()
	g, err := newGaussian(mean, mat.NewSymDense(len(mean), cov))
	if err != nil {
		t.Fatal(err)
	}
	return g
}

// function is a Target with numerical gradients.
type function struct {
	dim int
	at  func(x []float64) float64
}

func (f function) LogDensities(points []float64) (values []float64, _ error) {
	for x := range slices.Chunk(points, f.dim) {
		values = append(values, f.at(x))
	}
	return values, nil
}

func (f function) Gradients(points []float64) (gradients []float64, _ error) {
	for x := range slices.Chunk(points, f.dim) {
		gradients = append(gradients, fd.Gradient(nil, f.at, x, &fd.Settings{Formula: fd.Central})...)
	}
	return gradients, nil
}

func correction(target Target) Correction {
	return Correction{Target: target, Chains: 4, Draws: 2000, Seed: 1, Passes: func([]Chain) bool { return true }}
}

func pooled(t *testing.T, outcome Outcome, err error) (draws []float64) {
	t.Helper()
	if err != nil || outcome.Refusal != "" {
		t.Fatalf("refused: %s, %v", outcome.Refusal, err)
	}
	for _, chain := range outcome.Chains {
		draws = append(draws, chain.Draws...)
	}
	return draws
}

func TestCombineIsTheProductAtAnyScale(t *testing.T) {
	for _, s := range []float64{1, 1e12} {
		// At scale 1 the precisions are [2 -1; -1 2] and [1 0; 0 4].
		got, err := Combine([]Gaussian{
			gaussian(t, []float64{1, 0}, 2./3, s/3, s/3, s*s*2/3),
			gaussian(t, []float64{0, s}, 1, 0, 0, s*s/4),
		})
		if err != nil {
			t.Fatal(err)
		}
		want := []float64{15. / 17, s * 11 / 17, 6. / 17, s / 17, s / 17, s * s * 3 / 17}
		if all := append(got.Mean, got.Covariance()...); !floats.EqualApprox(all, want, 1e-12) {
			t.Errorf("scale %g: mean and covariance are %v, want %v", s, all, want)
		}
	}
}

func TestFitRefusesAStuckChain(t *testing.T) {
	if _, err := Fit(make([]float64, 200), 2); err == nil {
		t.Error("constant draws were given a covariance")
	}
}

func TestOutlierFindsTheShardInAnotherMode(t *testing.T) {
	for last, want := range map[float64]int{2: -1, 30: 3} {
		var parts []Gaussian
		for _, mean := range []float64{-1, 0.5, 1, last} {
			parts = append(parts, gaussian(t, []float64{mean}, 1))
		}
		combined, _ := Combine(parts)
		if got := Outlier(parts, combined); got != want {
			t.Errorf("last shard at %g: outlier %d, want %d", last, got, want)
		}
	}
}

func TestParetoKRecoversTheTailShape(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for _, k := range []float64{0.2, 0.5, 1} {
		logWeights := make([]float64, 200_000)
		for i := range logWeights {
			logWeights[i] = k * rng.ExpFloat64()
		}
		if got := paretoK(logWeights); math.Abs(got-k) > 0.12 {
			t.Errorf("k is %.2f, want %g", got, k)
		}
	}
	if got := paretoK(make([]float64, 1000)); got != 0 {
		t.Errorf("equal weights have k = %g", got)
	}
}

func TestSkewedTargetIsSampledExactlyFromAWrongStart(t *testing.T) {
	logGamma := function{1, func(x []float64) float64 { return 2*x[0] - math.Exp(x[0]) }}
	outcome, err := correction(logGamma).Run(gaussian(t, []float64{2}, 0.2))
	mean, sd := stat.MeanStdDev(pooled(t, outcome, err), nil)
	wantMean, wantSD := mathext.Digamma(2), math.Sqrt(math.Pi*math.Pi/6-1)
	if math.Abs(mean-wantMean) > 0.04 || math.Abs(sd/wantSD-1) > 0.05 {
		t.Errorf("mean %.3f and sd %.3f, want %.3f and %.3f", mean, sd, wantMean, wantSD)
	}
}

func TestNewtonStepsRescueADistantProposal(t *testing.T) {
	truth := gaussian(t, []float64{50, -80}, 1, 0.9999, 0.9999, 1)
	target := function{2, func(x []float64) float64 { z := truth.standardise(x); return -floats.Dot(z, z) / 2 }}
	outcome, err := correction(target).Run(gaussian(t, []float64{0, 0}, 1, 0, 0, 1))
	got, _ := Fit(pooled(t, outcome, err), 2)
	if outcome.Refits != 2 || floats.Norm(truth.standardise(got.Mean), 2) > 0.06 || !floats.EqualApprox(got.Covariance(), truth.Covariance(), 0.06) {
		t.Errorf("after %d refits: mean %v, covariance %v", outcome.Refits, got.Mean, got.Covariance())
	}
}

func TestHopelessTargetsAreRefused(t *testing.T) {
	for name, at := range map[string]func([]float64) float64{
		"ring":    func(x []float64) float64 { return -math.Pow((floats.Norm(x, 2)-1)/0.002, 2) },
		"nowhere": func([]float64) float64 { return math.NaN() },
		"flat":    func([]float64) float64 { return 0 },
	} {
		outcome, err := correction(function{2, at}).Run(gaussian(t, []float64{0.1, 0}, 1, 0, 0, 1))
		if err != nil || outcome.Refusal == "" || outcome.Chains != nil {
			t.Errorf("%s: refusal %q, error %v", name, outcome.Refusal, err)
		}
	}
}

func TestFailedDiagnosticsAreRefused(t *testing.T) {
	c := correction(function{1, func(x []float64) float64 { return -x[0] * x[0] / 2 }})
	c.Passes = func([]Chain) bool { return false }
	if outcome, err := c.Run(gaussian(t, []float64{0}, 1)); err != nil || outcome.Chains != nil {
		t.Errorf("chains were returned, or error %v", err)
	}
}

type broken struct{ function }

func (broken) Gradients([]float64) ([]float64, error) { return nil, errors.ErrUnsupported }

func TestTheTargetsErrorIsReturned(t *testing.T) {
	far := broken{function{1, func(x []float64) float64 { return -(x[0] - 1e3) * (x[0] - 1e3) }}}
	if _, err := correction(far).Run(gaussian(t, []float64{0}, 1)); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("error is %v", err)
	}
}

// On this curved ridge most proposals count, yet Pareto k is usually 0.5 to 0.7.
func TestWeightsOfInfiniteVarianceAreRefused(t *testing.T) {
	ridge := function{2, func(x []float64) float64 {
		off := (x[1] - math.Exp(x[0])) / 0.9
		return 8*x[0] - math.Exp(x[0]) - off*off/2
	}}
	c, refused := correction(ridge), 0
	c.Draws = 1000
	for c.Seed = range uint64(12) {
		outcome, err := c.Run(gaussian(t, []float64{2.08, 8}, 0.125, 1, 1, 8.8))
		if err != nil {
			t.Fatal(err)
		}
		if outcome.Chains == nil {
			refused++
		}
	}
	if refused < 9 {
		t.Errorf("only %d of 12 were refused", refused)
	}
}
