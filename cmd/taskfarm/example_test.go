package main

import (
	"math"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/taskfarm-hpc/farm/examples"
	"github.com/taskfarm-hpc/farm/jobs/table"
)

func TestExamplesRecoverTheirTrueValues(t *testing.T) {
	for _, example := range examples.All() {
		if example.Name == "batches" { // each batch has values of its own
			continue
		}
		t.Run(example.Name, func(t *testing.T) {
			dir := t.TempDir()
			if err := example.Write(dir, example.Rows); err != nil {
				t.Fatal(err)
			}
			sample := exec.CommandContext(t.Context(), "taskfarm", "sample", "model.toml", "--out", "fit", "--seed", "1")
			sample.Dir = dir
			if out, err := sample.CombinedOutput(); err != nil {
				t.Fatalf("%v\n%s", err, out)
			}
			file, err := table.Open(filepath.Join(dir, "fit", "summary.csv"))
			if err != nil {
				t.Fatal(err)
			}
			defer file.Close()
			summary, err := file.Load(table.Request{Numbers: []string{"mean", "sd"}, Labels: []string{"variable"}})
			if err != nil {
				t.Fatal(err)
			}
			names, found := summary.Labels["variable"], 0
			for row, code := range names.Codes {
				name, mean, sd := names.Levels[code], summary.Numbers["mean"][row], summary.Numbers["sd"][row]
				if truth, known := example.Truth[name]; known {
					found++
					// The second test keeps a posterior as wide as its prior from passing the first.
					if !(math.Abs(mean-truth) < 4*sd) || sd > 0.1+0.25*math.Abs(truth) {
						t.Errorf("%s is %v ± %v, but truly %v", name, mean, sd, truth)
					}
				}
			}
			if found != len(example.Truth) {
				t.Errorf("the summary has %d of %d true values", found, len(example.Truth))
			}
		})
	}
}
