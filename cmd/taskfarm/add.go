package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/taskfarm-hpc/farm/jobs/shell"
)

func addCommand() *cobra.Command {
	var list shell.List
	cmd := &cobra.Command{
		Use:   "add DIR [FILE | -- COMMAND ::: VALUE... | ::: VALUE...]",
		Short: "Append tasks to a run of commands, while it runs or before a resume",
		Example: `  taskfarm add sweep more-tasks.txt
  taskfarm add sweep -- ./plot results.csv    # one command
  taskfarm add sweep --table more.csv         # more values for the run's own command`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := readList(cmd, args, &list, false); err != nil {
				return err
			}
			added, live, err := shell.Add(cmd.Context(), args[0], list)
			if err != nil {
				return err
			}
			fmt.Fprintf(os.Stderr, "taskfarm: added %s\n", countTasks(added))
			if !live {
				fmt.Fprintln(os.Stderr, "To run them:", shell.ResumeCommand(args[0]))
			}
			return nil
		},
	}
	registerList(cmd, &list)
	return cmd
}

func countTasks(n int) string {
	if n == 1 {
		return "1 task"
	}
	return fmt.Sprint(n, " tasks")
}
