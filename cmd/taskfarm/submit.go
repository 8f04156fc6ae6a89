package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/taskfarm-hpc/farm/slurm"
)

type submitFlags struct {
	workFlags
	resume, print, wait bool
}

func submitCommand() *cobra.Command {
	var flags submitFlags
	cmd := &cobra.Command{
		Use:   "submit [flags] [sbatch options] -- run|sample|PROGRAM ...",
		Short: "Check a run and queue it with SLURM",
		Long: `Submit checks the task list or model, writes a batch script and queues it. Options that are
not listed below, such as --nodes, --time and --partition, are sbatch's.`,
		Example: `  taskfarm submit --nodes 4 --time 8:00:00 --repeat 3 -- run tasks.txt
  taskfarm submit --ntasks 16 --time 30 --wait -- sample model.toml
  taskfarm submit --nodes 2 --print -- ./my-go-program`,
		DisableFlagParsing: true, // cobra would refuse sbatch's options
		RunE: func(cmd *cobra.Command, args []string) error {
			options, command, err := parseSubmit(cmd, args)
			if help, _ := cmd.Flags().GetBool("help"); help {
				return cmd.Help()
			} else if err != nil {
				return err
			}
			submission, err := flags.prepare(cmd, command)
			if err != nil {
				return err
			}
			submission.Options = options
			return flags.submit(cmd.Context(), submission)
		},
	}
	flags.register(cmd)
	cmd.Flags().BoolVar(&flags.resume, "resume", false, "continue the run in --out")
	cmd.Flags().BoolVar(&flags.print, "print", false, "show the batch script and queue nothing")
	cmd.Flags().BoolVar(&flags.wait, "wait", false, "follow the jobs' output, and exit as the run does")
	return cmd
}

// parseSubmit sets submit's own flags, and returns the rest.
func parseSubmit(cmd *cobra.Command, args []string) (forSbatch slurm.Options, command []string, err error) {
	if dash := slices.Index(args, "--"); dash >= 0 {
		args, command = args[:dash], args[dash+1:]
	}
	options, err := slurm.ParseOptions(args)
	if err != nil {
		return nil, nil, err
	}
	for _, o := range options {
		flag := cmd.Flags().Lookup(strings.TrimPrefix(o.Name, "--"))
		if flag == nil {
			forSbatch = append(forSbatch, o)
			continue
		}
		if o.Value == "" {
			o.Value = flag.NoOptDefVal
		}
		if o.Value == "" {
			return nil, nil, fmt.Errorf("%s needs a value", o.Name)
		}
		if err := cmd.Flags().Set(flag.Name, o.Value); err != nil {
			return nil, nil, err
		}
	}
	if len(command) == 0 {
		return nil, nil, errors.New("nothing to submit: put the command after --, as in `taskfarm submit --nodes 2 -- run tasks.txt`")
	}
	return forSbatch, command, nil
}

func (f *submitFlags) submit(ctx context.Context, s slurm.Submission) error {
	if f.print && s.Input != nil {
		return errors.New("a printed script cannot keep standard input: put it in a file, and name that")
	}
	script, err := s.Script(ctx)
	if err != nil {
		return err
	}
	if f.print {
		_, err := fmt.Print(script)
		return err
	}
	job, err := s.Submit(ctx, script, os.Stderr)
	if err != nil {
		return err
	}
	if !f.wait {
		fmt.Println(job.ID)
		fmt.Fprintf(os.Stderr, "taskfarm: %s; see `taskfarm status %s`\n", job, f.Dir)
		return nil
	}
	fmt.Fprintf(os.Stderr, "taskfarm: submitted job %s for %s; Ctrl-C stops only the waiting\n", job.ID, f.Dir)
	return statusOrError(slurm.Follow(ctx, s.Dir, job.ID, os.Stdout, os.Stderr))
}
