package main

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/taskfarm-hpc/farm/bench/internal/measure"
	"github.com/taskfarm-hpc/farm/jobs/table"
)

// measured is one whole process.
type measured struct {
	StartUp                      float64 `json:"start_up"` // until the first task
	Method                       string  `json:"method"`
	seconds, megabytes, leastESS float64
}

func (m measured) rate() float64 { return m.leastESS / m.seconds }

func sample(b *measure.Bench, model string, flags ...string) (m measured, err error) {
	out := filepath.Join(b.Dir, "run")
	defer os.RemoveAll(out)
	cost, err := b.Time(nil, append([]string{b.Taskfarm, "sample", model, "--seed", "1", "--out", out}, flags...)...)
	if exit, ok := errors.AsType[*exec.ExitError](err); err != nil && (!ok || exit.ExitCode() != 1) { // short chains fail their diagnostics
		return m, err
	}
	m.seconds, m.megabytes = cost.Time.Seconds(), cost.Megabytes
	text, err := os.ReadFile(filepath.Join(out, "timing.json"))
	if err != nil {
		return m, err
	}
	if m.leastESS, err = leastESS(filepath.Join(out, "summary.csv")); err != nil {
		return m, err
	}
	err = json.Unmarshal(text, &m)
	return m, err
}

func leastESS(path string) (float64, error) {
	file, err := table.Open(path)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	data, err := file.Load(table.Request{Numbers: []string{"ess_bulk"}})
	if err != nil {
		return 0, err
	}
	return slices.Min(data.Numbers["ess_bulk"]), nil
}
