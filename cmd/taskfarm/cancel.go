package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/taskfarm-hpc/farm/jobs/shell"
	"github.com/taskfarm-hpc/farm/slurm"
)

func cancelCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "cancel DIR [TASK...]",
		Short: "End tasks and their processes, or a whole run with its SLURM jobs",
		Long: `Cancel ends the tasks with the given numbers, such as 7 or 10-20. With no numbers it ends all
that have not finished. --resume skips cancelled tasks, and --resume-failed runs them.

If the run has jobs in SLURM's queue and no numbers are given, it cancels those jobs
instead, and their tasks stay pending.`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			dir, numbers := args[0], args[1:]
			if len(numbers) > 0 {
				return cancelTasks(dir, numbers)
			}
			jobs, err := slurm.Cancel(cmd.Context(), dir)
			for _, job := range jobs {
				fmt.Fprintln(os.Stderr, "taskfarm: cancelled SLURM job", job.ID)
			}
			if len(jobs) > 0 || err != nil {
				return err
			}
			if status, err := shell.ReadStatus(dir); err == nil && !shell.HasList(dir) && status.State == "running" {
				return errors.New(dir + " is not a run of commands, and has no SLURM job: stop it with Ctrl-C or kill")
			}
			return cancelTasks(dir, nil)
		},
	}
}

func cancelTasks(dir string, numbers []string) error {
	folder, err := shell.Open(dir, numbers...)
	if err != nil {
		return err
	}
	defer folder.Close()
	n, err := folder.Cancel()
	if err != nil {
		return err
	}
	if n == 0 {
		fmt.Fprintln(os.Stderr, "taskfarm: nothing to cancel: those tasks have already ended")
	} else {
		fmt.Fprintln(os.Stderr, "taskfarm: cancelled", countTasks(n))
	}
	return nil
}
