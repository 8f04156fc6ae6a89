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
		if len(g.held) == 0 && !g.recalling && !p.lease(g, ownQueue) && !g.listedAsIdle {
			g.listedAsIdle = true
			a.idle = append(a.idle, g)
		}
	}
	for len(a.idle) > 0 {
		g := a.idle[0]
		if len(g.held) == 0 && !g.recalling && !p.lease(g, anyQueue) {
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
		if g.touched = len(g.held) == 0 && len(g.pinned) > 0; g.touched {
			waiting = append(waiting, g)
		}
	}
	a.touched = waiting
	p.recall()
	return p.orders
}

func (g *group[T]) runningLow() bool {
	if len(g.held) == 0 || g.recalling {
		return false
	}
	b := g.held[len(g.held)-1].batch
	return b.prefetches() && len(g.held) <= b.leaseSize()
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
	if len(g.pinned) == 0 || p.turnIsOver(g.pinned[0].batch) {
		return false
	}
	order := Order[T]{Group: g.number, StolenFrom: AnyGroup}
	for size := g.pinned[0].batch.leaseSize(); len(g.pinned) > 0 && len(order.Tasks) < size; {
		p.pinned--
		p.hand(g, &order, shift(&g.pinned))
	}
	return p.send(g, order)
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
		order := Order[T]{Group: g.number, StolenFrom: AnyGroup}
		q, size := b.queues[g.number], b.leaseSize()
		if q == nil || len(q.tasks) == 0 {
			q = b.longest.first()
			if r == ownQueue || r == surplus && len(q.tasks) <= size {
				return false
			}
			order.StolenFrom, size = q.group, min(size, (len(q.tasks)+1)/2)
		}
		order.Tasks = make([]T, 0, min(size, len(q.tasks)))
		for len(q.tasks) > 0 && len(order.Tasks) < size {
			p.hand(g, &order, entry[T]{shift(&q.tasks), b})
		}
		p.clock = b.served
		b.served += time.Duration(len(order.Tasks)) * b.cost()
		p.rerank(b, q)
		if p.send(g, order) {
			return true
		}
	}
	return false
}

// cost is what one task is charged: a whole lease until something is known.
func (b *Batch[T]) cost() time.Duration {
	if b.estimate == 0 {
		return leaseTime
	}
	return b.estimate
}

func (p *planner[T]) turnIsOver(b *Batch[T]) bool {
	return p.contested && p.spent/time.Duration(len(p.groups)) >= max(turnTime, turnTasks*b.estimate)
}

func (p *planner[T]) hand(g *group[T], order *Order[T], e entry[T]) {
	if !p.scheduler.wanted(e.task) {
		return
	}
	p.backlog.set(g, false) // its rank is changing
	order.Tasks = append(order.Tasks, e.task)
	g.held = append(g.held, e)
	g.pinnedTurn = !e.batch.pinned
	p.count(g, e, +1)
	p.spent += e.batch.cost()
}

func (p *planner[T]) send(g *group[T], order Order[T]) bool {
	if len(order.Tasks) == 0 {
		return false
	}
	p.touch(g)
	p.orders = append(p.orders, order)
	return true
}
