package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"syscall"
	"time"

	"github.com/taskfarm-hpc/farm/comm"
	"github.com/taskfarm-hpc/farm/slurm"
	"github.com/taskfarm-hpc/farm/taskfarm"
)

// joinAllocation fits a run to the SLURM job that it is in, if any. Started bare
// on one of several nodes, it relaunches this process on all and does not return.
// A stopBefore of 0 leaves the default margin.
func joinAllocation(cfg *taskfarm.Config, stopBefore time.Duration) error {
	if stopBefore < 0 {
		return fmt.Errorf("--stop-before %s is negative", stopBefore)
	}
	allocation, err := slurm.Current()
	if allocation == nil {
		return err
	}
	runFolder = cfg.Dir
	ctx := context.Background()
	if allocation.Unlaunched() && cfg.Ranks == 0 {
		if err := spread(ctx, allocation); err != nil {
			fmt.Fprintf(os.Stderr, "taskfarm: using only one of this job's %d nodes: %v\n", len(allocation.Nodes), err)
		} else if allocation.Tasks > 1 {
			cfg.Ranks = allocation.Tasks
		}
	}
	// Only rank 0 needs the time, and thousands of ranks should not all ask for it. A
	// run inside a task is stopped by the farm around it.
	rank, _, _ := comm.Launched()
	if rank != 0 || os.Getenv("TASKFARM_TASK_ID") != "" || stopBefore == 0 && os.Getenv("TASKFARM_STOP_AT") != "" {
		return nil
	}
	if cfg.StopAt, err = allocation.StopAt(ctx, stopBefore); err != nil {
		fmt.Fprintf(os.Stderr, "taskfarm: the run will go on until SLURM signals it: %v\n", err)
	}
	return nil
}

// runFolder is that of the run that joined an allocation.
var runFolder string

// handOver makes a run that is out of time exit 0, if `taskfarm launch` will learn of
// that from its folder. It is routine in a chain of jobs, and srun and mpirun would
// fill the log with talk of errors and aborts.
func handOver(err error) error {
	stopped, ok := errors.AsType[*taskfarm.Stopped](err)
	if rank, _, _ := comm.Launched(); !ok || rank != 0 || stopped.Signal != syscall.SIGUSR1 || !slurm.WillSeeStop(runFolder) {
		return err
	}
	fmt.Fprintln(os.Stderr, "taskfarm:", err)
	return nil
}

func spread(ctx context.Context, allocation *slurm.Allocation) error {
	if len(allocation.Nodes) < 2 {
		return nil
	}
	launcher, err := slurm.ChooseLauncher(ctx)
	if err != nil {
		return err
	}
	return launcher.Relaunch(allocation)
}
