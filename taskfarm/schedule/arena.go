package schedule

import (
	"slices"
	"time"
)

// An arena is the groups and batches of one layout.
type arena[T any] struct {
	scheduler *Scheduler[T]
	layout    Layout
	groups    []group[T]
	deal      int // the group that is dealt the next task

	ready ranking[*Batch[T]] // batches with queued tasks, least served first
	late  []*Batch[T]
	clock time.Duration // what the least served batch had: newcomers start here
	spent time.Duration // estimated work leased in this turn

	touched []*group[T]        // changed since the last plan
	idle    []*group[T]        // held nothing when last looked at
	backlog ranking[*group[T]] // could be recalled from, fullest first

	held, busy, recalls, pinned int
}

// An entry is a task outside its batch's queues.
type entry[T any] struct {
	task  T
	batch *Batch[T]
}

type group[T any] struct {
	number     int
	held       []entry[T] // leased and not finished, in running order
	movable    int        // how many of those are not pinned
	pinned     []entry[T] // waiting, and for this group only
	pinnedTurn bool       // pinned and shared work alternate
	// recalling is set from a recall to its answer. The group gets no lease in
	// between, so the tasks that it returns are the last that we think it holds.
	recalling    bool
	touched      bool
	listedAsIdle bool
	rank         int
}

// spare counts the held tasks that another group could run instead.
func (g *group[T]) spare() int {
	if len(g.held) > 0 && !g.held[0].batch.pinned {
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

func (a *arena[T]) touch(g *group[T]) {
	if !g.touched {
		g.touched = true
		a.touched = append(a.touched, g)
	}
}

// enqueue gives g every stride-th task.
func (a *arena[T]) enqueue(b *Batch[T], g *group[T], tasks []T, stride int) {
	a.touch(g)
	if b.pinned {
		for i := 0; i < len(tasks); i += stride {
			g.pinned = append(g.pinned, entry[T]{tasks[i], b})
			a.pinned++
		}
		return
	}
	q := b.queue(g.number)
	q.tasks = slices.Grow(q.tasks, (len(tasks)+stride-1)/stride)
	for i := 0; i < len(tasks); i += stride {
		q.tasks = append(q.tasks, tasks[i])
	}
	a.rerank(b, q)
}

// rerank follows a change to q's length or to what b was served.
func (a *arena[T]) rerank(b *Batch[T], q *queue[T]) {
	b.longest.set(q, len(q.tasks) > 0)
	b.served = max(b.served, a.clock)
	a.ready.set(b, b.longest.Len() > 0 && !b.late)
}

// count keeps the totals right as g takes (+1) or gives up (-1) e.
func (a *arena[T]) count(g *group[T], e entry[T], change int) {
	a.held += change
	if !e.batch.pinned {
		g.movable += change
	}
	if change > 0 && len(g.held) == 1 || len(g.held) == 0 {
		a.busy += change
	}
}

func (a *arena[T]) finished(g *group[T], took time.Duration) T {
	a.backlog.set(g, false) // its rank is changing; plan puts it back
	e := shift(&g.held)
	a.count(g, e, -1)
	a.touch(g)
	if took > 0 {
		e.batch.observe(took)
	}
	return e.task
}

// returned puts tasks back at the head of g's queues, in their old order.
func (a *arena[T]) returned(g *group[T], n int) {
	a.backlog.set(g, false)
	if g.recalling {
		g.recalling = false
		a.recalls--
	}
	a.touch(g)
	for n > 0 {
		// The newest run of tasks from one batch moves as a whole.
		all := g.held
		b := all[len(all)-1].batch
		for n > 0 && g.held[len(g.held)-1].batch == b {
			e := g.held[len(g.held)-1]
			g.held = g.held[:len(g.held)-1]
			a.count(g, e, -1)
			n--
		}
		a.requeue(g, b, all[len(g.held):])
		clear(all[len(g.held):])
	}
}

func (a *arena[T]) requeue(g *group[T], b *Batch[T], run []entry[T]) {
	if b.pinned {
		g.pinned = slices.Concat(run, g.pinned)
		a.pinned += len(run)
		return
	}
	q := b.queue(g.number)
	tasks := make([]T, len(run), len(run)+len(q.tasks))
	for i, e := range run {
		tasks[i] = e.task
	}
	q.tasks = append(tasks, q.tasks...)
	a.rerank(b, q)
}
