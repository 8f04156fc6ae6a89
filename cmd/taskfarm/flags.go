package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/taskfarm-hpc/farm/taskfarm"
)

// farmFlags are the flags of every command that starts a farm.
type farmFlags struct {
	out        string
	resume     bool
	groupSize  groupSize
	quiet      bool
	ranks      int
	stopBefore time.Duration
}

func (f *farmFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.out, "out", "", "run `folder` (default: a new one)")
	flags.BoolVar(&f.resume, "resume", false, "continue the run in --out, or start it")
	flags.Var(&f.groupSize, "group-size", "ranks that run one task together: a number, or node")
	flags.BoolVar(&f.quiet, "quiet", false, "print no progress or summary")
	flags.IntVarP(&f.ranks, "jobs", "j", 0, "ranks to start without mpirun or srun (default: the cores this process may use)")
	flags.DurationVar(&f.stopBefore, "stop-before", 0, "under SLURM, stop this long before the time limit (default: chosen from the limit)")
}

// config turns the flags into a farm's settings. Its GroupSize is zero unless the user gave one.
func (f *farmFlags) config() (taskfarm.Config, error) {
	config := taskfarm.Config{GroupSize: int(f.groupSize), Ranks: f.ranks, Dir: f.out, Resume: f.resume, Quiet: f.quiet}
	switch {
	case f.ranks < 0:
		return config, fmt.Errorf("-j %d: the number of ranks must be positive", f.ranks)
	case f.out == "" && f.resume:
		return config, errors.New("--resume needs --out, to say which run")
	case f.out == "":
		config.Dir = newFolderName()
	}
	return config, joinAllocation(&config, f.stopBefore)
}

func newFolderName() string {
	return fmt.Sprintf("taskfarm-%s-%06x", time.Now().Format("20060102-150405"), rand.IntN(1<<24))
}

// run calls program on rank 0 of a farm that stops on a signal.
func (f *farmFlags) run(cmd *cobra.Command, adjust func(*taskfarm.Config), program func(context.Context, *taskfarm.Farm) error) error {
	config, err := f.config()
	if err != nil {
		return err
	}
	if adjust != nil {
		adjust(&config)
	}
	return taskfarm.Run(taskfarm.Signals(cmd.Context()), config, program)
}

// groupSize is the value of --group-size.
type groupSize int

func (g *groupSize) Type() string { return "N|node" }

func (g *groupSize) String() string {
	if *g == taskfarm.PerNode {
		return "node"
	}
	return strconv.Itoa(int(*g))
}

func (g *groupSize) Set(text string) error {
	n, err := strconv.Atoi(text)
	switch {
	case text == "node":
		n = taskfarm.PerNode
	case err != nil || n < 1:
		return errors.New("give a positive number, or node")
	}
	*g = groupSize(n)
	return nil
}
