package sampler

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mathext"

	"github.com/taskfarm-hpc/farm/sampler/diagnose"
)

func sample(t *testing.T, p posterior, s Settings) Fit {
	t.Helper()
	s.Families = p.families
	fit, err := Sample(t.Context(), p, Options{Settings: s, Chains: 2, Prior: p.prior})
	if err != nil {
		t.Fatal(err)
	}
	return fit
}

func wantMoments(t *testing.T, s diagnose.Summary, mean, sd float64) {
	t.Helper()
	if !(math.Abs(s.Mean-mean) < 4.5*s.MCSEMean && math.Abs(s.SD/sd-1) < 0.13) {
		t.Errorf("%s is %g ± %g (mcse %g), want %g ± %g", s.Name, s.Mean, s.SD, s.MCSEMean, mean, sd)
	}
}

func wantPass(t *testing.T, fit Fit) {
	t.Helper()
	if !fit.Verdict.OK() {
		t.Error(fit.Verdict)
	}
}

func TestGaussians(t *testing.T) {
	for name, c := range map[string]struct {
		means, sds []float64
		rho        float64
		gradients  int
	}{
		"one coordinate":         {[]float64{3}, []float64{2}, 0, 3000},
		"scales differ by 1e12":  {[]float64{1e-5, 1e7, 3, 1e4}, []float64{1e-6, 1e6, 1, 1e-2}, 0.9999, 3500},
		"dense":                  {filled(40, 1), filled(40, 2), 0.95, 3500},
		"diagonal, many":         {filled(400, 1), filled(400, 1e-3), 0, 3500},
		"correlated, very close": {[]float64{1, 1}, []float64{1, 1}, 1 - 1e-10, 3500},
	} {
		t.Run(name, func(t *testing.T) {
			fit := sample(t, autoregressive(c.means, c.sds, c.rho), Settings{Seed: 1})
			wantPass(t, fit)
			for i, s := range fit.Summaries {
				wantMoments(t, s, c.means[i], c.sds[i])
			}
			if fit.Gradients > c.gradients {
				t.Errorf("2,000 draws took %d gradients, want at most %d", fit.Gradients, c.gradients)
			}
		})
	}
}

// Small shapes are a posterior that touches its bound, seen on the log scale.
func TestSkewedPosteriors(t *testing.T) {
	for _, shape := range []float64{0.3, 1, 10, 3e9} {
		fit := sample(t, logGamma(shape), Settings{Seed: 2})
		wantPass(t, fit)
		wantMoments(t, fit.Summaries[0], mathext.Digamma(shape), math.Sqrt(mathext.Zeta(2, shape)))
	}
}

// Long runs of each kind of transition, so that a bias of a hundredth of a standard deviation shows.
func TestTransitionsAreExact(t *testing.T) {
	for _, glide := range []int{0, 2} {
		const shape, n = 2, 200_000
		c, err := Resume(logGamma(shape), State{
			X: []float64{0}, Gradient: []float64{shape - 1}, LogDensity: -1, Metric: Metric{Scale: []float64{0.8}},
			Step: stepSizer{Size: 1.1}, GlideSteps: glide, Repeats: 1, Warmup: warmup{Phase: sampling},
		})
		if err != nil {
			t.Fatal(err)
		}
		draws, err := collect(c, &diagnose.Run{Draws: n})
		if err != nil {
			t.Fatal(err)
		}
		s := diagnose.Summarize([]string{"x"}, [][]float64{draws})[0]
		mean, sd := mathext.Digamma(shape), math.Sqrt(mathext.Zeta(2, shape))
		if math.Abs(s.Mean-mean) > 4*s.MCSEMean || math.Abs(s.SD/sd-1) > 0.015 {
			t.Errorf("glide of %d: %g ± %g, want %g ± %g", glide, s.Mean, s.SD, mean, sd)
		}
	}
}

// R-hat passes 1.01 by chance on a few seeds in a thousand, so one failure is allowed in all.
func TestDefaultsPassOnNearlyEverySeed(t *testing.T) {
	rows, outcomes := simulateLogistic(rand.New(rand.NewPCG(1, 1)), 100, []float64{0.5, 1, -1})
	var failures []string
	for name, p := range map[string]posterior{
		"eight schools": eightSchools(), "logistic": logistic(rows, outcomes, 3), "skewed": logGamma(2),
	} {
		for seed := range uint64(20) {
			if v := sample(t, p, Settings{Seed: seed}).Verdict; !v.OK() {
				failures = append(failures, fmt.Sprintf("%s, seed %d: %v", name, seed, v))
			}
		}
	}
	if len(failures) > 1 {
		t.Error(strings.Join(failures, "\n"))
	}
}

// The two ways of writing a multilevel model are one posterior, and with the
// family given neither may be much dearer than the other.
func TestEitherCentringGivesTheSameAnswer(t *testing.T) {
	for _, exposure := range []float64{2, 500} {
		centred := sample(t, multilevel(40, exposure, true), Settings{Seed: 3})
		other := sample(t, multilevel(40, exposure, false), Settings{Seed: 3})
		for _, fit := range []Fit{centred, other} {
			wantPass(t, fit)
			if fit.Gradients > 60_000 {
				t.Errorf("exposure %g took %d gradients", exposure, fit.Gradients)
			}
		}
		for j := range 2 {
			want, got := centred.Summaries[j], other.Summaries[j]
			got.MCSEMean = math.Hypot(got.MCSEMean, want.MCSEMean)
			wantMoments(t, got, want.Mean, want.SD)
		}
	}
}

