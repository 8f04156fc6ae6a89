package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/taskfarm-hpc/farm/jobs/inference"
	"github.com/taskfarm-hpc/farm/sampler"
	"github.com/taskfarm-hpc/farm/taskfarm"
	"github.com/taskfarm-hpc/farm/taskfarm/rundir"
)

type sampleFlags struct {
	farmFlags
	job   inference.Job
	set   []string
	check bool
}

func sampleCommand() *cobra.Command {
	var s sampleFlags
	cmd := &cobra.Command{
		Use:   "sample MODEL.toml",
		Short: "Draw from a model's posterior",
		Long: `Draw from a model's posterior, and write summary.csv and draws/ to the run folder.

The exit status is 1 if the draws fail their diagnostics, and 255 if there are none.`,
		Example: `  taskfarm sample model.toml
  taskfarm sample model.toml --each site
  taskfarm sample model.toml --data scans/*.csv
  mpirun -n 16 taskfarm sample model.toml --out fit --resume`,
		RunE: s.sample,
	}
	flags := cmd.Flags()
	flags.StringArrayVar(&s.job.Data, "data", nil, "data `file`, in place of the model's; several give one posterior each")
	flags.StringVar(&s.job.Each, "each", "", "fit one posterior for each value of this `column`")
	flags.StringSliceVar(&s.set, "set", nil, "change one of the model's constants: `name=value`")
	flags.IntVar(&s.job.Chains, "chains", inference.DefaultChains, "number of chains")
	flags.IntVar(&s.job.Draws, "draws", inference.DefaultDraws, "draws in each chain")
	flags.IntVar(&s.job.Warmup, "warmup", 0, "warm-up iterations (default: until adaptation has settled)")
	flags.Uint64Var(&s.job.Seed, "seed", 0, "random seed (default: a new one, or the resumed run's)")
	flags.IntVar(&s.job.Shards, "shards", 1, "sample this many parts of the rows apart, then combine and correct them")
	flags.Float64Var(&s.job.TargetAccept, "target-accept", sampler.DefaultTargetAccept, "mean acceptance to tune for; higher takes smaller steps")
	flags.IntVar(&s.job.MaxDepth, "max-depth", sampler.DefaultMaxDepth, "most doublings of a trajectory")
	flags.BoolVar(&s.job.LogLik, "log-lik", false, "add each row's log likelihood to the draws, for LOO")
	flags.BoolVar(&s.job.KeepDraws, "keep-draws", false, fmt.Sprintf("write draws even for more than %d data sets", inference.DrawsKeptUpTo))
	flags.BoolVar(&s.check, "check", false, "check the model and the data, and sample nothing")
	s.register(cmd)
	return cmd
}

func (s *sampleFlags) sample(cmd *cobra.Command, args []string) error {
	if err := s.complete(cmd, args); err != nil {
		return err
	}
	if s.check {
		return s.job.Check(s.out)
	}
	defer inference.TuneCollector()()
	var outcome *inference.Outcome
	var dir string
	var undo func()
	adjust := func(c *taskfarm.Config) {
		c.RetryFailed = true // what fails a chain is the machine, not the input
		undo = rundir.Undoer(c.Dir)
	}
	err := s.run(cmd, adjust, func(ctx context.Context, f *taskfarm.Farm) (err error) {
		if outcome, err = s.job.Run(ctx, f); err == nil && !outcome.Passed {
			return exitStatus(1)
		}
		dir = f.Dir()
		return err
	})
	switch {
	case errors.Is(err, context.Canceled) && dir != "":
		return fmt.Errorf("%w; to go on, repeat the command with --out %s --resume", err, dir)
	case errors.Is(err, inference.ErrNoStart) && dir != "":
		undo() // it holds only failed searches, and would refuse the mended model
	case outcome == nil:
	case !s.quiet:
		outcome.Print(os.Stderr)
	case outcome.Troubled():
		outcome.PrintVerdict(os.Stderr)
	}
	return err
}

// complete fills in the parts of the job that no flag sets directly.
func (s *sampleFlags) complete(cmd *cobra.Command, args []string) (err error) {
	for _, name := range []string{"chains", "draws", "warmup", "shards", "target-accept", "max-depth"} {
		if flag := cmd.Flag(name); flag.Changed && flag.Value.String() == "0" {
			return fmt.Errorf("--%s must be above 0; leave it out for the default", name)
		}
	}
	s.job.AnySeed, s.job.GroupSize = !cmd.Flag("seed").Changed, int(s.groupSize)
	if !s.quiet {
		s.job.Progress = os.Stderr
	}
	if s.job.Set, err = parseConstants(s.set); err != nil {
		return err
	}
	s.job.Model, s.job.Data, err = modelAndData(args, s.job.Data)
	return err
}

// modelAndData sorts out the arguments. After `--data *.csv` the shell leaves all files but the first among them.
func modelAndData(args, data []string) (model string, files []string, _ error) {
	switch {
	case len(args) == 0:
		return "", nil, errors.New("sample needs a model file, as in: taskfarm sample model.toml")
	case len(args) > 1 && len(data) == 0:
		return "", nil, fmt.Errorf("sample takes one model file, not %d; put data files after --data", len(args))
	}
	at := max(0, slices.IndexFunc(args, func(arg string) bool { return strings.EqualFold(filepath.Ext(arg), ".toml") }))
	for _, name := range slices.Concat(data, args[:at], args[at+1:]) {
		matches := []string{name}
		if _, err := os.Stat(name); err != nil { // a quoted pattern
			if found, _ := filepath.Glob(name); len(found) > 0 {
				matches = found
			}
		}
		files = append(files, matches...)
	}
	return args[at], files, nil
}

func parseConstants(pairs []string) (map[string]float64, error) {
	constants := map[string]float64{}
	for _, pair := range pairs {
		name, text, _ := strings.Cut(pair, "=")
		value, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
		if err != nil || math.IsNaN(value) {
			return nil, fmt.Errorf("--set %s: write a name and a number, as in --set q=0.02", pair)
		}
		constants[strings.TrimSpace(name)] = value
	}
	return constants, nil
}
