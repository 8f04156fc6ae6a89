package slurm

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"mvdan.cc/sh/v3/syntax"
)

// Submission is a run to put through the queue.
type Submission struct {
	Work
	Options Options
	Input   []byte // the command's standard input, if it has any
}

// Script completes the options and returns the batch script. It changes nothing on disk.
func (s Submission) Script(ctx context.Context) (string, error) {
	limit, err := s.check()
	if err != nil {
		return "", err
	}
	if err := s.chooseLauncher(ctx); err != nil {
		return "", err
	}
	s.addDefaults()
	name, err := place(ctx, s.Options, limit)
	if err != nil {
		return "", err
	}
	if name != "" {
		s.Options = append(s.Options, Option{"--partition", name})
	}
	return s.render()
}

// check returns the time limit, or 0 if none is given.
func (s Submission) check() (limit time.Duration, err error) {
	switch {
	case s.Options.has("--array"):
		return 0, errors.New("--array would start several jobs on one run folder: put it after the command, as in `submit -- run --array 1-99 -- ./sim {}`")
	case s.Options.has("--wrap"):
		return 0, errors.New("--wrap has no use here: the command to run goes after --")
	case s.Options.has("--test-only"):
		return 0, errors.New("--test-only has no use here: --print checks everything and queues nothing")
	case s.Options.has("--clusters"):
		return 0, errors.New("--clusters would queue the job where status, cancel and --wait cannot see it: submit from that cluster's login node")
	case !s.Options.has("--time"):
		return 0, nil
	}
	if limit, err = parseLimit(s.Options.value("--time")); err != nil {
		return 0, fmt.Errorf("--time: %w", err)
	}
	if s.StopBefore >= limit {
		return 0, fmt.Errorf("--stop-before %s leaves no time to work in a job of %s", s.StopBefore, limit)
	}
	return limit, nil
}

// chooseLauncher leaves a job on one node without one: it needs no MPI.
func (s *Submission) chooseLauncher(ctx context.Context) error {
	nodes := s.Options.value("--nodes")
	spread := s.Options.has("--nodes", "--ntasks", "--nodelist", "-w", "--gpus")
	if s.Launcher != nil {
		_, err := exec.LookPath(s.Launcher[0])
		return err
	}
	if nodes == "1" || nodes == "1-1" || !spread {
		return nil
	}
	var err error
	if s.Launcher, err = ChooseLauncher(ctx); err != nil {
		return fmt.Errorf("a job that may span nodes needs MPI (one with --nodes 1 does not): %w", err)
	}
	return nil
}

func (s *Submission) addDefaults() {
	var defaults Options
	unless := func(o Option, given ...string) {
		if !s.Options.has(append(given, o.Name)...) {
			defaults = append(defaults, o)
		}
	}
	unless(Option{"--job-name", "taskfarm"})
	unless(Option{"--nodes", "1"}, "--ntasks", "--nodelist", "-w", "--gpus")
	// Asked only for nodes, SLURM would give one core of each.
	unless(Option{Name: "--exclusive"}, "--ntasks", "--ntasks-per-node", "--ntasks-per-socket", "--ntasks-per-gpu",
		"--cpus-per-task", "--cpus-per-gpu", "--mincpus", "--oversubscribe", "--gpus", "--gpus-per-node", "--gres")
	unless(Option{Name: "--requeue"}, "--no-requeue")
	unless(Option{"--open-mode", "append"})
	s.Options = slices.Concat(defaults, s.Options)
}

func (s Submission) render() (string, error) {
	self, selfErr := os.Executable()
	here, hereErr := os.Getwd()
	if err := errors.Join(selfErr, hereErr); err != nil {
		return "", err
	}
	lines := []string{"#!/bin/bash"}
	for _, o := range s.Options {
		lines = append(lines, o.directive())
	}
	launch := []string{self, "launch", "--out", s.Dir}
	if s.Launcher != nil {
		launch = append(launch, "--launcher", strings.Join(s.Launcher, " "))
	}
	if s.StopBefore > 0 {
		launch = append(launch, "--stop-before", s.StopBefore.String())
	}
	if s.Repeat > 0 {
		launch = append(launch, "--repeat", strconv.Itoa(s.Repeat))
	}
	command := quote(s.Command...)
	if s.Input != nil {
		command += " < " + quote(filepath.Join(s.Dir, subfolder, inputFile))
	}
	return strings.Join(append(lines,
		"",
		"cd "+quote(here)+" || exit",
		"",
		"# launch runs the command on all of the job's cores, and stops it before the time limit.",
		"exec "+quote(launch...)+" -- \\",
		"  "+command,
		""), "\n"), nil
}

// quote makes each word one word to bash, whatever it holds.
func quote(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i], _ = syntax.Quote(word, syntax.LangBash) // it refuses only NUL, which no argument holds
	}
	return strings.Join(quoted, " ")
}
