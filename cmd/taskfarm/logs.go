package main

import (
	"bufio"
	"os"

	"github.com/spf13/cobra"

	"github.com/taskfarm-hpc/farm/jobs/shell"
)

func logsCommand() *cobra.Command {
	var failed bool
	cmd := &cobra.Command{
		Use:   "logs DIR [TASK...]",
		Short: "Print what tasks printed",
		Long: `Logs prints the output and then the error output of each task that has ended, under a heading.
Given one task's number, it repeats that task's two streams exactly, with no heading.`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			folder, err := shell.Open(args[0], args[1:]...)
			if err != nil {
				return err
			}
			defer folder.Close()
			out := bufio.NewWriterSize(os.Stdout, 64<<10)
			defer out.Flush()
			if err := folder.WriteLogs(out, os.Stderr, failed); err != nil {
				return err
			}
			return out.Flush()
		},
	}
	cmd.Flags().BoolVar(&failed, "failed", false, "only the tasks that failed")
	return cmd
}
