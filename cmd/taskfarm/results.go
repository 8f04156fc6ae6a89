package main

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/taskfarm-hpc/farm/jobs/shell"
	"github.com/taskfarm-hpc/farm/jobs/table"
)

func resultsCommand() *cobra.Command {
	var format, path string
	formats := strings.Join(table.Formats, ", ")
	cmd := &cobra.Command{
		Use:   "results DIR",
		Short: "Write a table with one row for each task: inputs, outputs and costs",
		Args:  cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			if byName, ok := table.FormatOf(path); ok {
				format = cmp.Or(format, byName)
			} else if byName != "" && format == "" {
				return fmt.Errorf("%s: the formats are %s; end the name in one, or give --format", path, formats)
			}
			if format = strings.ToLower(cmp.Or(format, "csv")); !slices.Contains(table.Formats, format) {
				return fmt.Errorf("--format %s: the formats are %s", format, formats)
			}
			if path == "" && (format == "parquet" || format == "npy") && term.IsTerminal(int(os.Stdout.Fd())) {
				return fmt.Errorf("%s is not text; name a file with -o results.%[1]s", format)
			}
			return writeResults(args[0], format, path)
		},
	}
	cmd.Flags().StringVar(&format, "format", "", "one of "+formats+" (default: by the file's name, or csv)")
	cmd.Flags().StringVarP(&path, "output", "o", "", "write to this `file` and not to standard output")
	return cmd
}

func writeResults(dir, format, path string) error {
	folder, err := shell.Open(dir)
	if err != nil {
		return err
	}
	defer folder.Close()
	if path == "" {
		return folder.WriteResults(os.Stdout, format)
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	return cmp.Or(folder.WriteResults(file, format), file.Close())
}
