package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/spf13/cobra"

	"github.com/taskfarm-hpc/farm/jobs/shell"
	"github.com/taskfarm-hpc/farm/slurm"
)

func statusCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "status DIR",
		Short: "Show how far a run has come",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			dir := args[0]
			jobs, err := slurm.Queued(cmd.Context(), dir)
			if err != nil {
				fmt.Fprintln(os.Stderr, "taskfarm: the state of the queue is unknown:", err)
			}
			status, err := shell.ReadStatus(dir)
			if errors.Is(err, fs.ErrNotExist) && len(jobs) > 0 {
				status = &shell.Status{State: "queued"}
			} else if err != nil {
				return err
			}
			if !asJSON {
				printStatus(dir, status, jobs)
				return nil
			}
			out := json.NewEncoder(os.Stdout)
			out.SetIndent("", "  ")
			out.SetEscapeHTML(false)
			return out.Encode(struct {
				*shell.Status
				Jobs []slurm.Job `json:"slurm_jobs,omitempty"`
			}{status, jobs})
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print a JSON object")
	return cmd
}

func printStatus(dir string, s *shell.Status, jobs []slurm.Job) {
	const tasksShown = 20
	if s.Reason == "" {
		fmt.Printf("%s: %s\n", dir, s.State)
	} else {
		fmt.Printf("%s: %s (%s)\n", dir, s.State, s.Reason)
	}
	if s.State != "queued" {
		fmt.Println(s.Summary())
	}
	if s.Running+s.Pending > 0 {
		fmt.Printf("%d running, %d pending\n", s.Running, s.Pending)
	}
	for _, task := range s.Tasks[:min(len(s.Tasks), tasksShown)] {
		fmt.Println(" ", task)
	}
	for _, job := range jobs {
		fmt.Println(job)
	}
	if s.State != "running" && s.Pending > 0 && len(jobs) == 0 && shell.HasList(dir) {
		fmt.Println("To continue:", shell.ResumeCommand(dir))
	}
}
