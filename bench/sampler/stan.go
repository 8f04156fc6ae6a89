package main

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/taskfarm-hpc/farm/bench/internal/measure"
)

// stanOptions are those of Stan's own advice on speed that need no rebuilding of its libraries.
var stanOptions = []string{"STANCFLAGS=--O1", "STAN_NO_RANGE_CHECKS=true"}

// compileStan returns a model's executable, which is kept in .cache/ under a digest of what made it.
func (b *bench) compileStan(model string) (string, error) {
	source, err := os.ReadFile(filepath.Join("bench", "sampler", "stan", model+".stan"))
	if err != nil {
		return "", err
	}
	bin := filepath.Dir(b.python)
	digest := sha256.Sum256(fmt.Append(source, bin, stanOptions))
	program, err := filepath.Abs(filepath.Join(".cache", "stan", fmt.Sprintf("%s_%x", model, digest[:6])))
	if err != nil {
		return "", err
	}
	if _, err := os.Stat(program); err == nil {
		return program, nil
	}
	if err := errors.Join(os.MkdirAll(filepath.Dir(program), 0o777), os.WriteFile(program+".stan", source, 0o666)); err != nil {
		return "", err
	}
	compilers, _ := filepath.Glob(filepath.Join(bin, "*-conda-*-g++"))
	if len(compilers) == 0 {
		return "", fmt.Errorf("%s does not hold conda-forge's cmdstan and its compiler", bin)
	}
	fmt.Fprintf(os.Stderr, "compiling %s.stan, once\n", model)
	args := append([]string{"-C", filepath.Join(bin, "cmdstan"), "CXX=" + compilers[0], program}, stanOptions...)
	_, err = measure.Output(exec.Command(filepath.Join(bin, "make"), args...))
	return program, err
}

var stanTotal = regexp.MustCompile(`([0-9.]+) seconds \(Total\)`)

// stan is timed by its own clock, which leaves out compiling and reading.
func (b *bench) stan(c *problem, metric string, limit time.Duration) (*result, error) {
	program, err := b.compileStan(c.model)
	if err != nil {
		return nil, err
	}
	const reading = 2 * time.Second
	ctx, cancel := context.WithTimeout(context.Background(), limit+reading)
	defer cancel()
	var seconds [chains]float64
	var files []string
	var running errgroup.Group
	for i := range chains {
		files = append(files, filepath.Join(c.dir, fmt.Sprintf("stan-%d.csv", i+1)))
		cmd := exec.CommandContext(ctx, program, "sample", "algorithm=hmc", "metric="+metric, fmt.Sprint("id=", i+1), "random", "seed=1",
			"init=init.json", "data", "file=data.json", "output", "file="+files[i], "refresh=0", "sig_figs=9")
		cmd.Dir = c.dir
		running.Go(func() error {
			out, err := measure.Output(cmd)
			if err != nil {
				return err
			}
			total := stanTotal.FindStringSubmatch(string(out))
			if total == nil {
				return fmt.Errorf("CmdStan gave no time:\n%s", out)
			}
			seconds[i], err = strconv.ParseFloat(total[1], 64)
			return err
		})
	}
	if err := running.Wait(); err != nil {
		if ctx.Err() != nil {
			return nil, errStopped
		}
		return nil, err
	}
	return summarize(max(seconds[0], seconds[1]), files...)
}
