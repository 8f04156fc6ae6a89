package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/taskfarm-hpc/farm/bench/scaling"
	"github.com/taskfarm-hpc/farm/taskfarm"
)

func benchCommand() *cobra.Command {
	var flags farmFlags
	var check bool
	study := scaling.Study{Table: os.Stdout, Log: os.Stderr}
	cmd := &cobra.Command{
		Use:   "bench",
		Short: "Measure strong and weak scaling on the ranks it is launched with",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if err := checkStudy(study); err != nil || check {
				return err
			}
			if study.Farm, err = flags.config(); err != nil {
				return err
			}
			if flags.quiet {
				study.Log = io.Discard
			}
			return study.Run(taskfarm.Signals(cmd.Context()))
		},
	}
	cmd.Flags().DurationVar(&study.TaskTime, "task-time", 10*time.Millisecond, "mean length of a task on one rank")
	cmd.Flags().IntVar(&study.TasksEach, "tasks", 20, "tasks for each rank")
	cmd.Flags().StringSliceVar(&study.Workloads, "workloads", scaling.Workloads, "what to measure")
	cmd.Flags().BoolVar(&check, "check", false, "check the flags, and measure nothing")
	flags.register(cmd)
	return cmd
}

func checkStudy(s scaling.Study) error {
	for i, name := range s.Workloads {
		if !slices.Contains(scaling.Workloads, name) || slices.Contains(s.Workloads[:i], name) {
			return fmt.Errorf("--workloads %s: choose from %s, each once", name, strings.Join(scaling.Workloads, ", "))
		}
	}
	if s.TaskTime <= 0 || s.TasksEach < 1 || s.TasksEach > 100_000 || len(s.Workloads) == 0 {
		return errors.New("bench needs a workload, a positive --task-time, and --tasks from 1 to 100000")
	}
	return nil
}
