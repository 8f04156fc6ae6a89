package dispatch

import (
	"context"
	"maps"
	"slices"
	"sync"
)

// singles are the submissions of one task that have had no answer yet. Those
// left when the run is over get its cause.
type singles struct {
	mu       sync.Mutex
	waiting  map[*Submission]struct{}
	unwanted []*Submission // to be withdrawn
	over     bool
}

// Single adds a bundle of one task that is a submission by itself. It calls done
// once: when the task has ended, or with the reason why it will not. done must
// not block.
func (d *Dispatcher) Single(ctx context.Context, b *Bundle, done func(*Ended, error)) {
	s, unwatch := b.Submission, func() bool { return false }
	s.single = true
	answer := func(ended []Ended, err error) {
		if !d.singles.remove(s) {
			return
		}
		if unwatch(); err != nil {
			done(nil, err)
		} else {
			done(&ended[0], nil)
		}
	}
	s.deliver = answer

	d.singles.mu.Lock()
	refused := ctx.Err() != nil || d.singles.over
	if !refused {
		d.singles.waiting[s] = struct{}{}
		unwatch = context.AfterFunc(ctx, func() {
			if !d.stopping() { // or else the result may still come
				d.withdrawSoon(s)
				answer(nil, context.Cause(ctx))
			}
		})
	}
	d.singles.mu.Unlock()
	if refused {
		done(nil, d.interruption(ctx))
	} else {
		d.add(b)
	}
}

// withdrawSoon gathers submissions, since one context often ends thousands, and
// each withdrawal looks at every leased task.
func (d *Dispatcher) withdrawSoon(s *Submission) {
	all := &d.singles
	all.mu.Lock()
	all.unwanted = append(all.unwanted, s)
	first := len(all.unwanted) == 1
	all.mu.Unlock()
	if first {
		d.do(func() {
			all.mu.Lock()
			unwanted := all.unwanted
			all.unwanted = nil
			all.mu.Unlock()
			d.withdraw(unwanted...)
		})
	}
}

func (all *singles) remove(s *Submission) bool {
	all.mu.Lock()
	defer all.mu.Unlock()
	_, waiting := all.waiting[s]
	delete(all.waiting, s)
	return waiting
}

func (d *Dispatcher) abandonSingles() {
	d.singles.mu.Lock()
	left := slices.Collect(maps.Keys(d.singles.waiting))
	d.singles.over = true
	d.singles.mu.Unlock()
	for _, s := range left {
		s.deliver(nil, d.CutShort())
	}
}
