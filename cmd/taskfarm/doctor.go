package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/taskfarm-hpc/farm/cmd/taskfarm/internal/doctor"
	"github.com/taskfarm-hpc/farm/comm"
	"github.com/taskfarm-hpc/farm/taskfarm"
)

func doctorCommand() *cobra.Command {
	var cfg taskfarm.Config
	var ranks rankCount
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check the launcher, MPI and nodes; start it as you would start a run",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cfg.Ranks = ranks.count
			if err := joinAllocation(&cfg, 0); err != nil {
				return err
			}
			report, err := doctor.Examine(cmd.Context(), cfg.Ranks, cfg.Dir)
			if rank, _, _ := comm.Launched(); err != nil || rank != 0 {
				return err
			}
			fmt.Print(report)
			if report.Fatal() {
				return exitStatus(255)
			}
			return nil
		},
	}
	cmd.Flags().StringVar(&cfg.Dir, "out", ".", "the run `folder` to check")
	ranks.register(cmd)
	return cmd
}
