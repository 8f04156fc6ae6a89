package taskfarm

import (
	"cmp"
	"sync/atomic"

	"github.com/taskfarm-hpc/farm/taskfarm/internal/dispatch"
	"github.com/taskfarm-hpc/farm/taskfarm/internal/protocol"
	"github.com/taskfarm-hpc/farm/taskfarm/rundir"
)

// A Farm is rank 0's handle on a run. Any number of goroutines may use it at once.
type Farm struct {
	*launch
	links      *protocol.Links
	dispatcher *dispatch.Dispatcher
	objects    atomic.Int64
}

// An ID names a task by its function, its input, and how often that input came
// before in the run. It is the same on any group and in any launch.
type ID = rundir.ID

// Running describes a task in progress.
type Running = rundir.Running

// Ranks returns the number of ranks.
func (f *Farm) Ranks() int { return f.links.World.Size() }

// Groups returns how many groups there are at a group size; 0 means the Config's.
func (f *Farm) Groups(size int) int {
	return len(f.links.Layout(cmp.Or(max(size, PerNode), f.config.GroupSize)).Groups)
}

// Dir returns the run folder, or "" if there is none.
func (f *Farm) Dir() string { return f.config.Dir }

// DependsOn records something that results rest on besides their inputs, such
// as a file's hash. It returns *[Changed] if an earlier launch recorded another
// digest under that name.
func (f *Farm) DependsOn(name, digest string) error { return f.dispatcher.DependsOn(name, digest) }

// Note adds a key to the run folder's timing.json.
func (f *Farm) Note(key string, value any) { f.dispatcher.Note(key, value) }

// Expect tells "taskfarm status" how many tasks this launch will have in all.
func (f *Farm) Expect(total int) { f.dispatcher.Expect(total) }

// Running returns the tasks in progress, oldest first.
func (f *Farm) Running() []Running { return f.dispatcher.Running() }

// Cancel ends tasks, now or when they are submitted. Unlike those whose context
// ends, they are recorded as cancelled, and a resume runs them only with
// [Config.RetryFailed].
func (f *Farm) Cancel(ids ...ID) { f.dispatcher.Cancel(ids) }
