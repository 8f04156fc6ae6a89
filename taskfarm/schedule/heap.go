package schedule

import "container/heap"

// ranked is what a ranking holds: it knows its order and remembers its place.
type ranked[E any] interface {
	before(E) bool
	place() *int // one more than its index; zero when absent
}

// A ranking is a heap whose members can move or leave, so that finding the
// longest queue or the neediest batch never scans.
type ranking[E ranked[E]] struct{ items []E }

// set adds, repositions or removes e.
func (r *ranking[E]) set(e E, present bool) {
	switch at := *e.place() - 1; {
	case present && at < 0:
		heap.Push(r, e)
	case present:
		heap.Fix(r, at)
	case at >= 0:
		heap.Remove(r, at)
	}
}

func (r *ranking[E]) first() E { return r.items[0] }

func (r *ranking[E]) Len() int           { return len(r.items) }
func (r *ranking[E]) Less(i, j int) bool { return r.items[i].before(r.items[j]) }

func (r *ranking[E]) Swap(i, j int) {
	r.items[i], r.items[j] = r.items[j], r.items[i]
	*r.items[i].place(), *r.items[j].place() = i+1, j+1
}

func (r *ranking[E]) Push(x any) {
	r.items = append(r.items, x.(E))
	*x.(E).place() = len(r.items)
}

func (r *ranking[E]) Pop() any {
	last := len(r.items) - 1
	e := r.items[last]
	clear(r.items[last:])
	r.items = r.items[:last]
	*e.place() = 0
	return e
}
