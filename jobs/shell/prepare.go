package shell

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/taskfarm-hpc/farm/jobs/shell/internal/halt"
	"github.com/taskfarm-hpc/farm/jobs/shell/internal/list"
	"github.com/taskfarm-hpc/farm/jobs/shell/internal/scripts"
	"github.com/taskfarm-hpc/farm/jobs/shell/internal/source"
	"github.com/taskfarm-hpc/farm/jobs/shell/internal/template"
	"github.com/taskfarm-hpc/farm/taskfarm"
)

// validate checks what needs no file.
func (j *Job) validate() error {
	if min(j.CPUs, j.GPUs, j.Retries, j.Trial) < 0 {
		return errors.New("--cpus-per-task, --gpus-per-task, --retries and --trial cannot be negative")
	}
	if j.Log != "" && !strings.Contains(j.Log, "{") {
		return fmt.Errorf("--log %s would be overwritten by every task; put {#} in the name", j.Log)
	}
	_, err := halt.Parse(j.Halt)
	return err
}

// eachTask calls visit with what a launch in dir would be given, and stores nothing.
func (j *Job) eachTask(dir string, visit func(input)) error {
	var at cursor
	logs := j.newLogNames()
	if !j.IsZero() {
		r, rows, err := j.openRecipe(list.Header{})
		if err != nil {
			return err
		}
		if err := eachRow(rows, func(number int, values []string) error {
			in, err := r.input(number, values)
			if err = cmp.Or(err, logs.claim(in.Log)); err == nil {
				at.tasks++
				visit(in)
			}
			return err
		}); err != nil {
			return err
		}
		at.part++
	}
	if !HasList(dir) {
		return nil
	}
	for e, err := range j.stored(dir, &at, nil) {
		if err := cmp.Or(err, logs.claim(e.Log)); err != nil {
			return err
		}
		visit(e.input)
	}
	return nil
}

func (j *Job) openRecipe(inherited list.Header) (*recipe, source.Source, error) {
	h, rows, err := j.open(inherited)
	if err != nil {
		return nil, rows, err
	}
	r, err := j.recipe(h)
	return r, rows, err
}

// Check reads the whole list and reports what a run in dir would refuse, on any machine. Nothing runs.
func (j *Job) Check(dir string) error {
	if err := j.validate(); err != nil {
		return err
	}
	return j.eachTask(dir, func(input) {})
}

// DryRun prints the commands that a run would start.
func (j *Job) DryRun(cfg taskfarm.Config) error {
	if err := j.validate(); err != nil {
		return err
	}
	skip, dir := func(input) bool { return false }, ""
	if cfg.Resume && HasList(cfg.Dir) {
		folder, err := Open(cfg.Dir)
		if err != nil {
			return err
		}
		defer folder.Close()
		identify := command.Identifier()
		dir, skip = cfg.Dir, func(in input) bool {
			state := folder.ending(identify(in)).State
			return state == Done || state != Pending && !cfg.RetryFailed
		}
	}
	out := bufio.NewWriter(j.Stdout)
	return cmp.Or(j.eachTask(dir, func(in input) {
		if !skip(in) {
			fmt.Fprintln(out, template.Late{Slot: "1"}.Fill(in.Tag+in.Command))
		}
	}), out.Flush())
}

// draft checks a list, shows it to the finder, claims its logs and writes it into dir, still unseen.
// The caller discards the draft.
func (j *Job) draft(ctx context.Context, dir string, inherited list.Header, finder *scripts.Finder, logs logNames) (*list.Draft, error) {
	r, rows, err := j.openRecipe(inherited)
	if err != nil {
		return nil, err
	}
	d, err := list.NewDraft(dir, r.Header)
	if err != nil {
		return nil, err
	}
	// Most templates tell all there is to know, and their rows need only be copied.
	inspect := r.command == nil || finder.Skim(r.Command) || !r.command.TakesAnything() || logs != nil
	err = eachRow(rows, func(number int, values []string) error {
		if inspect {
			in, err := r.input(number, values)
			if err := cmp.Or(err, logs.claim(in.Log)); err != nil {
				return err
			}
			finder.Skim(in.Command)
		}
		return cmp.Or(d.Add(values), ctx.Err())
	})
	if err != nil {
		d.Discard()
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	return d, nil
}

// prepare stores the list, unless it names a script that has changed since the run began.
// The function it returns waits until the list is on disk.
func (l *launch) prepare(ctx context.Context) (synced func() error, err error) {
	dir, logs := l.farm.Dir(), l.job.newLogNames()
	if l.job.IsZero() {
		if err := cmp.Or(l.checkDirectory(), l.job.claimStored(logs, dir, cursor{})); err != nil {
			return nil, err
		}
		return func() error { return nil }, l.checkScripts(cursor{})
	}
	d, err := l.job.draft(ctx, dir, list.Header{}, l.scripts, logs)
	if err != nil {
		return nil, err
	}
	rest := cursor{part: 1, tasks: d.Count()}
	if err = cmp.Or(l.job.claimStored(logs, dir, rest), l.checkScripts(rest)); err == nil {
		err = d.Replace()
	}
	if err != nil {
		d.Discard()
		return nil, err
	}
	result := make(chan error, 1)
	go func() { result <- d.Sync(); d.Discard() }()
	return func() error { return <-result }, nil
}

// checkScripts makes the run depend on the scripts found so far, and on those in the rest of the stored list.
func (l *launch) checkScripts(rest cursor) error {
	for e, err := range l.job.stored(l.farm.Dir(), &rest, nil) {
		if err != nil {
			return err
		}
		l.scripts.Skim(e.Command)
	}
	for _, path := range slices.Sorted(maps.Keys(l.scripts.Digests)) {
		if err := l.farm.DependsOn(path, l.scripts.Digests[path]); err != nil {
			return err
		}
	}
	clear(l.scripts.Digests)
	return nil
}
