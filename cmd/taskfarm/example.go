package main

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"mvdan.cc/sh/v3/syntax"

	"github.com/taskfarm-hpc/farm/comm"
	"github.com/taskfarm-hpc/farm/examples"
)

const exampleNextSteps = `Wrote a model with %d rows of data, and a parameter sweep. Try:

  cd %s
  taskfarm sample model.toml --out fit
  taskfarm report fit

  taskfarm run --table params.csv --out sweep -- ./simulate.sh {steps} {bias} {seed}
  taskfarm results sweep
`

func exampleCommand() *cobra.Command {
	var name string
	var rows int
	help := "Write a starter for sample (model.toml, data.csv) and one for run (params.csv, simulate.sh).\nNo file is replaced.\n\nModels:"
	for _, e := range examples.All() {
		help += fmt.Sprintf("\n  %-13s %s", e.Name, e.About)
	}
	cmd := &cobra.Command{
		Use:   "example DIR",
		Short: "Write a model and a parameter sweep to start from",
		Long:  help,
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if rank, _, _ := comm.Launched(); rank != 0 {
				return nil
			}
			example, err := examples.Find(name)
			if err != nil {
				return err
			}
			if rows < 1 && cmd.Flags().Changed("rows") {
				return errors.New("--rows must be 1 or more")
			}
			rows = cmp.Or(rows, example.Rows)
			dir, err := syntax.Quote(args[0], syntax.LangBash)
			if err == nil {
				err = example.WriteStarter(args[0], rows)
			}
			if err == nil {
				cmd.PrintErrf(exampleNextSteps, rows, dir)
			}
			return err
		},
	}
	cmd.Flags().StringVar(&name, "model", "stretched", "which model to write")
	cmd.Flags().IntVar(&rows, "rows", 0, "rows of data to make (default: what suits the model)")
	return cmd
}
