package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/taskfarm-hpc/farm/bench/internal/measure"
	"github.com/taskfarm-hpc/farm/examples"
	"github.com/taskfarm-hpc/farm/jobs/table"
	"github.com/taskfarm-hpc/farm/taskfarm/rundir"
)

// example writes an example, and returns the path of its model.
func example(b *measure.Bench, name string, rows int) (string, error) {
	e, err := examples.Find(name)
	if err != nil {
		return "", err
	}
	dir := filepath.Join(b.Dir, fmt.Sprint(name, rows))
	return filepath.Join(dir, "model.toml"), e.Write(dir, rows)
}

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
	cost, _, err := b.Sample(model, out, flags...) // short chains fail their diagnostics
	if err != nil {
		return m, err
	}
	m.seconds, m.megabytes = cost.Time.Seconds(), cost.Megabytes
	if m.leastESS, err = leastESS(filepath.Join(out, "summary.csv")); err != nil {
		return m, err
	}
	err = rundir.ReadTiming(out, &m)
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
