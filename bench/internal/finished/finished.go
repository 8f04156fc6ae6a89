// Package finished makes run folders of more tasks than a benchmark has time to run.
package finished

import (
	"errors"
	"path/filepath"
	"slices"
	"time"

	"github.com/taskfarm-hpc/farm/bench/internal/measure"
	"github.com/taskfarm-hpc/farm/jobs/shell"
	"github.com/taskfarm-hpc/farm/taskfarm/rundir"
)

// Line is a short command of the usual length.
const Line = "/bin/echo --input data/sample.csv --seed %d --steps 1000"

// Run makes a list, and a folder in which it has run. One task really does.
func Run(b *measure.Bench, out, list string, tasks int) error {
	if err := b.Write(list, tasks, Line); err != nil {
		return err
	}
	if _, err := b.Time(nil, b.Taskfarm, "run", "--out", out, "--trial", "1", list); err != nil {
		return err
	}
	return finishAll(filepath.Join(b.Dir, out))
}

// finishAll records every pending task as if it had run like the one that has. A million would take five minutes to run.
func finishAll(dir string) error {
	model, err := firstFinish(dir)
	if err != nil {
		return err
	}
	folder, err := shell.Open(dir)
	if err != nil {
		return err
	}
	defer folder.Close()
	journal, err := rundir.Create(dir, true)
	if err != nil {
		return err
	}
	for t, err := range folder.Tasks() {
		if err != nil {
			return err
		}
		finish := model
		finish.ID, finish.Index, finish.Output = t.ID, t.Number-1, rundir.Text{}
		finish.Started = model.Started.Add(time.Duration(t.Number) * model.Duration)
		journal.Append(&rundir.Start{ID: t.ID, Index: finish.Index, Time: finish.Started})
		journal.AppendText(&finish.Output, []byte(t.Command))
		journal.Append(&finish)
	}
	return journal.Close()
}

func firstFinish(dir string) (rundir.Finish, error) {
	run, err := rundir.Open(dir)
	if err != nil {
		return rundir.Finish{}, err
	}
	defer run.Close()
	for record := range run.Records() {
		if finish, ok := record.(*rundir.Finish); ok {
			finish.Value = slices.Clone(finish.Value)
			return *finish, nil
		}
	}
	return rundir.Finish{}, errors.New("the trial ran no task")
}
