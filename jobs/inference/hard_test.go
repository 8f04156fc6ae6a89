package inference_test

import (
	"math"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	"github.com/taskfarm-hpc/farm/taskfarm"
)

func TestHardPosteriorsMatchTheirClosedForms(t *testing.T) {
	type want struct {
		name     string
		mean, sd float64
	}
	for name, c := range map[string]struct {
		model, data string
		wants       []want
	}{
		"scales 1e12 apart": {`[parameters]
large = "normal(0, 1e9)"
small = "normal(0, 1e-3)"
[likelihood]
u = "normal(large, 1e6)"
v = "normal(small, 1e-6)"`, "u,v\n5e7,2e-5\n", []want{{"large", 5e7, 1e6}, {"small", 2e-5, 1e-6}}},
		"correlation of 0.9999": {`[parameters]
a = "normal(0, 1)"
b = "normal(0, 1)"
[likelihood]
y = "normal(a - b, 0.01)"`, "y\n0\n", []want{{"a", 0, math.Sqrt(0.5)}, {"b", 0, math.Sqrt(0.5)}}},
		"touching a bound": {`[parameters]
p = "uniform(0, 1)"
[likelihood]
y = "bernoulli(p)"`, "y\n" + strings.Repeat("0\n", 98), []want{{"p", 0.01, 0.0099}}},
		"a power of zero": {`[parameters]
b = "uniform(1, 2)"
[likelihood]
y = "normal(x^b + sqrt(b*x) + ifelse(x > 0, log(b*x), 0), 1)"`, "x,y\n0,0\n0,1\n", []want{{"b", 1.5, math.Sqrt(1. / 12)}}},
		"counts in the billions": {`[parameters]
rate = "flat()"
[likelihood]
y = "poisson_log(rate)"`, "y\n4000000000\n4000100000\n", []want{{"rate", math.Log(4000050000), 1 / math.Sqrt(8e9)}}},
		"far in the logistic's tails": {`[parameters]
a = "normal(0, 1)"
[likelihood]
y = "bernoulli_logit(a + x)"`, "x,y\n-900,1\n900,1\n-900,0\n", []want{{"a", 1, 1}}},
		"narrower than six digits": {`[parameters]
f = "normal(1e9, 1e3)"
[likelihood]
y = "normal(f, 0.001)"`, "y\n1000000000.5\n", []want{{"f", 1000000000.5, 0.001}}},
		"missing values in an unused column": {`[parameters]
a = "flat()"
[likelihood]
y = "normal(a, 2)"`, "y,note\n1,\n2,NA\n3,NaN\n4,x\n", []want{{"a", 2.5, 1}}},
	} {
		t.Run(name, func(t *testing.T) {
			r := run(t, newJob(t, c.model, c.data)).mustPass(t)
			for _, w := range c.wants {
				r.mustMatch(t, w.name, w.mean, w.sd)
			}
			chain, distinct := r.table(t, "draws/chain-1.csv"), map[string]bool{}
			for _, row := range chain {
				distinct[row[7]] = true
			}
			if len(distinct) < len(chain)/2 {
				t.Errorf("only %d of the draws differ", len(distinct))
			}
		})
	}
}

func TestImproperPosteriorsEndAndFail(t *testing.T) {
	separated := generate("x,y", 40, func(i int, _ *rand.Rand) []any { return []any{float64(i) - 19.5, oneIf(i >= 20)} })
	for name, likelihood := range map[string]string{"separated": "bernoulli_logit(a + b*x)", "a ridge": "normal(a + b, 1)"} {
		t.Run(name, func(t *testing.T) {
			job := newJob(t, "[parameters]\na = \"flat()\"\nb = \"flat()\"\n[likelihood]\ny = \""+likelihood+"\"", separated)
			for _, job.Shards = range []int{1, 2} {
				run(t, job).mustFail(t)
			}
		})
	}
}

func TestDivergencesBringOneMoreTry(t *testing.T) {
	job := newJob(t, `[parameters]
tau = "lognormal(0, 1.5)"
theta = "normal(0, tau)"
[likelihood]
y = "normal(theta, 10)"`, "y\n0\n")
	job.TargetAccept = 0.4
	r := run(t, job)
	if !strings.Contains(r.verdict(), "run again with --target-accept") || strings.Contains(read(t, r.dir, "draws/chain-1.csv"), "delta = 0.4") {
		t.Error(r.verdict())
	}
}

func TestOneChainOfFewDrawsFailsWithoutCrashing(t *testing.T) {
	model, data := logistic(50)
	job := newJob(t, model, data)
	job.Chains = 1
	for _, job.Draws = range []int{1, 2, 5} {
		for _, job.Shards = range []int{1, 2} {
			r := run(t, job)
			r.mustFail(t)
			if got := len(r.table(t, "draws/chain-1.csv")) - 1; got != job.Draws {
				t.Errorf("%d draws, want %d", got, job.Draws)
			}
		}
	}
}

func TestNoFiniteStartNamesTheExpressionAndRow(t *testing.T) {
	job := newJob(t, `[parameters]
a = "half_normal(1)"
[likelihood]
y = "normal(log(a*x), 1)"`, "x,y\n1,1\n2,1\n-3,1\n")
	for _, job.Shards = range []int{1, 2} {
		_, err := launch(t.Context(), job, taskfarm.Config{Ranks: 2, Dir: filepath.Join(t.TempDir(), "run")})
		for _, err := range []error{err, job.Check("")} {
			if err == nil || !strings.Contains(err.Error(), "log(a*x)") || !strings.Contains(err.Error(), "data.csv line 4") {
				t.Errorf("the error is %v", err)
			}
		}
	}
}
