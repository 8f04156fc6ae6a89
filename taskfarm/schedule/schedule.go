// Package schedule decides which group runs which task. It has no I/O, clock
// or goroutine: tell it what happened, then ask [Scheduler.Plan] for orders.
//
// A layout is one way to divide the ranks into groups. Layouts take turns,
// because a rank can serve in only one group at a time. A batch is an
// open-ended set of tasks for one layout, with a queue for each group. A lease
// is a run of tasks sent to a group together; the group holds them, and runs
// them in order. A recall asks a group for held tasks that it has not started.
//
// Leases are sized from measured task time and sent ahead of need, so that
// short tasks never wait for a message. That misplaces work whenever a
// measurement misleads, and recall is what makes the gamble safe.
package schedule

import (
	"iter"
	"math"
	"time"
)

// AnyGroup is the preference of tasks that are dealt round-robin.
const AnyGroup = -1

// A Layout is one way to divide the ranks into groups.
type Layout struct {
	GroupSize int // tells layouts apart; the scheduler gives it no meaning
	Groups    int
	Serial    bool // a group holds one task at a time
}

// An Order is a lease or a recall for one group of the current layout.
type Order[T any] struct {
	Group      int
	Recall     bool
	Tasks      []T
	StolenFrom int // the queue that Tasks came from, or AnyGroup if the group's own
}

// A Scheduler schedules tasks of type T. It is not safe for concurrent use.
type Scheduler[T any] struct {
	wanted   func(T) bool
	arenas   []*arena[T] // in turn order: the first one has the ranks
	timeLeft time.Duration
	batches  int
}

// New returns an empty scheduler. It asks wanted about each task just before
// leasing it, and forgets those that are refused.
func New[T any](wanted func(T) bool) *Scheduler[T] {
	return &Scheduler[T]{wanted: wanted, timeLeft: math.MaxInt64}
}

// Open starts a batch. A batch needs no closing: it costs nothing while empty.
// The estimate is of one task's time, or zero if unknown. The tasks of a
// pinned batch are never stolen, and each group runs its own in order.
func (s *Scheduler[T]) Open(layout Layout, estimate time.Duration, pinned bool) *Batch[T] {
	s.batches++
	return newBatch(s.arena(layout), s.batches, estimate, pinned)
}

func (s *Scheduler[T]) arena(layout Layout) *arena[T] {
	for _, a := range s.arenas {
		if a.layout == layout {
			return a
		}
	}
	a := newArena(s, layout)
	s.arenas = append(s.arenas, a)
	return a
}

// Add queues tasks on the preferred group, or deals them out.
func (s *Scheduler[T]) Add(b *Batch[T], tasks []T, prefer int) {
	a := b.arena
	if prefer != AnyGroup {
		a.enqueue(b, &a.groups[prefer%len(a.groups)], tasks, 1)
		return
	}
	for i := range min(len(tasks), len(a.groups)) {
		a.enqueue(b, &a.groups[(a.deal+i)%len(a.groups)], tasks[i:], len(a.groups))
	}
	a.deal = (a.deal + len(tasks)) % len(a.groups)
}

// Finished takes the oldest task that a group holds and returns it. A zero
// duration says that the task did not run to its end, and teaches nothing.
func (s *Scheduler[T]) Finished(group int, took time.Duration) T {
	a := s.arenas[0]
	return a.finished(&a.groups[group], took)
}

// Returned records a group's answer to a recall: it gave back its newest n tasks.
func (s *Scheduler[T]) Returned(group, n int) {
	a := s.arenas[0]
	a.returned(&a.groups[group], n)
}

// TimeLeft says how long the run may go on; it must not grow. A batch whose
// quickest task so far took longer gets no more leases.
func (s *Scheduler[T]) TimeLeft(d time.Duration) { s.timeLeft = d }

// Plan returns the orders that the events so far call for.
func (s *Scheduler[T]) Plan() []Order[T] {
	// One more than a full round: an arena whose turn is over starts afresh.
	for range len(s.arenas) + 1 {
		if len(s.arenas) == 0 {
			break
		}
		a := s.arenas[0]
		orders := a.plan(s.othersWait())
		if a.held > 0 || a.recalls > 0 || !s.othersWait() && !a.hasWork() {
			return orders
		}
		a.spent = 0
		s.arenas = append(s.arenas[1:], a)
	}
	return nil
}

func (s *Scheduler[T]) othersWait() bool {
	for _, a := range s.arenas[1:] {
		if a.hasWork() {
			return true
		}
	}
	return false
}

// Layout returns the layout whose turn it is. Group numbers refer to it.
func (s *Scheduler[T]) Layout() Layout {
	if len(s.arenas) == 0 {
		return Layout{}
	}
	return s.arenas[0].layout
}

// Busy returns the number of groups that hold a task.
func (s *Scheduler[T]) Busy() int {
	if len(s.arenas) == 0 {
		return 0
	}
	return s.arenas[0].busy
}

// OutOfTime reports whether, after Plan, nothing runs and tasks wait only
// because they could not finish in the time left.
func (s *Scheduler[T]) OutOfTime() bool {
	if s.Busy() > 0 {
		return false
	}
	late := false
	for _, a := range s.arenas {
		if a.hasWork() {
			return false
		}
		for _, b := range a.late {
			for task := range b.queued {
				late = late || s.wanted(task)
			}
		}
	}
	return late
}

// Held yields the tasks that a group holds, the running one first.
func (s *Scheduler[T]) Held(group int) iter.Seq[T] {
	return func(yield func(T) bool) {
		for _, h := range s.arenas[0].groups[group].held {
			if !yield(h.task) {
				return
			}
		}
	}
}

// Queued yields the tasks that no group holds, in no particular order.
func (s *Scheduler[T]) Queued(yield func(T) bool) {
	for _, a := range s.arenas {
		for _, batches := range [][]*Batch[T]{a.ready.items, a.late} {
			for _, b := range batches {
				for task := range b.queued {
					if !yield(task) {
						return
					}
				}
			}
		}
		for i := range a.groups {
			for _, p := range a.groups[i].pinned {
				if !yield(p.task) {
					return
				}
			}
		}
	}
}
