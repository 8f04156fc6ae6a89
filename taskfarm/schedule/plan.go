package schedule

import "time"

// When layouts compete, a turn gives each group turnTime or turnTasks of work,
// whichever is more, so that emptying the groups between turns costs little.
const (
	turnTime  = 250 * time.Millisecond
	turnTasks = 8
)

// A reach is how far a group may look for work.
type reach int

const (
	ownQueue reach = iota
	surplus        // also a queue that holds more than its owner's next lease
	anyQueue
)

// A planner gathers one round of orders.
type planner[T any] struct {
	*arena[T]
	contested bool // another layout is waiting for the ranks
	orders    []Order[T]
}

// plan serves the most urgent need first: idle groups from their own queues,
// then idle groups by stealing, then groups that will soon be idle.
func (a *arena[T]) plan(contested bool) []Order[T] {
	p := planner[T]{arena: a, contested: contested}
	for _, g := range a.touched {
		if g.isIdle() && !p.lease(g, ownQueue) && !g.listedAsIdle {
			g.listedAsIdle = true
			a.idle = append(a.idle, g)
		}
	}
	for len(a.idle) > 0 {
		g := a.idle[0]
		if g.isIdle() && !p.lease(g, anyQueue) {
			break
		}
		shift(&a.idle).listedAsIdle = false
	}
	for _, g := range a.touched {
		for g.runningLow() && p.lease(g, surplus) {
		}
	}
	// A group that the end of a turn left waiting is looked at again next time.
	waiting := a.touched[:0]
	for _, g := range a.touched {
		a.backlog.set(g, g.spare() > 0 && !g.recalling)
		if g.touched = g.held.tasks == 0 && g.pinned.tasks > 0; g.touched {
			waiting = append(waiting, g)
		}
	}
	a.touched = waiting
	p.recall()
	return p.orders
}

func (g *group[T]) runningLow() bool {
	if g.held.tasks == 0 || g.recalling {
		return false
	}
	b := g.held.last().batch
	return b.prefetches() && g.held.tasks <= b.leaseSize()
}

// recall asks the fullest groups for tasks, one for each idle group.
func (p *planner[T]) recall() {
	for p.ready.Len() == 0 && p.backlog.Len() > 0 && p.recalls < len(p.groups)-p.busy {
		g := p.backlog.first()
		p.backlog.set(g, false)
		g.recalling = true
		p.recalls++
		p.orders = append(p.orders, Order[T]{Group: g.number, Recall: true, StolenFrom: AnyGroup})
	}
}

// lease gives g one lease, if there is work for it.
func (p *planner[T]) lease(g *group[T], r reach) bool {
	if g.pinnedTurn {
		return p.leasePinned(g) || p.leaseShared(g, r)
	}
	return p.leaseShared(g, r) || p.leasePinned(g)
}

func (p *planner[T]) leasePinned(g *group[T]) bool {
	if g.pinned.tasks == 0 || p.turnIsOver(g.pinned.first().batch) {
		return false
	}
	before := g.pinned.tasks
	leased := p.hand(g, &g.pinned, g.pinned.first().batch.leaseSize(), AnyGroup)
	p.pinned -= before - g.pinned.tasks
	return leased > 0
}

func (p *planner[T]) leaseShared(g *group[T], r reach) bool {
	for p.ready.Len() > 0 {
		b := p.ready.first()
		if b.quickest > p.scheduler.timeLeft {
			b.late = true
			p.late = append(p.late, b)
			p.ready.set(b, false)
			continue
		}
		if p.turnIsOver(b) {
			return false
		}
		q, size, victim := b.queues[g.number], b.leaseSize(), AnyGroup
		if q == nil || q.tasks == 0 {
			q = b.longest.first()
			if r == ownQueue || r == surplus && q.tasks <= size {
				return false
			}
			size, victim = min(size, (q.tasks+1)/2), q.group
		}
		leased := p.hand(g, &q.line, size, victim)
		p.clock = b.served
		b.served += time.Duration(leased) * b.cost()
		if p.rerank(b, q); leased > 0 {
			return true
		}
	}
	return false
}

// cost is what one task is charged: a whole lease until something is known.
func (b *Batch[T]) cost() time.Duration {
	if b.estimate == 0 {
		return minLeaseTime
	}
	return b.estimate
}

func (p *planner[T]) turnIsOver(b *Batch[T]) bool {
	return p.contested && p.spent/time.Duration(len(p.groups)) >= max(turnTime, turnTasks*b.estimate)
}

// hand leases g at most size tasks of a line, and returns how many.
func (p *planner[T]) hand(g *group[T], from *line[T], size, victim int) int {
	order := Order[T]{Group: g.number, StolenFrom: victim}
	for from.tasks > 0 && order.Tasks < size {
		if next := from.first(); !p.scheduler.wanted(next.Of) {
			from.popFront(next.Len())
			continue
		}
		e := from.popFront(size - order.Tasks)
		p.hold(g, e)
		p.spent += time.Duration(e.Len()) * e.batch.cost()
		g.pinnedTurn = !e.batch.pinned
		order.Spans = append(order.Spans, e.Span)
		order.Tasks += e.Len()
	}
	if order.Tasks > 0 {
		p.orders = append(p.orders, order)
	}
	return order.Tasks
}
