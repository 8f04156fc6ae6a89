package main

import (
	"bytes"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"time"
)

// A run is one `taskfarm sample`, timed as a whole process.
type run struct {
	dir     string
	seconds float64
	passed  bool // its diagnostics
}

func (b *bench) sample(c *problem, args ...string) (*run, error) {
	b.runs++
	r := &run{dir: filepath.Join(c.dir, fmt.Sprint("run-", b.runs))}
	cmd := exec.Command(b.taskfarm, append([]string{"sample", filepath.Join(c.dir, "model.toml"), "--out", r.dir, "--seed", "1", "--quiet"}, args...)...)
	var log bytes.Buffer
	cmd.Stderr = &log
	began := time.Now()
	err := cmd.Run()
	r.seconds, r.passed = time.Since(began).Seconds(), err == nil
	if err != nil && cmd.ProcessState.ExitCode() != 1 {
		return nil, fmt.Errorf("%s: %w\n%s", cmd, err, &log)
	}
	return r, nil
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

func output(cmd *exec.Cmd) (string, error) {
	out, err := cmd.Output()
	var exit *exec.ExitError
	if errors.As(err, &exit) {
		err = fmt.Errorf("%s: %w\n%s", cmd, err, exit.Stderr)
	}
	return string(out), err
}
