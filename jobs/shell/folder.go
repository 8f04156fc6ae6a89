package shell

import (
	"fmt"
	"iter"
	"strings"
	"time"

	"github.com/taskfarm-hpc/farm/jobs/shell/internal/list"
	"github.com/taskfarm-hpc/farm/jobs/shell/internal/source"
	"github.com/taskfarm-hpc/farm/taskfarm/rundir"
)

// A State is where a task stands: one of these, "timed out" or "set aside".
type State string

// The states that callers act on.
const (
	Pending   State = "pending" // or running now
	Done      State = "done"
	Failed    State = "failed"
	Cancelled State = "cancelled"
)

// IsFailure reports whether the task went wrong by itself.
func (s State) IsFailure() bool { return s != Pending && s != Done && s != Cancelled }

// An Ending is how a task went.
type Ending struct {
	State State
	Usage
	Error               string
	Attempts            int
	Host                string
	Started             time.Time
	Duration            time.Duration
	Output, ErrorOutput rundir.Text // readable while the Folder is open

	launch int // that recorded it, from 1
}

// Ran reports whether the task's command was started, so that its Usage means something.
func (e *Ending) Ran() bool { return e.Slot > 0 }

// A Task is one of a folder's list.
type Task struct {
	Number  int
	ID      rundir.ID
	Command string
	// Names and Inputs hold the values put into the command, if any. Inputs is reused for the next task.
	Names, Inputs []string
	*Ending
}

// A Folder is the folder of a run of commands, as it was when opened.
type Folder struct {
	dir      string
	run      *rundir.Folder
	chosen   *source.Array // nil for all tasks
	single   bool          // chosen was typed as one number, not as a set
	endings  map[rundir.ID]*Ending
	launches int
}

// HasList reports whether dir holds the list of an earlier launch.
func HasList(dir string) bool { return dir != "" && list.Has(dir, 0) }

// Open reads the journal in dir, also during the run. Use [HasList] to tell whether dir is a run of commands.
//
// Given numbers, each one task or a set such as 1-9:2,12, the folder holds those tasks alone, and
// takes little memory however long the list is.
func Open(dir string, numbers ...string) (*Folder, error) {
	run, err := openRun(dir)
	if err != nil {
		return nil, err
	}
	f := &Folder{dir: dir, run: run, endings: map[rundir.ID]*Ending{}}
	if len(numbers) > 0 {
		err = f.choose(strings.Join(numbers, ","))
	}
	if err == nil {
		err = f.read()
	}
	if err != nil {
		run.Close()
		return nil, err
	}
	return f, nil
}

func openRun(dir string) (*rundir.Folder, error) {
	run, err := rundir.Open(dir)
	if err == nil && !HasList(dir) {
		run.Close()
		return nil, fmt.Errorf("%s holds no list of commands: it was not made by `taskfarm run`, or that is still reading its list", dir)
	}
	return run, err
}

// choose narrows the folder to some tasks, and marks them in endings for read.
func (f *Folder) choose(numbers string) error {
	total, err := list.Count(f.dir)
	if err != nil {
		return err
	}
	set, err := source.ParseArray(numbers)
	if err != nil || set.Has(0) || set.Last() > total {
		return fmt.Errorf("%s has no task %s: its tasks are numbered from 1 to %d", f.dir, numbers, total)
	}
	f.chosen, f.single = &set, !strings.ContainsAny(numbers, ",-")
	for t, err := range f.Tasks() {
		if err != nil {
			return err
		}
		f.endings[t.ID] = pending
	}
	return nil
}

func (f *Folder) read() error {
	ids, err := (&list.Cancellations{Dir: f.dir}).New()
	if err != nil {
		return err
	}
	cancelled := &Ending{State: Cancelled}
	for _, id := range ids {
		f.endings[id] = cancelled
	}
	for record, err := range f.run.Records() {
		if err != nil {
			return err
		}
		switch r := record.(type) {
		case *rundir.Launch:
			f.launches++
		case *rundir.Finish:
			if f.chosen != nil && f.endings[r.ID] == nil {
				continue
			}
			e := &Ending{
				State: State(r.Outcome.String()), Error: r.Error, Attempts: r.Attempts, Host: r.Host,
				Started: r.Started, Duration: r.Duration, Output: r.Output, ErrorOutput: r.ErrorOutput, launch: f.launches,
			}
			if len(r.Value) > 0 {
				if e.Usage, err = command.Decode(r.Value); err != nil {
					return fmt.Errorf("%s, task %s: %w", f.dir, r.ID, err)
				}
			}
			f.endings[r.ID] = e
		}
	}
	return nil
}

// Close releases the folder's files.
func (f *Folder) Close() error { return f.run.Close() }

var pending = &Ending{State: Pending}

func (f *Folder) ending(id rundir.ID) *Ending {
	if e := f.endings[id]; e != nil {
		return e
	}
	return pending
}

// Tasks yields the folder's tasks, in the list's order.
func (f *Folder) Tasks() iter.Seq2[Task, error] {
	return func(yield func(Task, error) bool) {
		identify := command.Identifier()
		for e, err := range new(Job).stored(f.dir, &cursor{}, nil) {
			if err != nil {
				yield(Task{}, err)
				return
			}
			id := identify(e.input) // of every task, since an ID depends on the equal commands before it
			if f.chosen != nil && !f.chosen.Has(e.Number) {
				continue
			}
			t := Task{Number: e.Number, ID: id, Ending: f.ending(id)}
			if t.Command = shown(e.Command, t.Usage); e.recipe.command != nil {
				t.Names, t.Inputs = e.recipe.Inputs, e.values
			}
			if !yield(t, nil) || f.chosen != nil && t.Number == f.chosen.Last() {
				return
			}
		}
	}
}
