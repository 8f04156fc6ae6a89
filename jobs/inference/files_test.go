package inference_test

import (
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/taskfarm-hpc/farm/jobs/inference"
	"github.com/taskfarm-hpc/farm/jobs/inference/fit"
)

func levels(t *testing.T, rows int) inference.Job {
	return newJob(t, `[parameters]
sigma = "half_normal(2)"
m = { prior = "normal(0, 10)", by = "town" }
beta = { prior = "normal(0, 10)", columns = ["x"] }
[likelihood]
y = "normal(m[town] + dot(beta), sigma)"`, generate("town,x,y", rows, func(i int, rng *rand.Rand) []any {
		x := rng.NormFloat64()
		return []any{[]string{"St. Ives", "Århus"}[i%2], x, float64(i%2) + 3*x + rng.NormFloat64()}
	}))
}

func TestCmdStanPyAndArviZOpenTheDraws(t *testing.T) {
	python := os.Getenv("TASKFARM_PEERS_PYTHON")
	if python == "" {
		t.Skip("needs cmdstanpy and arviz: set TASKFARM_PEERS_PYTHON")
	}
	job := levels(t, 200)
	job.LogLik = true
	for _, job.Shards = range []int{1, 2} {
		r := run(t, job).mustPass(t)
		out, err := exec.CommandContext(t.Context(), python, "testdata/open_draws.py", r.dir).CombinedOutput()
		if err != nil || !strings.Contains(string(out), "log_lik (4, 1000, 200) p_loo 4") {
			t.Errorf("%s draws: %v\n%s", r.Method, err, out)
		}
	}
}

func TestDrawsHaveNamesThatStanCouldWrite(t *testing.T) {
	job := newJob(t, `[parameters]
"a.b" = "normal(0, 1)"
a_b = "normal(0, 1)"
log_lik = "normal(0, 1)"
"z.g" = { prior = "normal(0, 1)", by = "g" }
[likelihood]
y = "normal(a.b + z.g[g], 1)"`, "g,y\nu,1\nv,2\n")
	job.LogLik = true
	r := run(t, job)
	if got := strings.Join(r.table(t, "draws/chain-1.csv")[0][7:], " "); got != "a_b_2 a_b log_lik_2 z_g.1 z_g.2 log_lik.1 log_lik.2" {
		t.Errorf("the columns are %s", got)
	}
	if coords := read(t, r.dir, "coords.json"); !strings.Contains(coords, `"dims":{"z_g":["g"]}`) {
		t.Errorf("coords.json is %s", coords)
	}
}

func TestLogLikIsInTheFilesOrder(t *testing.T) {
	ys := []float64{3, -1, 0.5, 7}
	job := newJob(t, meanModel, "y\n3\n-1\n0.5\n7\n")
	job.LogLik, job.Shards = true, 2
	for _, row := range run(t, job).table(t, "draws/chain-2.csv")[1:] {
		for i, y := range ys {
			if want := (distuv.Normal{Mu: number(t, row[7]), Sigma: 2}).LogProb(y); math.Abs(number(t, row[8+i])-want) > 1e-12 {
				t.Fatalf("log_lik.%d is %s, want %g", i+1, row[8+i], want)
			}
		}
	}
}

func TestRecordHoldsABoundedSampleOfFittedValues(t *testing.T) {
	record, err := fit.Read(run(t, levels(t, 5000)).dir)
	if err != nil {
		t.Fatal(err)
	}
	y := record.Fitted[0]
	if explained := stat.RSquaredFrom(y.Fitted, y.Observed, nil); !record.Passed || record.Rows != 5000 || y.Name != "y" || len(y.Observed) != 2000 || math.Abs(explained-0.9) > 0.02 {
		t.Errorf("%d of %d rows, R² %.3f, verdict %v", len(y.Observed), record.Rows, explained, record.Verdict)
	}
}
