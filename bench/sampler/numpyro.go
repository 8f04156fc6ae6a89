package main

import (
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/taskfarm-hpc/farm/bench/internal/measure"
)

func (b *bench) numPyro(c *problem, metric string, limit time.Duration) (*result, error) {
	seconds, err := b.runNumPyro(c, metric, limit)
	if err != nil {
		return nil, err
	}
	return summarize(seconds, filepath.Join(c.dir, "peer.npz"))
}

func (b *bench) runNumPyro(c *problem, metric string, limit time.Duration) (seconds float64, err error) {
	out, err := measure.Output(exec.Command(b.python, filepath.Join("bench", "sampler", "peer.py"), c.model, c.dir, metric, fmt.Sprint(limit.Seconds())))
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.Sys().(syscall.WaitStatus).Signal() == syscall.SIGALRM {
		return 0, errStopped
	}
	if err != nil {
		return 0, err
	}
	return strconv.ParseFloat(strings.TrimSpace(string(out)), 64)
}
