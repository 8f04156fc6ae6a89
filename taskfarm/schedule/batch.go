package schedule

import "time"

// A Batch is an open-ended set of tasks that are alike in length.
type Batch[T any] struct {
	arena    *arena[T]
	number   int
	pinned   bool
	late     bool // cannot finish a task in the time left
	estimate time.Duration
	quickest time.Duration
	served   time.Duration // estimated work leased so far: the least served goes next
	queues   map[int]*queue[T]
	longest  ranking[*queue[T]]
	rank     int
}

func newBatch[T any](a *arena[T], number int, estimate time.Duration, pinned bool) *Batch[T] {
	return &Batch[T]{arena: a, number: number, estimate: estimate, pinned: pinned, queues: map[int]*queue[T]{}}
}

// Estimate returns the expected time of one task, or zero if none is known.
func (b *Batch[T]) Estimate() time.Duration { return b.estimate }

// observe forgets a slow task quickly: too low an estimate is mended by a
// recall, while too high a one leaves groups waiting after every task.
func (b *Batch[T]) observe(n int, took time.Duration) {
	count := time.Duration(n)
	mean := max(took/count, 1)
	switch {
	case b.estimate == 0:
		b.estimate = mean
	case mean > b.estimate:
		b.estimate += (mean - b.estimate) / 8 * min(count, 8)
	default:
		b.estimate = mean + (b.estimate-mean)/(count+1)
	}
	if b.quickest == 0 || mean < b.quickest {
		b.quickest = mean
	}
}

func (b *Batch[T]) leaseSize() int {
	if b.arena.layout.Serial {
		return 1
	}
	return leaseSize(b.estimate, b.arena.layout.Groups)
}

func (b *Batch[T]) prefetches() bool {
	return !b.arena.layout.Serial && b.estimate > 0 && b.estimate < prefetchBelow(b.arena.layout.Groups)
}

func (b *Batch[T]) queue(group int) *queue[T] {
	q := b.queues[group]
	if q == nil {
		q = &queue[T]{group: group}
		b.queues[group] = q
	}
	return q
}

func (b *Batch[T]) place() *int { return &b.rank }

func (b *Batch[T]) before(other *Batch[T]) bool {
	if b.served != other.served {
		return b.served < other.served
	}
	return b.number < other.number
}

// A queue holds one batch's waiting tasks for one group.
type queue[T any] struct {
	line[T]
	group int
	rank  int
}

func (q *queue[T]) place() *int { return &q.rank }

func (q *queue[T]) before(other *queue[T]) bool {
	if q.tasks != other.tasks {
		return q.tasks > other.tasks
	}
	return q.group < other.group
}