// With no data the scale keeps its prior, all the way down the neck.
func TestFunnel(t *testing.T) {
	funnel := posterior{dim: 10, families: []Family{{0, 1, 9}}, f: func(x, g []float64) float64 {
		value, scale := normalTerm(x, g, 0, 0, 1.5), math.Exp(x[0])
		for j := 1; j < len(x); j++ {
			value += normalTerm(x, g, j, 0, scale) - x[0]
			g[0] += x[j]*x[j]/(scale*scale) - 1
		}
		return value
	}}
	fit := sample(t, funnel, Settings{Seed: 4})
	wantPass(t, fit)
	wantMoments(t, fit.Summaries[0], 0, 1.5)
}

func TestImproperPosteriorsFailInBoundedEffort(t *testing.T) {
	for name, p := range map[string]posterior{
		"flat":   {dim: 1, f: func(_, _ []float64) float64 { return 0 }},
		"rising": {dim: 1, f: func(x, g []float64) float64 { g[0] = 1; return x[0] }},
		"unused": {dim: 2, f: func(x, g []float64) float64 { return normalTerm(x, g, 0, 0, 1) }},
		"only a sum": {dim: 2, f: func(x, g []float64) float64 {
			g[0], g[1] = -x[0]-x[1], -x[0]-x[1]
			return -g[0] * g[0] / 2
		}},
		"separated": logistic([][]float64{{1, -2}, {1, -1}, {1, 1}, {1, 3}}, []bool{false, false, true, true}, math.Inf(1)),
	} {
		for seed := range uint64(3) {
			if fit := sample(t, p, Settings{Seed: seed}); fit.Verdict.OK() || fit.Gradients > 400_000 {
				t.Errorf("%s, seed %d: after %d gradients: %v", name, seed, fit.Gradients, fit.Verdict)
			}
		}
	}
}

func twoPeaks(logRatio float64) posterior {
	return posterior{dim: 2, prior: normalPrior(10), f: func(x, g []float64) float64 {
		if x[1] < 0 {
			return normalTerm(x, g, 0, 0, 1) + normalTerm(x, g, 1, -8, 0.1) + logRatio
		}
		return normalTerm(x, g, 0, 0, 1) + normalTerm(x, g, 1, 8, 0.1)
	}}
}

func TestOnlyAModeOfComparableMassFails(t *testing.T) {
	for seed := range uint64(5) {
		v := sample(t, twoPeaks(-1), Settings{Seed: seed}).Verdict
		if v.OK() || !strings.Contains(v.Failures[0], "second mode, with x[2] near -8") {
			t.Errorf("seed %d: %v", seed, v)
		}
		fit := sample(t, twoPeaks(-20), Settings{Seed: seed})
		wantPass(t, fit)
		wantMoments(t, fit.Summaries[1], 8, 0.1)
	}
}

func TestVeryShortRuns(t *testing.T) {
	for _, n := range []int{1, 2, 3, 5, 11, 12, 30} {
		fit, err := Sample(t.Context(), eightSchools(), Options{Settings: Settings{Warmup: n}, Chains: 1, Draws: n})
		if err != nil || len(fit.Draws[0]) != 10*n || fit.Verdict.OK() {
			t.Errorf("%d draws: %v, %v", n, err, fit.Verdict)
		}
	}
}

func TestRefusals(t *testing.T) {
	for want, o := range map[string]Options{
		"warm-up":    {Settings: Settings{Warmup: -1}},
		"acceptance": {Settings: Settings{TargetAccept: 1}},
		"depth":      {Settings: Settings{MaxDepth: 31}},
		"family":     {Settings: Settings{Families: []Family{{0, 0, 2}}}},
		"negative":   {Draws: -1},
		"names":      {Names: []string{"a"}},
	} {
		if _, err := Sample(t.Context(), standardNormal(2), o); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error about %s", err, want)
		}
	}
	nowhere := posterior{dim: 1, f: func(_, _ []float64) float64 { return math.NaN() }}
	if _, err := Sample(t.Context(), nowhere, Options{}); !errors.Is(err, ErrNoFinitePoint) {
		t.Errorf("a density that is NaN everywhere gave %v", err)
	}
}

// Whenever the density fails, in search, warm-up or sampling, it is not called again.
func TestAnErrorStopsEverything(t *testing.T) {
	for limit := 1; limit < 8000; limit += 1 + limit/2 {
		ctx, cancel := context.WithCancel(t.Context())
		calls, p := 0, eightSchools()
		counted := cancellable{p, func() error {
			if calls++; calls >= limit {
				return context.DeadlineExceeded
			}
			return nil
		}}
		if _, err := Sample(ctx, counted, Options{}); !errors.Is(err, context.DeadlineExceeded) || calls != limit {
			t.Errorf("failing at call %d: %v after %d calls", limit, err, calls)
		}
		cancel()
		if _, err := Sample(ctx, p, Options{}); !errors.Is(err, context.Canceled) {
			t.Errorf("a cancelled context gave %v", err)
		}
	}
}
