package main

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/taskfarm-hpc/farm/comm"
	"github.com/taskfarm-hpc/farm/jobs/report"
)

func reportCommand() *cobra.Command {
	var path string
	cmd := &cobra.Command{
		Use:   "report DIR",
		Short: "Write one HTML page on where a run's time went, and on its fit",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if rank, _, _ := comm.Launched(); rank != 0 {
				return nil
			}
			var page bytes.Buffer // so that a failure leaves the last report as it was
			if err := report.Write(&page, args[0]); err != nil {
				return err
			}
			path = cmp.Or(path, filepath.Join(args[0], report.File))
			if err := os.WriteFile(path, page.Bytes(), 0o666); err != nil {
				return err
			}
			_, err := fmt.Fprintln(cmd.OutOrStdout(), path)
			return err
		},
	}
	cmd.Flags().StringVarP(&path, "output", "o", "", "write to this `file` (default: DIR/"+report.File+")")
	return cmd
}
