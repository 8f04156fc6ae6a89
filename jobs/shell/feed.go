package shell

import (
	"cmp"
	"context"
	"iter"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/taskfarm-hpc/farm/jobs/shell/internal/list"
	"github.com/taskfarm-hpc/farm/taskfarm"
)

// pollInterval is how often a launch looks in its folder for added and cancelled tasks.
const pollInterval = 200 * time.Millisecond

// A feed hands the stored list to the farm, and then whatever is added to it.
type feed struct {
	job          *Job
	farm         *taskfarm.Farm
	atOnce       int                   // the most tasks that may be out
	wanted       func(number int) bool // nil for all
	checkScripts func(from cursor) error

	looking       sync.Mutex
	cancellations list.Cancellations
	counted       cursor

	tasks, out atomic.Int64 // in all; handed over and not yet ended
	awaited    atomic.Int64 // the feed sleeps until out is below this
	stopped    atomic.Bool
	changed    chan struct{} // out has fallen, or a part was added
}

func (l *launch) newFeed() (*feed, error) {
	dir := l.farm.Dir()
	f := &feed{job: l.job, farm: l.farm, checkScripts: l.checkScripts, atOnce: math.MaxInt, cancellations: list.Cancellations{Dir: dir}, changed: make(chan struct{}, 1)}
	if l.halt.Active() {
		f.atOnce = l.farm.Groups(l.cfg.GroupSize) // a task that is queued could not be held back
	}
	if l.job.Trial > 0 {
		total, err := list.Count(dir)
		if err != nil {
			return nil, err
		}
		l.trial.total = total
		chosen := map[int]bool{}
		for _, number := range trialTasks(l.job.Trial, total) {
			chosen[number] = true
		}
		f.wanted = func(number int) bool { return chosen[number] }
		f.expect(len(chosen))
	}
	return f, f.look()
}

func (f *feed) total() int { return int(f.tasks.Load()) }

func (f *feed) expect(more int) { f.farm.Expect(int(f.tasks.Add(int64(more)))) }

// watch acts on other processes' requests until ctx ends.
func (f *feed) watch(ctx context.Context) error {
	defer list.Accept(f.farm.Dir(), false) //nolint:errcheck // add also checks that the launch is live
	ticker := time.NewTicker(pollInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
			if err := f.look(); err != nil {
				return err
			}
		}
	}
}

func (f *feed) look() error {
	f.looking.Lock()
	defer f.looking.Unlock()
	ids, err := f.cancellations.New()
	if len(ids) > 0 {
		f.farm.Cancel(ids...)
	}
	if err != nil || f.wanted != nil {
		return err
	}
	before := f.counted
	for part, err := range list.Parts(f.farm.Dir(), before.part) {
		if err != nil {
			return err
		}
		f.counted = cursor{f.counted.part + 1, f.counted.tasks + part.Count}
		f.expect(part.Count)
		f.wake()
	}
	if before.part == 0 || before == f.counted {
		return nil
	}
	return f.checkScripts(before)
}

func (f *feed) wake() {
	select {
	case f.changed <- struct{}{}:
	default:
	}
}

// ended says that a task has been dealt with.
func (f *feed) ended() {
	if out := f.out.Add(-1); out < f.awaited.Load() {
		f.wake()
	}
}

// stop hands over no more tasks.
func (f *feed) stop() {
	f.stopped.Store(true)
	f.wake()
}

// await blocks until fewer than limit tasks are out, or until ready. It reports whether to go on.
func (f *feed) await(ctx context.Context, limit int, ready func() bool) bool {
	if f.out.Load() >= int64(limit) {
		f.awaited.Store(int64(limit))
		defer f.awaited.Store(0)
	}
	for f.out.Load() >= int64(limit) && !f.stopped.Load() && (ready == nil || !ready()) {
		select {
		case <-f.changed:
		case <-ctx.Done():
			return false
		}
	}
	return !f.stopped.Load()
}

// inputs ends when every task has, and no more have been added.
func (f *feed) inputs(ctx context.Context, fail context.CancelCauseFunc) iter.Seq[input] {
	return func(yield func(input) bool) {
		if err := f.run(ctx, yield); err != nil {
			fail(err)
		}
	}
}

func (f *feed) run(ctx context.Context, yield func(input) bool) error {
	var at cursor
	dir := f.farm.Dir()
	added := func() bool { return list.Has(dir, at.part) }
	for {
		if err := cmp.Or(list.Accept(dir, f.wanted == nil), f.look()); err != nil {
			return err
		}
		for e, err := range f.job.stored(dir, &at, f.wanted) {
			if err != nil || !f.await(ctx, min(f.atOnce, cmp.Or(e.recipe.atOnce, math.MaxInt)), nil) {
				return err
			}
			if f.out.Add(1); !yield(e.input) {
				return nil
			}
		}
		if err := f.look(); err != nil || !f.await(ctx, 1, added) { // the look counts a part that came meanwhile
			return err
		}
		if err := list.Accept(dir, added()); err != nil || !added() {
			return err
		}
	}
}
