package main

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/term"

	"github.com/taskfarm-hpc/farm/comm"
	"github.com/taskfarm-hpc/farm/jobs/shell"
	"github.com/taskfarm-hpc/farm/taskfarm"
)

func runCommand() *cobra.Command {
	var (
		farm                                      farmFlags
		job                                       = shell.Job{Stdout: os.Stdout, Stderr: os.Stderr}
		retryFailed, acceptChanges, dryRun, check bool
	)
	cmd := &cobra.Command{
		Use:   "run [flags] FILE | -- COMMAND [::: VALUE...] [:::: FILE...]",
		Short: "Run many commands, and keep what each did",
		Example: `  taskfarm run tasks.txt                      # one bash command a line; - for standard input
  taskfarm run -- gzip {} ::: *.dat
  taskfarm run --array 1-99:2 -- ./sim {}
  taskfarm run --table params.csv -- ./sim --n {n}`,
		RunE: func(cmd *cobra.Command, args []string) error {
			farm.resume = farm.resume || retryFailed
			stored := farm.resume && shell.HasList(farm.out)
			if err := readList(cmd, args, &job.List, stored); err != nil {
				return err
			}
			job.Flags = flagsToRepeat(cmd)
			adjust := func(cfg taskfarm.Config) taskfarm.Config {
				cfg.RetryFailed, cfg.AcceptChanges = retryFailed, acceptChanges
				return cfg
			}
			switch rank, _, _ := comm.Launched(); {
			case check:
				return job.Check(farm.out)
			case dryRun && rank == 0:
				return job.DryRun(adjust(taskfarm.Config{Dir: farm.out, Resume: farm.resume}))
			case dryRun:
				return nil
			}
			cfg, err := farm.config()
			if err != nil {
				return err
			}
			signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // `| head` must stop the run, not crash it
			return job.Run(taskfarm.Signals(cmd.Context()), adjust(cfg))
		},
	}
	farm.register(cmd)
	registerList(cmd, &job.List)
	registerJob(cmd.Flags(), &job)
	cmd.Flags().BoolVar(&retryFailed, "resume-failed", false, "resume, and run failed and cancelled tasks again")
	cmd.Flags().BoolVar(&acceptChanges, "accept-changes", false, "resume although a script has changed")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "print the commands and run nothing")
	cmd.Flags().BoolVar(&check, "check", false, "only check the flags and the list")
	cmd.Flags().Lookup("check").Hidden = true
	cmd.SetFlagErrorFunc(func(_ *cobra.Command, err error) error {
		if strings.HasPrefix(err.Error(), "unknown") {
			return fmt.Errorf("%w (`taskfarm run --help` lists ours; your command and its flags go after --)", err)
		}
		return err
	})
	return cmd
}

func registerJob(flags *pflag.FlagSet, job *shell.Job) {
	flags.IntVar(&job.CPUs, "cpus-per-task", 0, "give each task `N` cores of its own, and set OMP_NUM_THREADS")
	flags.IntVar(&job.GPUs, "gpus-per-task", 0, "give each task `N` GPUs of its own in CUDA_VISIBLE_DEVICES")
	flags.Var(&job.Memory, "memory", "kill a task whose processes together use more, as in 4G")
	flags.Var(&job.Timeout, "timeout", "kill a task that runs longer, as in 90s or 2h")
	flags.IntVar(&job.Retries, "retries", 0, "try a failed task up to `N` more times")
	flags.BoolVar(&job.MPI, "mpi", false, "start each command on all the ranks of its group")
	flags.StringVar(&job.Launcher, "launcher", "mpirun", "the `program` with which --mpi does so")
	flags.StringVar(&job.Halt, "halt", "", "end early by a `rule` such as soon,fail=1 or now,success=1")
	flags.IntVar(&job.Trial, "trial", 0, "run `N` tasks and estimate what the whole list needs")
	flags.BoolVarP(&job.KeepOrder, "keep-order", "k", false, "print output in the list's order")
	flags.BoolVar(&job.Tag, "tag", false, "put a task's values before each line of its output")
	flags.StringVar(&job.TagString, "tagstring", "", "put this `template` there instead")
	flags.StringVar(&job.Log, "log", "", "also write each task's output to a `file` such as 'logs/{#}.out'")
	flags.StringVar(&job.JobLog, "joblog", "", "write GNU parallel's table of finished tasks to a `file`")
}

// flagsToRepeat returns the flags that a later launch of the same run should get too.
func flagsToRepeat(cmd *cobra.Command) (words []string) {
	once := []string{"out", "resume", "resume-failed", "accept-changes", "trial", "array", "table", "quote"}
	cmd.Flags().Visit(func(f *pflag.Flag) {
		switch {
		case slices.Contains(once, f.Name):
		case f.Value.Type() != "bool":
			words = append(words, "--"+f.Name, f.Value.String())
		case f.Value.String() == "true":
			words = append(words, "--"+f.Name)
		}
	})
	return words
}

func registerList(cmd *cobra.Command, list *shell.List) {
	cmd.Flags().StringVar(&list.Array, "array", "", "one task for each of these `indices`, as in 1-99:2 or 0-999%20")
	cmd.Flags().StringVar(&list.Table, "table", "", "one task for each row of this `file`; write {column} in the command")
	cmd.Flags().BoolVarP(&list.Literal, "quote", "q", false, "keep each word of the command as one argument, not as bash")
}

// readList tells a task file from a command. With neither, the list is the stored one or standard input.
func readList(cmd *cobra.Command, args []string, list *shell.List, stored bool) error {
	dash := cmd.ArgsLenAtDash()
	if cmd.Name() == "add" {
		args, dash = args[1:], dash-1 // past the folder
	}
	switch {
	case len(args) == 0 && !list.IsZero(), len(args) == 0 && stored:
	case len(args) == 0 && term.IsTerminal(int(os.Stdin.Fd())):
		return errors.New("nothing to run: give a file of commands, or -- and a command; see --help")
	case len(args) == 0:
		list.File = "-"
	case dash == 0, shell.IsSeparator(args[0]):
		list.Words = args
	case len(args) == 1 && list.Array == "" && list.Table == "":
		list.File = args[0]
	case dash < 0 && slices.Equal(args, os.Args[len(os.Args)-len(args):]) &&
		(list.Array != "" || list.Table != "" || slices.ContainsFunc(args, shell.IsSeparator)):
		list.Words = args // no flag follows the command's first word, so none of its flags was taken for ours
	default:
		return fmt.Errorf("give one file of commands, or put -- before the command: -- %s", args[0])
	}
	return nil
}
