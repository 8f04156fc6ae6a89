package schedule

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

// A network drives a scheduler through groups whose messages are delayed at
// random. Only the order between one group and the scheduler is kept.
type network struct {
	t       *testing.T
	rng     *rand.Rand
	s       *Scheduler[int]
	batches []*Batch[int]
	leaders []leader
	tasks   []taskState
	lastRun map[[2]int]int // the last pinned task by batch and group
}

type taskState struct {
	batch, prefer     int
	unwanted, removed bool
	runs, results     int
}

type leader struct {
	inbox  []Order[int]
	queue  []int
	outbox []reply
}

type reply struct {
	task, returned int
	answer         bool
}

const ranks = 6

func newNetwork(t *testing.T, seed uint64) *network {
	n := &network{t: t, rng: rand.New(rand.NewPCG(seed, 0)), leaders: make([]leader, ranks), lastRun: map[[2]int]int{}}
	n.s = New(func(task int) bool { return !n.tasks[task].unwanted })
	for range 1 + n.rng.IntN(4) {
		layout := Layout{GroupSize: 1, Groups: ranks}
		if seed%2 == 0 {
			layout.GroupSize = 1 + n.rng.IntN(3)
			layout.Groups, layout.Serial = ranks/layout.GroupSize, n.rng.IntN(6) == 0
		}
		n.batches = append(n.batches, n.s.Open(layout, 0, n.rng.IntN(4) == 0))
	}
	return n
}

func (n *network) add() {
	batch, prefer, first := n.rng.IntN(len(n.batches)), n.rng.IntN(ranks+1)-1, len(n.tasks)
	state := taskState{batch: batch, prefer: prefer, unwanted: n.rng.IntN(10) == 0}
	n.tasks = append(n.tasks, slices.Repeat([]taskState{state}, 1+n.rng.IntN(40))...)
	n.s.Add(n.batches[batch], Span[int]{first, first, len(n.tasks)}, prefer)
	if n.rng.IntN(4) == 0 {
		n.s.Remove(func(_, task int) bool {
			n.tasks[task].removed = n.rng.IntN(8) == 0
			return n.tasks[task].removed
		})
	}
}

func (n *network) plan() {
	before := n.s.Layout()
	inFlight := slices.ContainsFunc(n.leaders, func(l leader) bool { return len(l.inbox)+len(l.queue)+len(l.outbox) > 0 })
	for _, o := range n.s.Plan() {
		n.leaders[o.Group].inbox = append(n.leaders[o.Group].inbox, o)
	}
	if inFlight && n.s.Layout() != before {
		n.t.Fatal("the layout changed under busy groups")
	}
	n.checkNobodyIdlesNeedlessly()
}

// checkNobodyIdlesNeedlessly finds by scanning what the heaps should know.
func (n *network) checkNobodyIdlesNeedlessly() {
	a := n.s.arenas[0]
	idle, spare, busy := false, false, 0
	for i := range a.groups {
		g := &a.groups[i]
		idle = idle || g.isIdle()
		for i, e := range g.held.entries() {
			spare = spare || !e.batch.pinned && (i > 0 || e.Len() > 1)
		}
		if a.layout.Serial && g.held.tasks > 1 {
			n.t.Fatal("a serial group holds several tasks")
		}
		if g.isIdle() && g.pinned.tasks > 0 && !n.s.othersWait() {
			n.t.Fatal("a group idles beside its own pinned tasks")
		}
		busy += min(1, g.held.tasks)
	}
	if busy != n.s.Busy() {
		n.t.Fatalf("Busy is %d, and %d groups hold tasks", n.s.Busy(), busy)
	}
	if idle && !n.s.othersWait() && (a.ready.Len() > 0 || spare && a.recalls == 0) {
		n.t.Fatal("a group idles while tasks wait")
	}
}

// step moves one message or runs one task, and reports whether it could.
func (n *network) step(group int) bool {
	l := &n.leaders[group]
	for _, move := range n.rng.Perm(3) {
		switch {
		case move == 0 && len(l.inbox) > 0:
			o := shift(&l.inbox)
			l.queue = append(l.queue, numbers(o.Spans...)...)
			if o.Recall {
				back := n.rng.IntN(len(l.queue) + 1)
				l.queue = l.queue[:len(l.queue)-back]
				l.outbox = append(l.outbox, reply{returned: back, answer: true})
			}
		case move == 1 && len(l.queue) > 0:
			task := shift(&l.queue)
			n.run(group, task)
			l.outbox = append(l.outbox, reply{task: task})
		case move == 2 && len(l.outbox) > 0:
			n.receive(group, shift(&l.outbox))
		default:
			continue
		}
		return true
	}
	return false
}

func (n *network) run(group, task int) {
	state := &n.tasks[task]
	state.runs++
	b := n.batches[state.batch]
	if b.arena.layout != n.s.Layout() {
		n.t.Fatalf("task %d ran in the wrong layout", task)
	}
	if !b.pinned {
		return
	}
	if state.prefer != AnyGroup && group != state.prefer%b.arena.layout.Groups {
		n.t.Fatalf("pinned task %d moved to group %d", task, group)
	}
	key := [2]int{state.batch, group}
	if task < n.lastRun[key] {
		n.t.Fatalf("pinned task %d ran after %d", task, n.lastRun[key])
	}
	n.lastRun[key] = task
}

func (n *network) receive(group int, r reply) {
	if r.answer {
		n.s.Returned(group, r.returned)
		return
	}
	if got, _ := n.s.Oldest(group); got.From != r.task {
		n.t.Fatalf("group %d finished task %d, and the scheduler says %d", group, r.task, got.From)
	}
	n.s.Finished(group, 1, time.Microsecond<<n.rng.IntN(21))
	n.tasks[r.task].results++
}

func TestEveryTaskFinishesOnceUnderReorderedEvents(t *testing.T) {
	for seed := range uint64(1500) {
		n := newNetwork(t, seed)
		for adds := 1 + n.rng.IntN(12); ; {
			if adds > 0 && n.rng.IntN(20) == 0 {
				n.add()
				adds--
			}
			if n.rng.IntN(3) == 0 {
				n.plan()
			}
			if slices.ContainsFunc(n.rng.Perm(ranks), n.step) || adds > 0 {
				continue
			}
			if n.plan(); !slices.ContainsFunc(n.rng.Perm(ranks), n.step) {
				break
			}
		}
		for task, state := range n.tasks {
			want := 1
			if state.unwanted || state.removed {
				want = 0
			}
			if state.runs != want || state.results != want {
				t.Fatalf("seed %d: task %d: %+v", seed, task, state)
			}
		}
	}
}
