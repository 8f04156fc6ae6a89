package schedule

import "slices"

// A Span is the tasks numbered From up to To in the caller's T. The scheduler
// cuts spans and never joins them, so its cost is per span, not per task.
type Span[T any] struct {
	Of       T
	From, To int
}

// Len returns the number of tasks.
func (s Span[T]) Len() int { return s.To - s.From }

// An entry is a span and where it belongs.
type entry[T any] struct {
	Span[T]
	batch *Batch[T]
}

// A line is a row of tasks that is open at both ends.
type line[T any] struct {
	store []entry[T] // empty before head
	head  int
	tasks int
}

func (l *line[T]) entries() []entry[T] { return l.store[l.head:] }
func (l *line[T]) first() entry[T]     { return l.store[l.head] }
func (l *line[T]) last() entry[T]      { return l.store[len(l.store)-1] }

func (l *line[T]) pushBack(e entry[T]) {
	if len(l.store) == cap(l.store) && l.head > len(l.store)/2 {
		l.store, l.head = slices.Delete(l.store, 0, l.head), 0
	}
	l.store = append(l.store, e)
	l.tasks += e.Len()
}

func (l *line[T]) pushFront(e entry[T]) {
	if l.head == 0 {
		l.head = 1 + len(l.store)/2
		l.store = slices.Concat(make([]entry[T], l.head), l.store)
	}
	l.head--
	l.store[l.head] = e
	l.tasks += e.Len()
}

// popFront takes at most n tasks, all from the first span.
func (l *line[T]) popFront(n int) entry[T] {
	e := l.first()
	if n < e.Len() {
		e.To = e.From + n
		l.store[l.head].From = e.To
	} else {
		l.store[l.head] = entry[T]{}
		l.head++
	}
	l.tasks -= e.Len()
	return e
}

// popBack takes at most n tasks, all from the last span.
func (l *line[T]) popBack(n int) entry[T] {
	e, end := l.last(), len(l.store)-1
	if n < e.Len() {
		e.From = e.To - n
		l.store[end].To = e.From
	} else {
		l.store = slices.Delete(l.store, end, end+1)
	}
	l.tasks -= e.Len()
	return e
}

// remove takes out the chosen tasks, and returns how many.
func (l *line[T]) remove(chosen func(T, int) bool) int {
	old := *l
	*l = line[T]{}
	for _, e := range old.entries() {
		for from, i := e.From, e.From; i <= e.To; i++ {
			if i < e.To && !chosen(e.Of, i) {
				continue
			}
			if from < i {
				l.pushBack(entry[T]{Span[T]{e.Of, from, i}, e.batch})
			}
			from = i + 1
		}
	}
	return old.tasks - l.tasks
}

// shift removes a slice's first element, leaving nothing that keeps it alive.
func shift[E any](s *[]E) E {
	var zero E
	e := (*s)[0]
	(*s)[0] = zero
	*s = (*s)[1:]
	return e
}
