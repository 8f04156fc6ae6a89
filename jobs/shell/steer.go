package shell

import (
	"context"
	"strings"

	"github.com/taskfarm-hpc/farm/jobs/shell/internal/list"
	"github.com/taskfarm-hpc/farm/jobs/shell/internal/scripts"
	"github.com/taskfarm-hpc/farm/jobs/shell/internal/template"
	"github.com/taskfarm-hpc/farm/taskfarm/rundir"
)

// Add appends tasks to the run in dir. Values without a command get the run's own.
// It reports how many there were, and whether a live launch will run them.
func Add(ctx context.Context, dir string, l List) (added int, live bool, err error) {
	run, err := openRun(dir)
	if err != nil {
		return 0, false, err
	}
	defer run.Close()
	first, err := list.Open(dir, 0)
	if err != nil {
		return 0, false, err
	}
	first.Close()
	if command, sources := l.split(); len(command) > 0 && len(sources) == 0 && l.Array+l.Table == "" && !hasFields(command) {
		// A command alone is one task. It must not wait for values on standard input.
		l, first.Command = List{Words: []string{":::", template.Join(command, l.Literal)}}, ""
	}
	job := &Job{List: l}
	if run.Live() { // the tasks must suit its templates; a later launch checks them against its own
		s := readSettings(dir)
		job.Log, job.TagString = s.Log, s.TagString
	}
	logs := job.newLogNames()
	if err := job.claimStored(logs, dir, cursor{}); err != nil {
		return 0, false, err
	}
	d, err := job.draft(ctx, dir, first.Header, scripts.NewFinder(), logs)
	if err != nil {
		return 0, false, err
	}
	defer d.Discard()
	if err := d.Append(); err != nil {
		return 0, false, err
	}
	return d.Count(), list.Accepting(dir) && run.Live(), nil
}

func hasFields(command []string) bool {
	t, err := template.Text(strings.Join(command, " "), template.Inputs{Names: []string{"arg1"}})
	return err != nil || t.HasFields()
}

// ResumeCommand returns the command line that continues the run in dir.
func ResumeCommand(dir string) string {
	return commandLine(dir, []string{"--resume"}, readSettings(dir).Flags)
}

// Cancel ends the folder's tasks that are pending or running, and returns how many those are.
// Only a resume that retries failures runs them.
func (f *Folder) Cancel() (int, error) {
	retrying := f.run.Live() && readSettings(f.dir).RetryFailed
	var ids []rundir.ID
	for t, err := range f.Tasks() {
		if err != nil {
			return 0, err
		}
		if t.State == Pending || retrying && t.State != Done && t.launch < f.launches {
			ids = append(ids, t.ID)
		}
	}
	if len(ids) == 0 {
		return 0, nil
	}
	return len(ids), list.Cancel(f.dir, ids)
}
