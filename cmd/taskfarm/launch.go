package main

import (
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/taskfarm-hpc/farm/slurm"
)

func launchCommand() *cobra.Command {
	var work workFlags
	cmd := &cobra.Command{
		Use:   "launch --out DIR [flags] -- COMMAND...",
		Short: "Be the body of a batch job (the scripts that submit writes call this)",
		Args:  cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, command []string) error {
			allocation, err := slurm.Current()
			if err != nil {
				return err
			}
			if allocation == nil {
				return errors.New("launch belongs in a SLURM job: give the script to sbatch, or use `taskfarm submit`")
			}
			w, err := work.resolve(command)
			if err != nil {
				return err
			}
			return statusOrError(w.Launch(cmd.Context(), allocation, os.Stderr))
		},
	}
	work.register(cmd)
	cmd.Flags().SetInterspersed(false)
	_ = cmd.MarkFlagRequired("out")
	return cmd
}

// workFlags are those that submit passes on to launch.
type workFlags struct {
	slurm.Work
	launcher string
}

func (w *workFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&w.Dir, "out", "", "the run `folder`")
	flags.IntVar(&w.Repeat, "repeat", 0, "continue in up to `N` further jobs, while there is work left and each makes progress")
	flags.DurationVar(&w.StopBefore, "stop-before", 0, "stop this long before the time limit (default: 5% of it, from 15s to 5m)")
	flags.StringVar(&w.launcher, "launcher", "", "start ranks with this `command`, such as 'srun --mpi=pmi2' or mpirun")
}

func (w *workFlags) resolve(command []string) (work slurm.Work, err error) {
	if w.Repeat < 0 || w.StopBefore < 0 {
		return work, errors.New("--repeat and --stop-before cannot be negative")
	}
	work, work.Command = w.Work, command
	if words := strings.Fields(w.launcher); len(words) > 0 {
		work.Launcher = words
	}
	work.Dir, err = filepath.Abs(w.Dir)
	return work, err
}

func statusOrError(status int, err error) error {
	if err == nil && status != 0 {
		return exitStatus(status)
	}
	return err
}
