package main

import (
	"fmt"
	"path/filepath"
)

// A run is one `taskfarm sample`, timed as a whole process.
type run struct {
	dir     string
	seconds float64
	passed  bool // its diagnostics
}

func (b *bench) sample(c *problem, args ...string) (*run, error) {
	b.runs++
	dir := filepath.Join(c.dir, fmt.Sprint("run-", b.runs))
	cost, passed, err := b.Sample(filepath.Join(c.dir, "model.toml"), dir, append([]string{"--quiet"}, args...)...)
	return &run{dir, cost.Time.Seconds(), passed}, err
}

// ours runs two chains of 1,000 draws on two ranks.
func (b *bench) ours(c *problem) (*result, error) {
	r, err := b.sample(c, "--chains", "2", "-j", "2")
	if err != nil {
		return nil, err
	}
	posterior, err := summarize(r.seconds, filepath.Join(r.dir, "draws", "chain-1.csv"), filepath.Join(r.dir, "draws", "chain-2.csv"))
	if err == nil && !r.passed {
		posterior.note = ", failed its diagnostics"
	}
	return posterior, err
}
