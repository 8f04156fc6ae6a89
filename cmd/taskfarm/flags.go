package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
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
	ranks      rankCount
	stopBefore time.Duration
}

func (f *farmFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.out, "out", "", "run `folder` (default: a new one)")
	flags.BoolVar(&f.resume, "resume", false, "continue the run in --out, or start it")
	flags.Var(&f.groupSize, "group-size", "ranks that run one task together: a number, or node")
	flags.BoolVar(&f.quiet, "quiet", false, "print no progress or summary")
	f.ranks.register(cmd)
	flags.DurationVar(&f.stopBefore, "stop-before", 0, "under SLURM, stop this long before the time limit (default: chosen from the limit)")
}

// config turns the flags into a farm's settings. Its GroupSize is zero unless the user gave one.
func (f *farmFlags) config() (taskfarm.Config, error) {
	config := taskfarm.Config{GroupSize: int(f.groupSize), Ranks: f.ranks.count, Dir: f.out, Resume: f.resume, Quiet: f.quiet}
	switch {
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
