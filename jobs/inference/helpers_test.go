package inference_test

import (
	"context"
	"encoding/csv"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/taskfarm-hpc/farm/jobs/inference"
	"github.com/taskfarm-hpc/farm/taskfarm"
)

// generate returns CSV text with n rows.
func generate(header string, n int, row func(i int, rng *rand.Rand) []any) string {
	rng := rand.New(rand.NewPCG(7, uint64(n)))
	var text strings.Builder
	text.WriteString(header + "\n")
	for i := range n {
		cells := row(i, rng)
		fmt.Fprintf(&text, strings.Repeat(",%v", len(cells))[1:]+"\n", cells...)
	}
	return text.String()
}

func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

func logistic(n int) (model, data string) {
	return `[parameters]
a = "normal(0, 5)"
beta = { prior = "normal(0, 5)", columns = ["x*"] }
[likelihood]
y = "bernoulli_logit(a + dot(beta))"`,
		generate("x1,x2,x3,y", n, func(_ int, rng *rand.Rand) []any {
			x1, x2, x3 := rng.NormFloat64(), rng.NormFloat64(), rng.Float64()
			return []any{float32(x1), float32(x2), float32(x3), oneIf(rng.Float64() < 1/(1+math.Exp(0.5-x1+0.3*x2)))}
		})
}

func write(t *testing.T, path, text string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
	return path
}

func read(t *testing.T, path ...string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func newJob(t *testing.T, model, data string) inference.Job {
	dir := t.TempDir()
	write(t, filepath.Join(dir, "data.csv"), data)
	return inference.Job{Model: write(t, filepath.Join(dir, "model.toml"), "data = \"data.csv\"\n"+model+"\n"), Settings: inference.Settings{Seed: 1}}
}

// result is a finished job and its run folder.
type result struct {
	*inference.Outcome
	dir string
}

func launch(ctx context.Context, job inference.Job, config taskfarm.Config) (r result, err error) {
	r.dir, config.Quiet, config.GroupSize = config.Dir, true, job.GroupSize
	err = taskfarm.Run(ctx, config, func(ctx context.Context, f *taskfarm.Farm) (err error) {
		r.Outcome, err = job.Run(ctx, f)
		return err
	})
	return r, err
}

func runOn(t *testing.T, ranks int, job inference.Job) result {
	t.Helper()
	r, err := launch(t.Context(), job, taskfarm.Config{Ranks: ranks, Dir: filepath.Join(t.TempDir(), "run")})
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func run(t *testing.T, job inference.Job) result { t.Helper(); return runOn(t, 2, job) }

func (r result) verdict() string { return strings.Join(r.Verdict, "\n") }

func (r result) mustPass(t *testing.T) result {
	t.Helper()
	if !r.Passed {
		t.Fatal(r.verdict())
	}
	return r
}

func (r result) mustFail(t *testing.T, words ...string) {
	t.Helper()
	if r.Passed {
		t.Fatalf("passed: %s", r.verdict())
	}
	for _, word := range words {
		if !strings.Contains(r.verdict(), word) {
			t.Errorf("the verdict lacks %q:\n%s", word, r.verdict())
		}
	}
}

func (r result) table(t *testing.T, name string) [][]string {
	t.Helper()
	reader := csv.NewReader(strings.NewReader(read(t, r.dir, name)))
	reader.Comment = '#'
	rows, err := reader.ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	return rows
}

func number(t *testing.T, cell string) float64 {
	t.Helper()
	x, err := strconv.ParseFloat(cell, 64)
	if err != nil {
		t.Fatal(err)
	}
	return x
}

// moments returns a variable's mean and sd from summary.csv.
func (r result) moments(t *testing.T, variable string) (mean, sd float64) {
	t.Helper()
	for _, row := range r.table(t, "summary.csv") {
		if row[0] == variable {
			return number(t, row[1]), number(t, row[2])
		}
	}
	t.Fatalf("summary.csv has no %s", variable)
	return 0, 0
}

// mustMatch demands a mean within 0.2 sd and an sd within 15%.
func (r result) mustMatch(t *testing.T, variable string, wantMean, wantSD float64) {
	t.Helper()
	if mean, sd := r.moments(t, variable); !(math.Abs(mean-wantMean) <= 0.2*wantSD && math.Abs(sd/wantSD-1) <= 0.15) {
		t.Errorf("%s has mean %g and sd %g, want %g and %g\n%s", variable, mean, sd, wantMean, wantSD, r.verdict())
	}
}

func (r result) mustEqual(t *testing.T, other result) {
	t.Helper()
	for _, name := range []string{"summary.csv", "draws/chain-1.csv", fmt.Sprintf("draws/chain-%d.csv", r.Chains)} {
		if read(t, r.dir, name) != read(t, other.dir, name) {
			t.Errorf("%s differs", name)
		}
	}
}
