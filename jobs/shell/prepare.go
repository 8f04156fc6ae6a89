package shell

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/taskfarm-hpc/farm/jobs/shell/internal/halt"
	"github.com/taskfarm-hpc/farm/jobs/shell/internal/list"
	"github.com/taskfarm-hpc/farm/jobs/shell/internal/scripts"
	"github.com/taskfarm-hpc/farm/jobs/shell/internal/template"
	"github.com/taskfarm-hpc/farm/taskfarm"
)

// HasList reports whether dir holds the list of an earlier launch.
func HasList(dir string) bool { return dir != "" && list.Has(dir, 0) }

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

// tasks yields what a launch in dir would be given, and stores nothing.
func (j *Job) tasks(dir string) iter.Seq2[entry, error] {
	return func(yield func(entry, error) bool) {
		var at cursor
		if !j.IsZero() {
			h, s, err := j.open(list.Header{})
			if err != nil {
				yield(entry{}, err)
				return
			}
			for e, err := range j.given(h, s) {
				if at.tasks++; !yield(e, err) {
					return
				}
			}
			at.part++
		}
		if HasList(dir) {
			j.stored(dir, &at, nil)(yield)
		}
	}
}

// Check reads the whole list and reports what a run in dir would refuse, on any machine. Nothing runs.
func (j *Job) Check(dir string) error {
	if err := j.validate(); err != nil {
		return err
	}
	for _, err := range j.tasks(dir) {
		if err != nil {
			return err
		}
	}
	return nil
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
	defer out.Flush()
	for e, err := range j.tasks(dir) {
		if err != nil {
			return err
		}
		if !skip(e.input) {
			fmt.Fprintln(out, template.Late{Slot: "1"}.Fill(e.Tag+e.Command))
		}
	}
	return out.Flush()
}

// draft checks a list and writes it into dir, still unseen. The caller discards the draft.
func (j *Job) draft(dir string, inherited list.Header, each func(entry) error) (*list.Draft, error) {
	h, s, err := j.open(inherited)
	if err != nil {
		return nil, err
	}
	d, err := list.NewDraft(dir, h)
	if err != nil {
		return nil, err
	}
	for e, err := range j.given(h, s) {
		if err == nil {
			err = cmp.Or(d.Add(e.values), each(e))
		}
		if err != nil {
			d.Discard()
			return nil, err
		}
	}
	return d, nil
}

// prepare stores the list, unless it names a script that has changed since the run began.
// The function it returns waits until the list is on disk.
func (l *launch) prepare(ctx context.Context) (synced func() error, err error) {
	finder, rest := scripts.NewFinder(), cursor{}
	if l.job.IsZero() {
		if err := l.checkDirectory(); err != nil {
			return nil, err
		}
		return func() error { return nil }, l.checkScripts(finder, rest)
	}
	d, err := l.job.draft(l.farm.Dir(), list.Header{}, func(e entry) error {
		finder.Skim(e.Command)
		rest.tasks++
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	rest.part++
	if err = l.checkScripts(finder, rest); err == nil {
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
func (l *launch) checkScripts(finder *scripts.Finder, rest cursor) error {
	for e, err := range l.job.stored(l.farm.Dir(), &rest, nil) {
		if err != nil {
			return err
		}
		finder.Skim(e.Command)
	}
	for _, path := range slices.Sorted(maps.Keys(finder.Digests)) {
		if err := l.farm.DependsOn(path, finder.Digests[path]); err != nil {
			return err
		}
	}
	return nil
}
