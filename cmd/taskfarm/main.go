// Taskfarm runs commands and samples posteriors across the ranks of an MPI
// job, or across the cores of one machine.
package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"
)

func main() {
	root := &cobra.Command{
		Use:           "taskfarm",
		Short:         "Farm commands and sample posteriors, on a laptop or across a cluster",
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.AddCommand(
	// One command a line.
	)
	err := root.Execute()
	var status exitStatus
	switch {
	case errors.As(err, &status):
		os.Exit(int(status))
	case err != nil:
		fmt.Fprintln(os.Stderr, "taskfarm:", err)
		os.Exit(255)
	}
}

type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprint("exit status ", int(s)) }
