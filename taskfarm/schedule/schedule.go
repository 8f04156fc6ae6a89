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
	"slices"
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
	Spans      []Span[T]
	Tasks      int // in all the spans
	StolenFrom int // the queue that they came from, or AnyGroup if the group's own
}

// A Scheduler schedules spans of tasks. It is not safe for concurrent use.
type Scheduler[T any] struct {
	wanted   func(T) bool
	arenas   []*arena[T] // in turn order: the first one has the ranks
	timeLeft time.Duration
	batches  int
}

// New returns an empty scheduler. It asks wanted about each span just before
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

// Add queues tasks on the preferred group, or deals them out in equal pieces.
func (s *Scheduler[T]) Add(b *Batch[T], tasks Span[T], prefer int) {
	a, pieces := b.arena, 1
	if prefer == AnyGroup {
		prefer, pieces = a.deal, min(tasks.Len(), len(a.groups))
		a.deal = (a.deal + pieces) % len(a.groups)
	}
	for i := range min(pieces, tasks.Len()) {
		piece := Span[T]{tasks.Of, tasks.From + i*tasks.Len()/pieces, tasks.From + (i+1)*tasks.Len()/pieces}
		a.enqueue(&a.groups[(prefer+i)%len(a.groups)], entry[T]{piece, b}, (*line[T]).pushBack)
	}
}

// Finished says that a group ended the first n tasks of its oldest span, in so
// much time. Zero says that they did not run to their end, and teaches nothing.
func (s *Scheduler[T]) Finished(group, n int, took time.Duration) {
	a := s.arenas[0]
	if e := a.release(&a.groups[group], n, (*line[T]).popFront); took > 0 {
		e.batch.observe(n, took)
	}
}

// Returned records a group's answer to a recall: it gave back its newest n
// tasks. They go to the head of its queues, in their old order.
func (s *Scheduler[T]) Returned(group, n int) {
	a := s.arenas[0]
	g := &a.groups[group]
	if a.touch(g); g.recalling {
		g.recalling = false
		a.recalls--
	}
	for n > 0 {
		e := a.release(g, n, (*line[T]).popBack)
		a.enqueue(g, e, (*line[T]).pushFront)
		n -= e.Len()
	}
}

// Remove asks about every task that no group holds, and forgets the chosen.
func (s *Scheduler[T]) Remove(chosen func(of T, task int) bool) {
	for _, a := range s.arenas {
		for _, b := range slices.Concat(a.ready.items, a.late) {
			for _, q := range slices.Clone(b.longest.items) {
				q.remove(chosen)
				a.rerank(b, q)
			}
		}
		for i := range a.groups {
			a.pinned -= a.groups[i].pinned.remove(chosen)
		}
	}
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
		if a.busy > 0 || a.recalls > 0 || !s.othersWait() && !a.hasWork() {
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
			for _, q := range b.longest.items {
				late = late || slices.ContainsFunc(q.entries(), func(e entry[T]) bool { return s.wanted(e.Of) })
			}
		}
	}
	return late
}

// Oldest returns the span whose first task a group is running, if it holds any.
func (s *Scheduler[T]) Oldest(group int) (Span[T], bool) {
	for span := range s.Held(group) {
		return span, true
	}
	return Span[T]{}, false
}

// Held yields the spans that a group holds, in running order.
func (s *Scheduler[T]) Held(group int) iter.Seq[Span[T]] {
	return func(yield func(Span[T]) bool) {
		for _, e := range s.arenas[0].groups[group].held.entries() {
			if !yield(e.Span) {
				return
			}
		}
	}
}
