package scaling

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"text/tabwriter"

	"github.com/taskfarm-hpc/farm/jobs/table"
)

// A Report is a study's results, as bench.json holds them.
type Report struct {
	Ranks       int     `json:"ranks"`
	Cores       int     `json:"cores"`
	Transport   string  `json:"transport"`
	TaskSeconds float64 `json:"task_seconds"`
	TasksEach   int     `json:"tasks_per_rank"`
	Rows        []Row   `json:"cases"`
}

// A Row is one case's results.
type Row struct {
	Case
	Timing
	Work       float64 `json:"work"` // in mean tasks
	SpeedUp    float64 `json:"speed_up"`
	Efficiency float64 `json:"efficiency"`
}

// Timing is the part of timing.json that a study keeps.
type Timing struct {
	Elapsed  float64 `json:"elapsed"`
	DeadTime float64 `json:"dead_time_fraction"`
	Steals   int     `json:"steals"`
}

// relate compares each case's work a second with that of the first case of its
// workload and scaling, which counts as fully efficient.
func (r *Report) relate() {
	var base Row
	for i := range r.Rows {
		row := &r.Rows[i]
		if row.Workload != base.Workload || row.Scaling != base.Scaling {
			base = *row
		}
		row.SpeedUp = float64(base.Ranks) * (row.Work / row.Elapsed) / (base.Work / base.Elapsed)
		row.Efficiency = row.SpeedUp / float64(row.Ranks)
	}
}

// caveat is empty unless ranks had to share cores.
func (r *Report) caveat() string {
	if r.Ranks <= r.Cores {
		return ""
	}
	return fmt.Sprintf("%d ranks outnumber the %d cores: beyond %d ranks these figures show sharing, not scaling.", r.Ranks, r.Cores, r.Cores)
}

func (r *Report) print(w io.Writer) {
	t := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(t, "workload\tscaling\tlayout\tranks\ttasks\tseconds\tspeed-up\tefficiency\tdead time\tsteals")
	for _, row := range r.Rows {
		fmt.Fprintf(t, "%s\t%s\t%s\t%d\t%d\t%.3f\t%.2f\t%.0f%%\t%.1f%%\t%d\n", row.Workload, row.Scaling, row.series(),
			row.Ranks, row.Tasks, row.Elapsed, row.SpeedUp, 100*row.Efficiency, 100*row.DeadTime, row.Steals)
	}
	t.Flush()
	if r.caveat() != "" {
		fmt.Fprintln(w, "\n"+r.caveat())
	}
}

const csvFile, jsonFile = "bench.csv", "bench.json"

func (r *Report) save(dir string) error {
	var csv bytes.Buffer
	names := []string{"workload", "scaling", "group_size", "stealing", "ranks", "tasks", "elapsed", "speed_up", "efficiency", "dead_time_fraction", "steals"}
	csvErr := table.Write(&csv, "csv", names, func(yield func([]any, error) bool) {
		for _, c := range r.Rows {
			if !yield([]any{c.Workload, c.Scaling, c.GroupSize, c.Stealing, c.Ranks, c.Tasks, c.Elapsed, c.SpeedUp, c.Efficiency, c.DeadTime, c.Steals}, nil) {
				return
			}
		}
	})
	text, jsonErr := json.MarshalIndent(r, "", "  ")
	if err := errors.Join(csvErr, jsonErr); err != nil {
		return err
	}
	errs := []error{os.WriteFile(filepath.Join(dir, csvFile), csv.Bytes(), 0o666), os.WriteFile(filepath.Join(dir, jsonFile), append(text, '\n'), 0o666)}
	for _, q := range quantities {
		errs = append(errs, r.plot(q, filepath.Join(dir, q.file)))
	}
	return errors.Join(errs...)
}

// files lists what a study writes in its run folder.
func files() []string {
	names := []string{csvFile, jsonFile, scratchDir}
	for _, q := range quantities {
		names = append(names, q.file)
	}
	return names
}
