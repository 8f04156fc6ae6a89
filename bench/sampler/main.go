// Sampler measures `taskfarm sample` beside NumPyro and CmdStan. Run it from the repository's root.
//
// The figure is the least bulk ESS over parameters, by one estimator, divided by seconds, for two
// parallel chains of 1,000 draws. Our seconds are the whole process. The peers take 1,000 warm-up
// draws in float64, start at the true values, and get the better of their diagonal and dense
// metrics. NumPyro's seconds include compiling; CmdStan's do not; neither's include reading.
//
// A peer's run is stopped once even the greatest possible ESS could not beat the best so far, or at
// -limit. Ratios are then taken against the most it could have reached, and marked "≥" if that matters.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/taskfarm-hpc/farm/bench/internal/measure"
)

type bench struct {
	measure.Bench
	python string
	limit  time.Duration
	scale  float64
	sizes  []string
	runs   int
}

func (b *bench) scaled(n int) int { return max(10, int(float64(n)*b.scale)) }

func main() {
	var b bench
	flag.StringVar(&b.Taskfarm, "taskfarm", "bin/taskfarm", "the binary to measure")
	flag.StringVar(&b.python, "python", os.Getenv("TASKFARM_PEERS_PYTHON"), "the Python of a conda-forge environment with numpyro and cmdstan")
	flag.DurationVar(&b.limit, "limit", time.Minute, "the longest that one run of a peer may take")
	flag.Float64Var(&b.scale, "scale", 1, "multiply every size by this")
	sizes := flag.String("sizes", "large,small", "which sizes of each workload to run")
	only := flag.String("only", "", "parts to run, with commas: workloads' names, peers (all of those), each, recovery, or compile (Stan's models, and no more)")
	flag.Parse()
	b.sizes = strings.Split(*sizes, ",")
	if err := b.run(strings.FieldsFunc(*only, func(r rune) bool { return r == ',' })); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func (b *bench) run(only []string) (err error) {
	wanted := func(name string) bool { return len(only) == 0 || slices.Contains(only, name) }
	chosen := slices.DeleteFunc(slices.Clone(workloads), func(w workload) bool { return !wanted(w.example) && !wanted("peers") && !wanted("compile") })
	type part struct {
		name string
		run  func() error
	}
	parts := slices.DeleteFunc([]part{{"each", b.each}, {"recovery", b.recovery}},
		func(p part) bool { return !wanted(p.name) })
	switch {
	case len(chosen)+len(parts) == 0 || slices.ContainsFunc(b.sizes, func(s string) bool { return s != "large" && s != "small" }):
		return errors.New("-only or -sizes names nothing that is here: see -help")
	case b.python == "" && (len(chosen) > 0 || wanted("each")):
		return errors.New("set TASKFARM_PEERS_PYTHON to the Python of a conda-forge environment with numpyro and cmdstan")
	}
	for _, w := range chosen {
		if _, err := b.compileStan(peersModel(w.example)); err != nil {
			return err
		}
	}
	if slices.Contains(only, "compile") {
		return nil
	}
	if b.Taskfarm, err = filepath.Abs(b.Taskfarm); err != nil {
		return err
	}
	if b.Dir, err = os.MkdirTemp("", "taskfarm-bench"); err != nil {
		return err
	}
	defer os.RemoveAll(b.Dir)
	if len(chosen) > 0 {
		err = b.versus(chosen)
	}
	if len(parts) > 0 {
		fmt.Println("| measure | ours | against | ratio | target |\n|---|---|---|--:|---|")
	}
	for _, p := range parts {
		err = errors.Join(err, p.run())
	}
	return err
}
