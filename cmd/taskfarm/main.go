// Taskfarm runs commands and samples posteriors across the ranks of an MPI
// job, or across the cores of one machine.
package main

import (
	"io"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/taskfarm-hpc/farm/comm"
	"github.com/taskfarm-hpc/farm/taskfarm"
)

// version is set by the linker in release archives.
var version string

// An exitStatus ends the process with that status and no message.
type exitStatus = taskfarm.ExitStatus

func main() {
	root := &cobra.Command{
		Use:           "taskfarm",
		Short:         "Farm commands and sample posteriors, on a laptop or across a cluster",
		Version:       version,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		root.Version = info.Main.Version
	}
	if rank, _, _ := comm.Launched(); rank != 0 {
		root.SetOut(io.Discard) // help is printed once
	}
	root.AddCommand(
		exampleCommand(),
		sampleCommand(),
		reportCommand(),
		submitCommand(),
		launchCommand(),
		doctorCommand(),
		runCommand(),
		statusCommand(),
		addCommand(),
		cancelCommand(),
		logsCommand(),
		resultsCommand(),
		benchCommand(),
	)
	taskfarm.Exit(handOver(explainValue(root.Execute())))
}
