package schedule

import "time"

// An arena is the groups and batches of one layout.
type arena[T any] struct {
	scheduler *Scheduler[T]
	layout    Layout
	groups    []group[T]
	deal      int // the group that is dealt to next

	ready ranking[*Batch[T]] // batches with queued tasks, least served first
	late  []*Batch[T]
	clock time.Duration // what the least served batch had: newcomers start here
	spent time.Duration // estimated work leased in this turn

	touched []*group[T]        // changed since the last plan
	idle    []*group[T]        // held nothing when last looked at
	backlog ranking[*group[T]] // could be recalled from, fullest first

	busy, recalls, pinned int
}

type group[T any] struct {
	number     int
	held       line[T] // leased and not finished, in running order
	movable    int     // how many of those are not pinned
	pinned     line[T] // waiting, and for this group only
	pinnedTurn bool    // pinned and shared work alternate
	// recalling is set from a recall to its answer. The group gets no lease in
	// between, so the tasks that it returns are the last that we think it holds.
	recalling    bool
	touched      bool
	listedAsIdle bool
	rank         int
}

func (g *group[T]) isIdle() bool { return g.held.tasks == 0 && !g.recalling }

// spare counts the held tasks that another group could run instead.
func (g *group[T]) spare() int {
	if g.held.tasks > 0 && !g.held.first().batch.pinned {
		return g.movable - 1
	}
	return g.movable
}

func (g *group[T]) place() *int { return &g.rank }

func (g *group[T]) before(other *group[T]) bool {
	if g.spare() != other.spare() {
		return g.spare() > other.spare()
	}
	return g.number < other.number
}

func newArena[T any](s *Scheduler[T], layout Layout) *arena[T] {
	a := &arena[T]{scheduler: s, layout: layout, groups: make([]group[T], layout.Groups)}
	for i := range a.groups {
		a.groups[i].number = i
		a.touch(&a.groups[i])
	}
	return a
}

func (a *arena[T]) hasWork() bool { return a.ready.Len() > 0 || a.pinned > 0 }

// touch comes before any change to g. The next plan looks at it, and ranks it again.
func (a *arena[T]) touch(g *group[T]) {
	a.backlog.set(g, false)
	if !g.touched {
		g.touched = true
		a.touched = append(a.touched, g)
	}
}

// enqueue makes e wait for g, at the end of the line that push chooses.
func (a *arena[T]) enqueue(g *group[T], e entry[T], push func(*line[T], entry[T])) {
	a.touch(g)
	if e.batch.pinned {
		push(&g.pinned, e)
		a.pinned += e.Len()
		return
	}
	q := e.batch.queue(g.number)
	push(&q.line, e)
	a.rerank(e.batch, q)
}

// rerank follows a change to q's length or to what b was served.
func (a *arena[T]) rerank(b *Batch[T], q *queue[T]) {
	b.longest.set(q, q.tasks > 0)
	b.served = max(b.served, a.clock)
	a.ready.set(b, b.longest.Len() > 0 && !b.late)
}

func (a *arena[T]) hold(g *group[T], e entry[T]) {
	a.touch(g)
	if g.held.tasks == 0 {
		a.busy++
	}
	if g.held.pushBack(e); !e.batch.pinned {
		g.movable += e.Len()
	}
}

// release takes at most n of g's held tasks, from the end that pop chooses.
func (a *arena[T]) release(g *group[T], n int, pop func(*line[T], int) entry[T]) entry[T] {
	a.touch(g)
	e := pop(&g.held, n)
	if !e.batch.pinned {
		g.movable -= e.Len()
	}
	if g.held.tasks == 0 {
		a.busy--
	}
	return e
}
